import {capitalised} from '../../base/phrases'
import type {Finding, Outlook, Severity} from '../../contract/findings'
import {type Hint, hintText} from '../../contract/hints'
import {clean, cleanLogLine} from '../terminal/clean-text'
import {fitLine, SEVERITY_STYLES, wrap, wrapRow} from '../terminal/layout'
import type {Screen} from '../terminal/terminal'

const OUTLOOK_WORDS: Record<Outlook, string> = {
  temporary: 'waiting should help',
  uncertain: 'waiting may help',
  permanent: 'waiting will not help',
}

/** The message, behind its place in the manifest where it has one. */
function locatedMessage({file, line, field, message}: Finding): string {
  const place = file && (line === undefined ? file : `${file}:${line}`)
  const isPlaceNamed = file !== undefined && line === undefined && message.includes(file)
  return [isPlaceNamed ? undefined : place, field && !message.includes(field) ? field : undefined, message]
    .filter(Boolean)
    .join(': ')
}

/** A finding as a titled block, for a person. */
export function findingBlock(screen: Screen, finding: Finding, title = titleOf(finding.severity)): string[] {
  const {code, severity, outlook, details = [], hint} = finding
  // Nothing proves that such a loop goes on for ever, and nothing suggests that it ends.
  const isLoop = code === 'crash-loop' && severity === 'error' && outlook === 'uncertain'
  const prospect = isLoop ? 'waiting has not helped so far' : outlook && OUTLOOK_WORDS[outlook]
  return [
    `${screen.paint(SEVERITY_STYLES[severity], screen.paint('bold', title))} (${code})${prospect ? `: ${prospect}` : ''}`,
    ...wrap(screen, locatedMessage(finding), '  '),
    ...details.flatMap((row) => wrapRow(screen, row, '    ')),
    ...quotedLines(finding).map((line) => screen.paint('dim', `    ${fitLine(screen, line, 4)}`)),
    ...hintBlock(screen, hint),
  ]
}

/** A command is never wrapped, so that it can be pasted. */
export function hintBlock(screen: Screen, hint: Hint | undefined): string[] {
  return hintLines(hint, screen.connectionFlags).flatMap((line) =>
    line.startsWith('  ') ? screen.paint('cyan', `  ${clean(line)}`) : wrap(screen, line, '  '),
  )
}

/** A finding as lines of a log. The first stands alone. */
export function findingLines(finding: Finding): string[] {
  const {severity, code, outlook, details = [], hint} = finding
  return [
    `${severity} ${code}${outlook ? ` (${outlook})` : ''}: ${locatedMessage(finding)}`,
    ...[...details, ...quotedLines(finding)].map((line) => `  ${line}`),
    ...hintLines(hint).map((line, place) => (place === 0 ? `  hint: ${line.trim()}` : `  ${line}`)),
  ].map(clean)
}

function hintLines(hint: Hint | undefined, connectionFlags: string[] = []): string[] {
  return hint === undefined ? [] : hintText(hint, connectionFlags).split('\n')
}

/** Lines of a manifest come with their own gutter. */
function quotedLines({excerpt = [], file}: Finding): string[] {
  return excerpt.map((line) => (file ? clean(line) : `| ${cleanLogLine(line)}`))
}

function titleOf(severity: Severity): string {
  return severity === 'info' ? 'Note' : capitalised(severity)
}
