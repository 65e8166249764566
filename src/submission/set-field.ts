import {usageError} from '../contract/command-error'
import {isRecord, setOwn, valueAt} from '../kubernetes/fields'
import type {KubeObject} from '../kubernetes/objects'
import {parseManifests} from '../manifest/parse'
import {isUnsendable, resolvePlain} from '../manifest/scalars'
import {listOf} from '../text/phrases'

/** A key with its dots escaped, or anything in brackets. */
const STEP = /\.?(?:((?:\\.|[^.[\]\\=])+)|\[(?:"([^"]*)"|'([^']*)'|([^\]]+))\])/y

const STRING_MAPS = /^(labels|annotations|nodeSelector|matchLabels|rayStartParams|clusterSelector|args|command|values)$/
const STRING_FIELDS =
  /^(value|name|image|entrypoint|runtimeEnvYAML|rayVersion|jobId|queue|nprocPerNode|key|path|hostname|subdomain|workingDir|\w+(Name|Path|Policy|Mode|Uri))$/

/** Applies `path=value`. A list item is named by its index or its name, as in `containers[0]` or `containers[train]`. */
export function setField(job: KubeObject, assignment: string): void {
  const {steps, text} = parseAssignment(assignment)
  const fail = (why: string): Error =>
    usageError(
      `--set ${assignment.slice(0, -text.length - 1 || undefined)}: ${why}`,
      'To see the fields, add --dry-run -o yaml and leave out --set.',
    )
  if (/^(apiVersion|kind|status)$/.test(steps[0] ?? '')) throw fail('that field cannot be set.')
  let holder: object = job
  for (const [depth, step] of steps.entries()) {
    const key = Array.isArray(holder) ? placeIn(holder, step, steps[depth - 1] === 'env', fail) : step
    const present = valueAt(holder, [key])
    if (depth === steps.length - 1) {
      assign(holder, key, valueFrom(text, present, steps))
      return
    }
    if (present === undefined || present === null)
      setOwn(holder, key, step === 'env' || /^\d+$/.test(steps[depth + 1] ?? '') ? [] : {})
    else if (typeof present !== 'object') throw fail(`${step} is a plain value, with nothing inside it.`)
    holder = valueAt(holder, [key]) as object
  }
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
    "As in:\n  --set spec.backoffLimit=0 --set 'spec.template.spec.containers[train].args[1]=0.01'",
  )
}

function placeIn(list: unknown[], step: string, addsNames: boolean, fail: (why: string) => Error): number {
  if (/^\d+$/.test(step)) {
    if (Number(step) > list.length) throw fail(`that list has ${list.length} items, so there is no item ${step}.`)
    return Number(step)
  }
  const names = list.map((item) => valueAt(item, ['name']) ?? valueAt(item, ['groupName']))
  if (names.includes(step)) return names.indexOf(step)
  if (addsNames) return list.push({name: step}) - 1
  const known = names.filter((name) => typeof name === 'string')
  throw fail(`that list has no item named "${step}"${known.length > 0 ? `, only ${listOf(known, 10)}` : ''}.`)
}

function assign(holder: object, key: string | number, value: unknown): void {
  if (value !== null) setOwn(holder, key, value)
  else if (Array.isArray(holder)) holder.splice(Number(key), 1)
  else Reflect.deleteProperty(holder, key)
  // A variable has a value or a source, never both.
  if (key === 'value' && value !== null && isRecord(holder)) delete holder.valueFrom
}

/** Read as YAML would, except where the field holds text: there `3e-4`, `007` and `true` stay as typed. */
function valueFrom(text: string, present: unknown, steps: string[]): unknown {
  const [last = '', parent = ''] = steps.toReversed()
  const wantsText =
    STRING_MAPS.test(parent) ||
    (present === undefined ? STRING_FIELDS.test(last) && !/^[[{]/.test(text) : typeof present === 'string')
  if (text === 'null' && last !== 'value') return null
  if (wantsText || last === 'value' || text === '') return text
  if (/^[[{"']/.test(text)) return flowValue(text)
  const scalar = resolvePlain(text)
  return isUnsendable(scalar) ? text : scalar
}

function flowValue(text: string): unknown {
  try {
    return parseManifests(`apiVersion: v1\nkind: Value\nmetadata: {name: value}\nspec: ${text}\n`, '--set')[0]?.object
      .spec
  } catch {
    throw usageError(
      'A value of --set starts like a list, a map or a quoted string, and is not valid YAML.',
      'Write it as in:\n  --set \'spec.template.spec.containers[0].args=["--epochs", "3"]\'',
    )
  }
}
