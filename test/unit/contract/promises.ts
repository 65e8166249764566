import {GLOBAL_FLAGS} from '../../../src/cli/flags'
import {exitCodeRows, flagSpelling} from '../../../src/cli/help'
import {FINDING_TYPES} from '../../../src/contract/findings'
import {outputSchema} from '../../support/output-schema'
import {COMMANDS} from '../kit/commands'

export const UNRELEASED = '# Not released yet. `npm run docs` writes only below this line.'

/** What scripts can depend on in today's source, a line each. */
export function currentPromises(): string[] {
  const flagLines = (scope, flags = {}) =>
    Object.entries(flags).map(
      ([name, flag]) =>
        `flag ${scope} ${flagSpelling(name, flag)}${flag.default === undefined ? '' : ` (default ${flag.default})`}`,
    )
  return [
    ...Object.entries(COMMANDS).flatMap(([id, {aliases, flags}]) => [
      `command ${[id, ...aliases].join(' ')}`,
      ...flagLines(id, flags),
    ]),
    ...flagLines('*', GLOBAL_FLAGS),
    ...exitCodeRows().map(([code, meaning]) => `exit ${code} ${meaning}`),
    ...Object.keys(FINDING_TYPES).map((code) => `finding ${code}`),
    ...fieldLines(outputSchema()),
  ]
}

/** Each field of a JSON schema by its path, with its types, its values, and whether it is always there. */
export function fieldLines(root): string[] {
  const resolved = (schema) => (schema.$ref ? root.definitions[schema.$ref.split('/').at(-1)] : schema)
  const linesOf = (path, schema, isRequired = false) => {
    const forms = (schema.anyOf ?? [schema]).map(resolved)
    const valuesOf = (form) => form.enum ?? ('const' in form ? [form.const] : [])
    const types = forms.map((form) => form.type ?? typeof valuesOf(form)[0])
    const words = [`<${types.join(',')}>`, forms.flatMap(valuesOf).join('|'), isRequired && '(always)']
    return [
      ...(path ? [`field ${path} ${words.filter(Boolean).join(' ')}`] : []),
      ...forms.flatMap(({items, properties = {}, required = []}) => [
        ...(items ? linesOf(`${path}[]`, items) : []),
        ...Object.entries(properties).flatMap(([key, each]) => linesOf(`${path}.${key}`, each, required.includes(key))),
      ]),
    ]
  }
  return linesOf('', root)
}

/** A line as the separate things that it promises, so that it may gain an alias, a choice or a short flag. */
function partsOf(line: string): string[] {
  const flag = /^(flag \S+) (?:(-\w), )?--(\[no-\])?(\S+)(?: (?!\(default)(.+?)(\.{3})?)?(?: (\(default .*\)))?$/.exec(
    line,
  )
  if (!flag) {
    const [type, name, ...words] = line.split(/[,;]? |\|/)
    return ['', ...words].map((word) => `${type} ${name} ${word}`)
  }
  const [, scope, short, negated, name, value, repeats, fallback] = flag
  // A placeholder such as FILE is only help. A list of choices is a promise.
  const takes = value === undefined ? ['no value'] : /^[a-z|-]+$/.test(value) ? value.split('|') : ['any value']
  return [short, negated, repeats, fallback, ...takes].filter(Boolean).map((part) => `${scope} --${name} ${part}`)
}

/** The released lines that `current` no longer keeps. */
export function brokenPromises(released: string[], current: string[]): string[] {
  const kept = new Set(current.flatMap(partsOf))
  return released.filter((line) => !partsOf(line).every((part) => kept.has(part)))
}

export function releasedLines(file: string): string[] {
  const lines = file.split(/\r?\n/)
  if (!lines.includes(UNRELEASED)) throw new Error(`promises.txt lacks the line "${UNRELEASED}"`)
  return lines.slice(0, lines.indexOf(UNRELEASED))
}

/** The file with its released lines as they are, and below them what is new. */
export function updated(file: string, current: string[]): string {
  const released = releasedLines(file)
  return `${[...released, UNRELEASED, ...current.filter((line) => !released.includes(line))].join('\n')}\n`
}
