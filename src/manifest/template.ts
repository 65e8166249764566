/** The values of `--var` and `--var-file`, by name. */
export type Variables = ReadonlyMap<string, string>

/** The text that a file held before its variables were filled. */
export interface Template {
  text: string
  /** For each line of the filled text, the line that it came from. Both count from 1. */
  lines: number[]
}

const VARIABLE = /\$(?:\{([A-Za-z_]\w*)\}|([A-Za-z_]\w*))/g

/** As `envsubst` does, but for the given names only. A value is not searched for more. */
export function filled(text: string, variables: Variables): string {
  return text.replace(
    VARIABLE,
    (written, braced?: string, bare?: string) => variables.get(braced ?? bare ?? '') ?? written,
  )
}

export function variablesIn(text: string): string[] {
  return Array.from(text.matchAll(VARIABLE), ([, braced, bare]) => braced ?? bare ?? '')
}

/** Known before the text is made, so that one past a limit never is. */
export function filledLength(text: string, variables: Variables): number {
  return variablesIn(text).reduce((length, name) => length + (variables.get(name)?.length ?? 0), text.length)
}

export function fillTemplate(text: string, variables: Variables): {text: string; template: Template} {
  const parts = text.split('\n').map((line) => filled(line, variables).replace(/\r\n?/g, '\n'))
  const lines = parts.flatMap((part, place) => part.split('\n').map(() => place + 1))
  return {text: parts.join('\n'), template: {text, lines}}
}
