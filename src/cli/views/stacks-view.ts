import {count, listOf} from '../../base/phrases'
import type {StackReport} from '../../contract/result'
import type {Assessment} from '../../diagnose/assess'
import {fitLine, paragraphs, wrap} from '../terminal/layout'
import type {Screen} from '../terminal/terminal'
import {findingBlock, hintBlock} from './finding-view'
import {headingLines} from './job-view'

/** What keeps it to one screen. `--json` has everything. */
const MOST = {groups: 4, frames: 4}

export function stacksView(screen: Screen, {report, situation}: Assessment, source: string): string[] {
  const {stacks = [], findings} = report
  const lead = findings.find(({code}) => /^(rank-stuck|rank-slow|no-rank-stands-out)$/.test(code))
  // The odd ones come first and the most usual last, so the middle goes.
  const shown = stacks.length > MOST.groups ? [...stacks.slice(0, MOST.groups - 1), ...stacks.slice(-1)] : stacks
  return paragraphs([
    headingLines(screen, `${situation.kind.id}/${report.name}`, report.namespace, source),
    lead ? wrap(screen, lead.message).map((line) => screen.paint('bold', line)) : [],
    ...shown.map((group, place) => groupLines(screen, place === 0 ? group : {...group, childFrames: []})),
    stacks.length > shown.length ? [`  ${count(stacks.length - shown.length, 'more group')} with --json`] : [],
    ...findings.filter(({code}) => code === 'sample-incomplete').map((each) => findingBlock(screen, each, 'Note')),
    hintBlock(screen, lead?.hint),
  ])
}

function groupLines(screen: Screen, {processes, frames, childFrames, moved}: StackReport): string[] {
  const some = (all: string[], indent: string): string[] =>
    all.slice(0, MOST.frames).map((frame) => fitLine(screen, indent + frame))
  return [
    fitLine(
      screen,
      `  ${count(processes.length, 'process', 'processes')}: ${namesOf(processes)}. ${moved ? 'Moving' : 'Did not move in 3s'}`,
    ),
    ...some(frames, '    '),
    ...(childFrames.length > 0 ? ['    A child process:', ...some(childFrames.slice(0, 2), '      ')] : []),
  ]
}

/** `ranks 0-21, 23-31`. */
function namesOf(processes: StackReport['processes']): string {
  const numbers = processes.flatMap(({globalRank}) => globalRank ?? []).sort((a, b) => a - b)
  if (numbers.length < processes.length) return listOf([...new Set(processes.map(({rank}) => rank))])
  const starts = numbers.filter((number, place) => number !== (numbers[place - 1] ?? -2) + 1)
  const ends = numbers.filter((number, place) => number + 1 !== numbers[place + 1])
  const ranges = starts.map((start, place) => (start === ends[place] ? `${start}` : `${start}-${ends[place]}`))
  return `${numbers.length > 1 ? 'ranks' : 'rank'} ${ranges.slice(0, 6).join(', ')}${ranges.length > 6 ? ', ...' : ''}`
}
