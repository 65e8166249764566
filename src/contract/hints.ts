import {shellLine} from '../text/shell'

/** A line to paste. One made by `kubectl` gets the flags that chose the cluster when it is written out. */
export type Command = string | {kubectl: string[]}

interface Advice {
  words: string
  commands: Command[]
}

/** What to do next: words alone, or words with the commands that go with them. */
export type Hint = string | Advice[]

export function hintOf(words: string, ...commands: Command[]): Hint {
  return [{words, commands}]
}

/** A kubectl command that reaches the cluster. */
export function kubectl(...words: string[]): Command {
  return {kubectl: words}
}

export function joinHints(...hints: (Hint | undefined)[]): Hint {
  return hints.flatMap((hint) => (typeof hint === 'string' ? {words: hint, commands: []} : (hint ?? [])))
}

/** Each command has a line of its own. Without `connectionFlags`, a pasted `kubectl delete` would hit another cluster. */
export function hintText(hint: Hint, connectionFlags: string[] = []): string {
  if (typeof hint === 'string') return hint
  const lineOf = (command: Command): string =>
    typeof command === 'string' ? command : shellLine('kubectl', ...command.kubectl, ...connectionFlags)
  return hint.flatMap(({words, commands}) => [words, ...commands.map((each) => `  ${lineOf(each)}`)]).join('\n')
}
