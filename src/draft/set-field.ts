import {parse} from 'yaml'
import {listOf} from '../base/phrases'
import {usageError} from '../contract/command-error'
import {hintOf} from '../contract/hints'
import {isExpanded, literalButForReferences} from '../kube/api/expansion'
import {isRecord, setOwn, valueAt} from '../kube/api/fields'
import type {FieldPath, KubeObject} from '../kube/api/objects'
import {entriesOf} from '../manifest/field-path'
import {parseManifests} from '../manifest/read/parse'
import {isUnsendable, resolvePlain} from '../manifest/scalars'

/** A key with its dots escaped, or anything in brackets. */
const STEP = /\.?(?:((?:\\.|[^.[\]\\=])+)|\[(?:"([^"]*)"|'([^']*)'|([^\]]+))\])/y

/** Maps of text, whose keys often have dots: `nvidia.com/gpu`. */
const TEXT_MAP = /^(labels|annotations|nodeSelector|matchLabels|rayStartParams|clusterSelector|limits|requests)$/
const TEXT_LIST = /^(args|command|values)$/
const TEXT_FIELD =
  /^(value|name|namespace|image|entrypoint|runtimeEnvYAML|rayVersion|jobId|queue|nprocPerNode|key|path|hostname|subdomain|workingDir|serviceAccount|(?!defaultMode)\w+(Name|Path|Policy|Mode|Uri))$/

/**
 * Applies `path=value`, and returns the fields that it set. A list item is named by its index or its name, as in
 * `containers[0]` or `containers[train]`. `*` is every item of a list or a map.
 */
export function setField(job: KubeObject, assignment: string): FieldPath[] {
  const {steps: typed, text} = parseAssignment(assignment)
  const steps = spelledOut(typed, text)
  const fail = (why: string): Error =>
    usageError(
      `--set ${assignment.slice(0, -text.length - 1)}: ${why}`,
      'To see the fields, add --dry-run -o yaml and leave out --set.',
    )
  if (/^(apiVersion|kind|status)$/.test(steps[0] ?? '') || steps.join() === 'metadata')
    throw fail('that field cannot be set.')
  if (steps.join() === 'metadata,name' && /^(null)?$/.test(text)) throw fail('a job needs a name.')
  if (steps.slice(0, 2).join() === 'metadata,*' || steps[0] === '*') throw fail('"*" cannot stand there.')
  const targets = everyMatch(job, steps)
  if (targets.length === 0) throw fail('"*" matches nothing there.')
  // The targets are set from the last, so that removing one item does not move the next.
  return targets
    .toReversed()
    .map((each) => setOne(job, each, text, fail))
    .filter((path) => path !== undefined)
}

/** The steps with each `*` written out. Beside a `*`, what lacks an item that the steps name is passed over. */
function everyMatch(parent: unknown, steps: string[], isAmongMany = false, parentKey = ''): string[][] {
  const [step, ...rest] = steps
  if (step === undefined || (!isAmongMany && !steps.includes('*'))) return [steps]
  if (step === '*') {
    const items = entriesOf(parent).filter(([, item]) => rest.length === 0 || typeof item === 'object')
    return items.flatMap(([key, item]) => everyMatch(item, rest, true).map((tail) => [String(key), ...tail]))
  }
  const key = Array.isArray(parent) && !/^\d+$/.test(step) ? namesIn(parent).indexOf(step) : step
  if (key === -1 && parentKey !== 'env') return []
  return everyMatch(valueAt(parent, [key]), rest, isAmongMany, step).map((tail) => [step, ...tail])
}

function namesIn(list: unknown[]): unknown[] {
  return list.map((item) => valueAt(item, ['name']) ?? valueAt(item, ['groupName']))
}

function setOne(job: KubeObject, steps: string[], text: string, fail: (why: string) => Error): FieldPath | undefined {
  let parent: object = job
  const path: Array<string | number> = []
  for (const [depth, step] of steps.entries()) {
    const key = Array.isArray(parent) ? placeIn(parent, step, steps[depth - 1] === 'env', fail) : step
    path.push(key)
    const present = valueAt(parent, [key])
    if (depth === steps.length - 1) {
      const value = valueFrom(text, present, steps)
      const isNested = (typeof present === 'object' && present !== null) || TEXT_MAP.test(step) || TEXT_LIST.test(step)
      if (isNested && typeof value !== 'object' && typeof present !== 'string' && !holdsText(steps.at(-2)))
        throw fail(`${step} holds several values. Name one of them, or write [a, b] or {a: b}.`)
      assign(parent, key, arrivingAsTyped(value, path))
      return value === null && Array.isArray(parent) ? undefined : path
    }
    if (present === undefined || present === null) {
      if (text === 'null' && steps.at(-1) !== 'value') return undefined
      const isList = !TEXT_MAP.test(step) && (step === 'env' || /^\d+$/.test(steps[depth + 1] ?? ''))
      setOwn(parent, key, isList ? [] : {})
    } else if (typeof present !== 'object') throw fail(`${step} is a plain value, with nothing inside it.`)
    parent = valueAt(parent, [key]) as object
  }
  return undefined
}

/** `limits.nvidia.com/gpu` is one key in a map, and `env[LR]` stands for that variable's value. */
function spelledOut(steps: string[], text: string): string[] {
  const map = steps.findIndex((step, place) => TEXT_MAP.test(step) && steps[place - 1] !== 'env')
  if (map >= 0 && map < steps.length - 1) return [...steps.slice(0, map + 1), steps.slice(map + 1).join('.')]
  const isVariable = steps.at(-2) === 'env' && text !== 'null' && !/^\d+$/.test(steps.at(-1) ?? '')
  return isVariable ? [...steps, 'value'] : steps
}

function holdsText(field = ''): boolean {
  return TEXT_MAP.test(field) || TEXT_LIST.test(field)
}

function parseAssignment(assignment: string): {steps: string[]; text: string} {
  const steps: string[] = []
  let end = 0
  STEP.lastIndex = 0
  for (let match = STEP.exec(assignment); match; match = STEP.exec(assignment)) {
    steps.push(match[1]?.replace(/\\(.)/g, '$1') ?? match[2] ?? match[3] ?? match[4]?.replace(/^name=/, '') ?? '')
    end = STEP.lastIndex
  }
  if (steps.length > 0 && assignment[end] === '=') return {steps, text: assignment.slice(end + 1)}
  throw usageError(
    '--set takes a path, "=" and a value.',
    hintOf('As in:', "--set spec.backoffLimit=0 --set 'spec.template.spec.containers[train].args[1]=0.01'"),
  )
}

function placeIn(list: unknown[], step: string, addsNames: boolean, fail: (why: string) => Error): number {
  if (/^\d+$/.test(step)) {
    if (Number(step) > list.length) throw fail(`that list has ${list.length} items, so there is no item ${step}.`)
    return Number(step)
  }
  const names = namesIn(list)
  if (names.includes(step)) return names.indexOf(step)
  if (addsNames) return list.push({name: step}) - 1
  const known = names.filter((name) => typeof name === 'string')
  throw fail(`that list has no item named "${step}"${known.length > 0 ? `, only ${listOf(known, 10)}` : ''}.`)
}

/** Escapes each text that the kubelet will expand. */
function arrivingAsTyped(value: unknown, path: FieldPath): unknown {
  if (typeof value === 'string') return isExpanded(path) ? literalButForReferences(value) : value
  if (Array.isArray(value)) return value.map((item, place) => arrivingAsTyped(item, [...path, place]))
  if (!isRecord(value)) return value
  return Object.fromEntries(Object.entries(value).map(([key, child]) => [key, arrivingAsTyped(child, [...path, key])]))
}

function assign(parent: object, key: string | number, value: unknown): void {
  if (value !== null) setOwn(parent, key, value)
  else if (Array.isArray(parent)) parent.splice(Number(key), 1)
  else Reflect.deleteProperty(parent, key)
  // A variable has a value or a source, never both.
  if (key === 'value' && value !== null && isRecord(parent)) delete parent.valueFrom
}

/** Reads a value as YAML would, except where the field holds text: there `3e-4`, `007` and `true` stay as typed. */
function valueFrom(text: string, present: unknown, steps: string[]): unknown {
  const [last = '', parentKey = ''] = steps.toReversed()
  const wantsText =
    holdsText(parentKey) ||
    (present === undefined ? TEXT_FIELD.test(last) && !/^[[{]/.test(text) : typeof present === 'string')
  if (text === 'null' && last !== 'value') return null
  if (wantsText || last === 'value' || text === '') return text
  if (/^[[{"']/.test(text)) return flowValue(text, holdsText(last))
  const scalar = resolvePlain(text)
  return isUnsendable(scalar) ? text : scalar
}

function flowValue(text: string, isAllText: boolean): unknown {
  try {
    if (isAllText) return parse(text, {schema: 'failsafe', logLevel: 'error', maxAliasCount: 0})
    return parseManifests(`apiVersion: v1\nkind: Value\nmetadata: {name: value}\nspec: ${text}\n`, '--set')[0]?.object
      .spec
  } catch {
    throw usageError(
      'A value of --set starts like a list, a map or a quoted string, and is not valid YAML.',
      hintOf('Write it as in:', '--set \'spec.template.spec.containers[0].args=["--epochs", "3"]\''),
    )
  }
}
