// Processes that share a stream write into each other's lines. Python writes a frame whole. It writes a line of source,
// an exception's module, its name, its colon and its message each by itself, so those come apart and stick together.
import {groupsOf} from '../../base/groups'
import {FRAME} from './frames'
import type {Line} from './untangle'

/** The places inside a line at which a traceback's head or frame starts. */
const SEAM =
  /(?=Traceback \(most recent call last\):)(?<=\S\s{0,24})|(?<=Traceback \(most recent call last\):)(?=.)|(?= {2}File "[^"]{1,400}", line \d)(?<=[^\s>]\s{0,40})/
const MAY_HAVE_SEAM = /Traceback \(|\S\s+File "/
/** An exception's name, but not as a line of source has it. */
const NAME = /(?=[A-Z])(?<!(?:[^\s:] |["'])[\w.]{0,200})[A-Z][A-Za-z]{1,100}?(?:Error|Exception|Interrupt)(?![(),.])/
/** An exception whose name does not sound like one is left as it is. */
const OTHER_EXCEPTION = /^(?:[a-z_][\w.]{0,200}\.)?[A-Z]\w{1,100}(?:: |$)/
/** The rest of an exception is within this many lines of its name. Eight processes may write their frames in between. */
const MOST_LINES_APART = 40
const MOST_SOURCES = 200
const SHORTEST_SOURCE = 3

export function unglued(lines: Line[]): Line[] {
  const pieces = lines.flatMap((line) =>
    MAY_HAVE_SEAM.test(line.text) ? line.text.split(SEAM).map((text) => ({...line, text})) : line,
  )
  for (const stream of groupsOf(pieces, (line) => line.stream)) mendExceptions(stream)
  return pieces
}

/** Puts together the first exception after each run of tracebacks that began at once. */
function mendExceptions(lines: Line[]): void {
  let [heads, sinceFrame] = [0, 0]
  let before: Line[] = []
  for (const [index, line] of lines.entries()) {
    if (isHead(line.text)) heads++
    sinceFrame = isHead(line.text) || FRAME.test(line.text) ? 0 : sinceFrame + 1
    if (heads === 0 || sinceFrame === 0) continue
    const name = /Error|Exception|Interrupt/.test(line.text) ? NAME.exec(line.text)?.[0] : undefined
    if (!name && sinceFrame < MOST_LINES_APART && !OTHER_EXCEPTION.test(line.text)) {
      before.push(line)
      continue
    }
    const texts = lines.slice(index, index + MOST_LINES_APART).map(({text}) => text)
    const isCutShort = /^(Traceback \(|: )/.test(texts[1] ?? '') && /^[\w.]+(: )?$/.test(line.text)
    if (name && (heads > 1 || isCutShort)) {
      line.text = exceptionIn(texts, name, sourcesIn(before))
      // A module's name by itself would pass for an exception.
      for (const each of before) if (/^[a-z_][a-z_\d.]*$/.test(each.text)) each.text = ''
    }
    heads = 0
    before = []
  }
}

function isHead(text: string): boolean {
  return text.trimStart().startsWith('Traceback (')
}

function sourcesIn(lines: Line[]): string[] {
  const pieces = lines.flatMap(({text}) => text.split(/\^+|\s{4,}/)).map((piece) => once(piece.trim()))
  return [...new Set(pieces)].filter(({length}) => length >= SHORTEST_SOURCE).slice(-MOST_SOURCES)
}

/** The first process to reach its exception has written all the source, so what is new from there on is the message. */
function exceptionIn(texts: string[], name: string, sources: string[]): string {
  const said = texts.filter((text) => !FRAME.test(text) && !isHead(text))
  const modules = said.flatMap((text) => new RegExp(String.raw`^[a-z_][\w.]{0,200}?(?=\.${name})`).exec(text) ?? [])
  const [module] = modules.map(once).sort((a, b) => a.length - b.length)
  const whole = module ? `${module}.${name}` : name
  const isNew = (text: string): boolean =>
    /\w/.test(text) && !/^[a-z_]\w*(\.\w*)+$/.test(text) && !sources.some((source) => source.includes(text))
  const [first = ''] = said
  const plain = first.startsWith(`${whole}: `) ? first.slice(whole.length + 2) : ''
  // A message may rightly start or end like a line of source. Then the other processes' do too.
  if (/^\S/.test(plain) && plain === once(plain) && said.lastIndexOf(first) > 0 && !sources.includes(plain))
    return first
  const hasMessage = said.some((text) =>
    text.includes(name) ? text.includes(':', text.indexOf(name)) : /^[\s^]*:/.test(text),
  )
  const others = [name, ...(module ? [module] : []), ...sources].sort((a, b) => b.length - a.length)
  const messages = hasMessage ? said.map((text) => once(without(text, others))).filter(isNew) : []
  // Of the copies, the shortest has the least stuck to it.
  const [message] = messages
    .filter((each) => messages[0]?.includes(each) && 3 * each.length > messages[0].length)
    .sort((a, b) => a.length - b.length)
  return message ? `${whole}: ${message}` : whole
}

/** Takes what other writes have added off both ends. */
function without(text: string, others: string[]): string {
  let rest = text
  for (let before = ''; before !== rest; ) {
    before = rest
    rest = rest.replace(/^[\s^~:.]+/, '').replace(/(: |\^|\s{2})$/, '')
    for (const other of others) {
      if (rest.startsWith(other)) rest = rest.slice(other.length)
      else if (rest.endsWith(other) && rest.at(-other.length - 1) !== ' ') rest = rest.slice(0, -other.length)
    }
  }
  return rest.trim()
}

/** Gives one of the copies that processes wrote one after another. */
function once(text: string): string {
  const again = text.indexOf(text.slice(0, 6), SHORTEST_SOURCE)
  const copy = text.slice(0, Math.max(0, again)).replace(/[: ]{2,40}$/, '')
  return copy && /^[:\s]*$/.test(text.replaceAll(copy, '')) ? copy : text
}
