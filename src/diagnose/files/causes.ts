import {type Group, groupsOf} from '../../base/groups'
import {capitalised, count, listOf, oneLine, sentence, sentences} from '../../base/phrases'
import type {Finding} from '../../contract/findings'
import {
  namedByBarrier,
  noneLaggedAmong,
  outOfStepAmong,
  type Suspicion,
  silenceOf,
  unheardAmong,
  victimVerbOf,
} from '../failure/awaited-process'
import {errorEndingOf, withoutSourcePath} from '../failure/endings'
import {byPrecedence, MOST_OTHER_CAUSES, mannerOfLog, type Precedence} from '../failure/first-failure'
import {readLog} from '../logs/reading'
import {pointsElsewhere} from '../logs/signatures/signature'
import type {Process} from '../logs/untangle'
import {type Diagnosis, diagnosis} from '../situation'
import type {LogFile} from './log-file'
import type {Trouble} from './trouble'

type Ranked = Trouble & Precedence

/** Advice that is written for a pod. A file may be from anywhere. */
const FOR_A_POD = /\b(pod|container|emptyDir|Service)\b/

/** The first to fail comes first, by the same rule as among a job's pods. */
export function inOrder(troubles: Trouble[], all: LogFile[]): Ranked[] {
  const hasTimes = troubles.every(({log}) => log.error.at !== undefined)
  const ranked = troubles.map((each): Ranked => {
    const {blame, at = 0} = each.log.error
    const isVictim = pointsElsewhere(blame) && (blame !== 'stopped' || all.length > 1)
    const otherwise = blame === 'own' && each.isProven ? 'cause' : 'unclear'
    return {...each, seenAs: isVictim ? 'victim' : otherwise, troubleAt: hasTimes ? at : 0}
  })
  const isFirst = byPrecedence(ranked)
  return ranked.sort((a, b) => Number(b.isProven) - Number(a.isProven) || isFirst(a, b))
}

/** The cause, what followed from it, and other causes. */
export function causesOf(ranked: Ranked[], all: LogFile[]): Diagnosis[] {
  const [lead] = ranked
  if (!lead) return []
  const alike = ranked.filter(({isProven}) => isProven === lead.isProven)
  if (lead.seenAs === 'victim') return [allBlamePeers([lead, ...alike.slice(1)], all)]
  const [first = [lead], ...rest] = groupsOf(alike, ({log, seenAs}) => `${seenAs} ${mannerOfLog(log)}`)
  const others = rest.filter(([{seenAs}]) => seenAs === 'cause')
  const followers = lead.isProven ? ranked.filter((each) => each.seenAs !== 'cause' && !first.includes(each)) : []
  const doubt = others[0] && !lead.troubleAt && 'The logs have no times, so they do not show which error came first.'
  return [
    causeOf(first, all, doubt),
    ...others.slice(0, MOST_OTHER_CAUSES).map((group) => causeOf(group, all)),
    ...followersOf(followers, lead),
  ]
}

function causeOf(group: Group<Ranked>, all: LogFile[], doubt?: string | false): Diagnosis {
  const [lead] = group
  const {source, log, isProven} = lead
  const {
    verb,
    wholeVerb = verb,
    more,
    advice,
    failure,
  } = errorEndingOf(log, undefined, isProven ? undefined : 'logged an error')
  const subject = group[1] ? namesOf(group) : processName(log.error, all.length > 1 ? source : undefined)
  return diagnosis('program-failed', {
    headline: `${subject} ${verb}`,
    message: sentences(
      sentence(`${opening(subject, group)} ${wholeVerb}`),
      more,
      group[1] && 'They failed alike, so no one rank stands out.',
      doubt,
      doubtAbout(lead),
    ),
    hint: hintFrom(advice),
    ...evidenceOf(lead),
    failure,
  })
}

/** Every log that has an error blames a peer. */
function allBlamePeers(victims: Group<Ranked>, all: LogFile[]): Diagnosis {
  const lead = victims.find(({log}) => log.error.signature.meaning) ?? victims[0]
  const {error} = lead.log
  const verb = victimVerbOf(error)
  const subject = all.length > 1 ? namesOf(victims) : processName(error)
  const isWaiting = error.blame === 'peer-lost' || error.blame === 'peer-silent'
  const awaited = isWaiting ? awaitedOf(victims, all) : undefined
  const said = `${oneLine(withoutSourcePath(error.line), 200)}${error.frame ? ` (${error.frame})` : ''}`
  const unseen = 'The logs given do not single out a rank: the one at fault may be in another, or the network failed.'
  return diagnosis('program-failed', {
    headline: awaited
      ? `${awaited.name} ${awaited.verb}; ${all.length > 1 ? subject : 'its peers'} ${verb}`
      : `${subject} ${verb}${isWaiting ? '; no rank stands out as the cause' : ''}`,
    message: sentences(
      sentence(`${opening(subject, victims)} ${verb}: ${said}`),
      awaited?.evidence ?? (isWaiting && (noneLaggedAmong(victims) ?? unseen)),
      doubtAbout(lead),
    ),
    hint: hintFrom(error.signature.advice),
    ...evidenceOf(lead),
    globalRank: awaited?.globalRank,
    localRank: undefined,
    failure: (!awaited && error.signature.failure) || 'unknown',
  })
}

/** The strongest evidence comes first. */
function awaitedOf(victims: Ranked[], all: LogFile[]): (Process & Suspicion & {name: string}) | undefined {
  const outOfStep = outOfStepAmong(all.map((source) => ({source, log: readLog(source.lines)})))
  if (outOfStep) return {...outOfStep, name: processName(outOfStep, all[1] && outOfStep.holder.source)}
  const named = namedByBarrier(victims)
  const failed = new Set(victims.map(({source}) => rankOf(source)))
  const [[silent] = [], ...more] = groupsOf(all, rankOf).filter(([each]) => !failed.has(rankOf(each)))
  if (!named && silent && more.length === 0) return {name: silent.name, ...silenceOf(silent.name)}
  const found = named ?? unheardAmong(victims)
  return found && {...found, name: processName(found)}
}

/** A rank's standard output and its standard error may be in two files. */
function rankOf({name}: LogFile): string {
  return name.replace(/(?<![a-z])(std)?(out(put)?|err(or)?)(?![a-z])|(?<=\.)[oe](?=\d*$)/gi, '')
}

function followersOf(followers: Ranked[], {source}: Ranked): Diagnosis[] {
  const phrase = followers.find(({seenAs}) => seenAs === 'victim')?.log.error.phrase
  if (followers.length === 0) return []
  const headline = `${namesOf(followers)} also ${followers[1] ? 'end' : 'ends'} in an error, which may follow from that of ${source.name}`
  const message = sentence(`${headline}${phrase ? `: "${phrase}"` : ''}`)
  return [diagnosis('program-failed', {headline, message, consequence: true})]
}

function evidenceOf({source, log: {error, excerpt}, isProven}: Trouble): Partial<Diagnosis> {
  return {
    ...(!isProven && {severity: 'warning'}),
    excerpt,
    signature: error.signature.id,
    globalRank: error.globalRank,
    localRank: error.localRank,
    ...placeIn(source, source.lines[error.place]?.line),
  }
}

export function placeIn({file, isWholeFile}: LogFile, line?: number): Pick<Finding, 'file' | 'line'> {
  return isWholeFile ? {file, line} : {file}
}

function doubtAbout({isProven, log: {error}}: Trouble): string {
  if (isProven) return ''
  const after = error.linesAfter > 0 ? `, and goes on for ${count(error.linesAfter, 'line')} or more` : ''
  return `The log does not show that the training failed of it${after}.`
}

function hintFrom(advice: string | undefined): string | undefined {
  return advice && FOR_A_POD.test(advice) ? `If it ran on Kubernetes: ${advice}` : advice
}

function processName({globalRank, localRank}: Process, source?: LogFile): string {
  const local = localRank === undefined || localRank === globalRank ? undefined : `local rank ${localRank}`
  const [name = 'the program', ...more] = [
    globalRank === undefined ? undefined : `rank ${globalRank}`,
    source?.name,
    local,
  ].filter((each) => each !== undefined)
  return more.length > 0 ? `${name} (${more.join(', ')})` : name
}

function namesOf(troubles: Trouble[]): string {
  return listOf(troubles.map(({source}) => source.name))
}

/** The name of a file keeps its case at the start of a sentence. */
function opening(subject: string, [{source}]: Group<Trouble>): string {
  return subject.startsWith(source.name) ? subject : capitalised(subject)
}
