import {formatDuration} from '../../../src/base/duration'
import {GLOBAL_FLAGS} from '../../../src/cli/flags'
import {exitCodeRows, flagSpelling} from '../../../src/cli/help'
import {FINDING_TYPES} from '../../../src/contract/findings'
import {HAND_OVERS} from '../../../src/diagnose/handover/table'
import {RAY_HAND_OVERS} from '../../../src/kinds/ray/hand-overs'
import {COMMANDS} from '../kit/commands'

const GENERATED = '<!-- Generated from the source by `npm run docs`. -->'

const row = (cells) => `| ${cells.map((cell) => String(cell ?? '').replaceAll('|', '\\|')).join(' | ')} |`
const table = (titles, rows) => [row(titles), `|${'---|'.repeat(titles.length)}`, ...rows.map(row)].join('\n')

const flagTable = (flags) =>
  table(
    ['Flag', 'Meaning'],
    Object.entries(flags).map(([name, flag]) => [`\`${flagSpelling(name, flag)}\``, flag.summary]),
  )

function commandSection([id, {summary, description, usage, aliases, examples, flags = {}}]) {
  const lines = [usage].flat().map((line) => `trainctl ${line}`)
  return [
    `## ${id}`,
    `${summary}. ${description}${aliases.length > 0 ? ` Also \`${aliases.join('`, `')}\`.` : ''}`,
    ['```sh', ...lines, ...examples.flatMap((each) => ['', `# ${each.description}`, each.command]), '```'].join('\n'),
    ...(Object.keys(flags).length > 0 ? [flagTable(flags)] : []),
  ]
}

export function commandsPage() {
  return `${[
    '# Commands',
    GENERATED,
    table(
      ['Command', 'Does'],
      Object.entries(COMMANDS).map(([id, {summary}]) => [`[${id}](#${id})`, summary]),
    ),
    '`JOB` is `NAME`, `KIND/NAME` or `KIND NAME`, with the kind in any spelling that kubectl takes; `job/x` is batch/v1. A bare name is looked up in every installed kind. A duration reads `90s`, `1h30m` or `3d`, and a bare number is seconds, except that `--time` and `--older-than` need the unit. A flag marked `...` may be repeated.',
    '## Flags of every command',
    'These may also stand before the command.',
    flagTable(GLOBAL_FLAGS),
    '## Exit codes',
    table(['Code', 'Meaning'], exitCodeRows()),
    'With several jobs, 7 and above outrank the codes of the jobs; otherwise the lowest that is not 0 wins.',
    ...Object.entries(COMMANDS).flatMap(commandSection),
  ].join('\n\n')}\n`
}

export function findingsPage() {
  const stages = [...new Set(Object.values(FINDING_TYPES).map(({stage}) => stage))]
  const rowsOf = (stage) =>
    Object.entries(FINDING_TYPES)
      .filter(([, type]) => type.stage === stage)
      .map(([code, {severity, outlook, graceSeconds, meaning}]) => [
        `\`${code}\``,
        severity,
        outlook,
        graceSeconds && `${graceSeconds} s`,
        meaning,
      ])
  return `${[
    '# Findings',
    GENERATED,
    'The first finding of a job is the cause, and one finding stands for all the pods that share it. A healthy job has no error and no warning. The tables give the usual severity and outlook; a rule that knows more may set another. "After" is how long the sign must last before it is reported. [diagnosis.md](diagnosis.md) says how causes are told apart.',
    table(
      ['Outlook', 'Meaning', 'A wait'],
      [
        ['`temporary`', 'It clears by itself', 'goes on'],
        ['`uncertain`', 'An autoscaler, a network or an administrator may mend it', 'goes on until a time limit'],
        ['`permanent`', "The job's owner must act", 'ends with exit 4 after `--stuck-after`'],
      ],
    ),
    ...stages.flatMap((stage) => [
      `## ${stage}`,
      table(['Code', 'Severity', 'Outlook', 'After', 'Meaning'], rowsOf(stage)),
    ]),
    '## Hand-overs',
    'Who must act next, and when that is [overdue](diagnosis.md#when-nobody-acts).',
    table(
      ['Who', 'Does this', 'Usually within', 'Overdue after', 'Finding'],
      [...HAND_OVERS, ...RAY_HAND_OVERS].map(({who, does, usualSeconds, limitSeconds, code = 'controller-silent'}) => [
        who.replace(/^its /, "the job's "),
        does,
        ...[usualSeconds, limitSeconds].map((seconds) => formatDuration(seconds * 1000)),
        `\`${code}\``,
      ]),
    ),
  ].join('\n\n')}\n`
}
