// What to tell of the error that was chosen: its words, its frame, and the errors that go with it.
import {isStep} from './activity'
import {type Classified, isMetric, isOwn, isTelling} from './classify'
import type {Decision} from './decisive'
import {lastOf, mentionOf, NCCL_WARNING, type Raised} from './errors'
import {frameName, isUsers} from './frames'
import {isLaunchers} from './launchers'
import {linesBetween} from './survival'
import type {Line} from './untangle'

/** Another error, without which the chosen one may not be understood. */
export interface RelatedError {
  /** `origin` and `outcome` are the ends of its chain. `earlier` was logged just before it. */
  relation: 'origin' | 'outcome' | 'earlier'
  line: string
  frame?: string
}

/** Where the packages are installed says nothing, and pushes the rest out of view. */
const PACKAGES = /(?<![\w./-])\/[\w./-]{1,300}\/(?:site|dist)-packages(?=\/)/g
const MOST_LINES_OF_A_MESSAGE = 4
const MOST_LINES_SINCE_EARLIER = 1

/** A line that ends in a colon has the rest of its message below it. */
export function messageOf({line, more}: Raised, statement = line): string {
  const rest = more.slice(more.indexOf(statement) + 1)
  const goesOn = /[:,]\s*$/.test(statement.text)
  return [statement, ...(goesOn ? rest.slice(0, MOST_LINES_OF_A_MESSAGE - 1) : [])]
    .map(({text}) => text.trim())
    .join(' ')
    .replace(PACKAGES, '...')
}

function usersFrameOf({frames}: Raised): string | undefined {
  const frame = frames.findLast(isUsers)
  return frame && frameName(frame)
}

/**
 * The innermost frame in the user's own code. Native code and a library's threads print none, but a dump or another
 * traceback of the same process may.
 */
export function frameOf({decisive, standing}: Decision): string | undefined {
  const {error, raised, explained = error, statement} = decisive
  const isSameDeath = (other: Classified): boolean => {
    const [ours, theirs] = [statement.globalRank, other.statement.globalRank]
    if (ours !== undefined && theirs !== undefined) return ours === theirs
    return isOwn(other) || !isOwn(decisive)
  }
  const others = standing.filter((other) => isTelling(other) && isSameDeath(other))
  const all = [explained, ...others.map((other) => other.error)].flatMap((each) => each.raised.toReversed())
  return [raised, ...all].map(usersFrameOf).find(Boolean)
}

export function relatedTo({decisive, all}: Decision, ordinary: Line[]): RelatedError[] {
  const {error, raised, explained = error, statement} = decisive
  const chain = explained.raised.filter(({line, isWrapper}) => !isWrapper && !isLaunchers(line.text))
  const start = explained.lines[0].place
  const before = all.findLast((each) => each.error.lines[0].place < start && isTelling(each) && each.error !== error)
  const isJustBefore =
    before &&
    !/\b(WARN(ING)?|INFO)\b|\[[IW]\]|Warning: /.test(before.statement.text) &&
    !isMetric(before) &&
    linesBetween(before.error, start, ordinary).length <= MOST_LINES_SINCE_EARLIER
  const candidates: [RelatedError['relation'], Raised | undefined | false][] = [
    ['outcome', chain.at(-1)],
    ['origin', explained === error && chain[0]],
    ['earlier', isJustBefore && isOwn(decisive) && !decisive.signature.meaning && lastOf(before.error)],
    ['earlier', !isTelling(decisive) && lastWordsBefore(start, ordinary)],
    ['earlier', decisive.signature.id === 'nccl-error' && warningBefore(start, all)],
  ]
  const told = [bareWordsOf(messageOf(raised, statement))]
  return candidates.flatMap(([relation, other]) => {
    if (!other || other === raised) return []
    const line = messageOf(other)
    const gist = bareWordsOf(line)
    if (told.some((each) => each.includes(gist))) return []
    told.push(gist)
    return [{relation, line, frame: usersFrameOf(other)}]
  })
}

/** A script can print why it gives up in plain words, and exit. */
function lastWordsBefore(place: number, ordinary: Line[]): Raised | undefined {
  const line = ordinary.findLast((each) => each.place < place)
  return line && !isStep(line.text) ? lastOf(mentionOf(line)) : undefined
}

/** NCCL's errors give only a code. Its warning says what went wrong. */
function warningBefore(place: number, all: Classified[]): Raised | undefined {
  const line = all
    .map((each) => each.statement)
    .findLast((each) => each.place < place && each.text.includes(NCCL_WARNING))
  return line && lastOf(mentionOf({...line, text: line.text.slice(line.text.indexOf(NCCL_WARNING))}))
}

/** An error that is raised again, or by another process, has the same words under another name or with other numbers. */
function bareWordsOf(message: string): string {
  return message.replace(/^[\w.]+: /, '').replace(/\d+/g, '0')
}
