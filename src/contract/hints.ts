import {shellLine} from '../base/shell'

/** A trainctl command on a job, a namespace, a run of the history, or none of them. */
export interface TrainctlCommand {
  verb: string
  /** `job/bert`. */
  job?: string
  namespace?: string
  /** The ID of a run, in place of a job. */
  run?: string
  more?: string[]
}

/**
 * A line to paste. A string is printed as it is. The others reach the cluster, so they get the flags that chose it when
 * they are written out. `context` ties one to the cluster of an earlier command.
 */
export type Command = string | ((TrainctlCommand | {kubectl: string[]; isForAdministrator?: true}) & {context?: string})

export interface Advice {
  /** Sentences that hold with or without the commands. */
  words?: string
  /** What the commands are for, as in `To read its log:`. It goes where they go. */
  lead?: string
  commands: Command[]
}

/** What to do next: words alone, or words with the commands that go with them. It stays data until the screen. */
export type Hint = string | Advice[]

export function hintOf(lead: string, ...commands: Command[]): Hint {
  return [{lead, commands}]
}

/** Advice that stands even where its command is not worth offering. */
export function adviceWith(words: string | undefined, lead: string, command: Command): Hint {
  return [{words, lead, commands: [command]}]
}

/** A kubectl command that reaches the cluster. */
export function kubectl(...words: string[]): Command {
  return {kubectl: words}
}

/** An administrator runs it, and must not act as the user. */
export function administratorsKubectl(...words: string[]): Command {
  return {kubectl: words, isForAdministrator: true}
}

export function isTrainctl(command: Command): command is TrainctlCommand {
  return typeof command !== 'string' && 'verb' in command
}

export function joinHints(...hints: (Hint | undefined)[]): Hint {
  return hints.flatMap((hint) => (typeof hint === 'string' ? {words: hint, commands: []} : (hint ?? [])))
}

/** Without `connectionFlags`, a pasted `kubectl delete` would hit another cluster. */
export function commandText(command: Command, connectionFlags: string[] = []): string {
  if (typeof command === 'string') return command
  const isChosen = command.context === undefined || connectionFlags.includes('--context')
  const flags = isChosen ? connectionFlags : [...connectionFlags, '--context', command.context ?? '']
  if ('kubectl' in command)
    return shellLine('kubectl', ...command.kubectl, ...(command.isForAdministrator ? withoutIdentity(flags) : flags))
  const {verb, job, namespace, run, more = []} = command
  const subject = [job ?? [], namespace === undefined ? [] : ['-n', namespace], run ? ['--run', run] : []].flat()
  return shellLine('trainctl', verb, ...subject, ...flags, ...more)
}

/** The flags come in pairs of a name and a value. */
function withoutIdentity(flags: string[]): string[] {
  return flags.filter((_, place) => !flags[place - (place % 2)]?.startsWith('--as'))
}

/** Each command has a line of its own, indented by two spaces. */
export function hintText(hint: Hint, connectionFlags: string[] = []): string {
  if (typeof hint === 'string') return hint
  const linesOf = ({words, lead, commands}: Advice): string[] => [
    [words, lead].filter(Boolean).join(' '),
    ...commands.map((each) => `  ${commandText(each, connectionFlags)}`),
  ]
  return hint.flatMap(linesOf).join('\n')
}
