import {lacksUnit, parseDuration} from '../base/duration'
import {quoted} from '../base/phrases'
import {usageError} from '../contract/command-error'
import type {Finding} from '../contract/findings'
import {hintOf, kubectl} from '../contract/hints'
import {SUBDOMAIN} from '../kinds/checks/names'
import type {JobKind} from '../kinds/job-kind'
import {literal} from '../kube/api/expansion'
import {dropKeys, listAt, mapAt, putNamed, setOwn, valueAt} from '../kube/api/fields'
import type {FieldPath, KubeObject} from '../kube/api/objects'
import {formatFieldPath, isWithin, leavesOf, setAt} from '../manifest/field-path'
import type {Manifest} from '../manifest/manifest'
import {avoidNode} from './avoid-nodes'
import {DependentFields} from './dependents/fields'
import {updateForGpus} from './dependents/gpus'
import {launcherNotes} from './dependents/launcher'
import {updateForName} from './dependents/name'
import {updateForSize} from './dependents/size'
import {replicasForNodes, replicasHint, setSize} from './node-size'
import {setField} from './set-field'

export interface Overrides {
  name?: string
  image?: string
  queue?: string
  time?: string
  env?: string[]
  label?: string[]
  nodes?: string
  gpus?: string
  cpu?: string
  memory?: string
  replicas?: string[]
  set?: string[]
  avoidNode?: string[]
  command?: string[]
}

/** A pod's deadline must fit in 32 bits. */
const LONGEST_DEADLINE_SECONDS = 2 ** 31 - 1

/** A field whose value came from the command line. */
interface FlagField {
  flag: string
  path: FieldPath
}

/**
 * The job as the flags ask, with a new name or size followed into the fields that certainly repeat it.
 * `companions` come with the job, and `owned` are its alone. They are returned in that order.
 */
export function withOverrides(
  job: Manifest,
  kind: JobKind,
  companions: readonly KubeObject[],
  overrides: Overrides,
  owned: readonly KubeObject[] = [],
): {job: Manifest; related: KubeObject[]; notes: Finding[]} {
  const object = structuredClone(job.object)
  const copies = [...companions, ...owned].map((each) => structuredClone(each))
  const fields = applyOverrides(object, kind, overrides)
  // A flag that only takes a field away leaves no path.
  if (fields.length === 0 && overrides.gpus === undefined) return {job: {...job, object}, related: copies, notes: []}
  const given = fields.map(({path}) => path)
  const notes = [updateForSize, updateForName, updateForGpus].flatMap((update) => {
    const dependents = new DependentFields(job, object, kind, copies, copies.slice(companions.length), given)
    update(dependents)
    return dependents.notes()
  })
  if ((overrides.nodes ?? overrides.gpus) !== undefined) notes.push(...launcherNotes(object, kind))
  const locate: Manifest['locate'] = (path = []) => {
    const isFromFlag = (field: FlagField): boolean =>
      isWithin(path, field.path) || (isWithin(field.path, path) && valueAt(job.object, path) === undefined)
    const flag = fields.findLast(isFromFlag)?.flag
    return flag === undefined ? job.locate(path) : {field: flag}
  }
  return {job: {...job, object, locate}, related: copies, notes}
}

/** Changes the job in place, and leaves the fields that depend on its name or size as they are. */
export function applyOverrides(job: KubeObject, kind: JobKind, overrides: Overrides): FlagField[] {
  const {name, image, queue, time, command, nodes} = overrides
  const {env = [], label = [], replicas = [], set = [], avoidNode: avoided = []} = overrides
  const controls = kind.controls
  const fields: FlagField[] = []
  for (const [flag, value] of Object.entries({name, image, queue})) {
    if (value === '') throw usageError(`--${flag} is empty.`, 'Give it a value, or leave it out.')
  }
  if (name !== undefined) {
    fields.push(...changedBy('--name', job, () => controls.rename?.(job, name)))
    job.metadata.name = name
    delete job.metadata.generateName
    fields.push({flag: '--name', path: ['metadata', 'name']})
  }
  if (queue !== undefined) fields.push(...changedBy('--queue', job, () => controls.enqueue(job, queue)))
  for (const [key, value] of label.map((each) => pair('label', each, 'sweep=lr'))) {
    setOwn(mapAt(job, ['metadata', 'labels']), key, value)
    fields.push({flag: '--label', path: ['metadata', 'labels', key]})
  }
  if (nodes !== undefined && replicas.length > 0)
    throw usageError('--nodes and --replicas both say how many pods there are.', 'Give one of them.')
  for (const each of nodes === undefined ? [] : replicasForNodes(job, kind, nodes))
    fields.push(...changedBy('--nodes', job, () => resize(job, kind, each)))
  for (const flag of ['gpus', 'cpu', 'memory'] as const) {
    const value = overrides[flag]
    if (value !== undefined) fields.push(...changedBy(`--${flag}`, job, () => setSize(job, kind, flag, value)))
  }
  for (const each of replicas) fields.push(...changedBy('--replicas', job, () => resize(job, kind, each)))
  if (image !== undefined || env.length > 0) {
    const trainers = controls.trainers(job, kind)
    if (trainers.length === 0)
      throw usageError(
        `${kind.id}/${job.metadata.name} has no container of its own for --image or --env.`,
        'Use --set.',
      )
    for (const path of trainers) fields.push(...editContainer(job, path, image, env))
  }
  if (command) fields.push(...changedBy('the command', job, () => setCommand(job, kind, command)))
  for (const node of avoided) {
    if (!SUBDOMAIN.pattern.test(node))
      throw usageError(
        `--avoid-node ${quoted(node)} cannot be the name of a node.`,
        hintOf('To see the names:', kubectl('get', 'nodes')),
      )
    fields.push(...changedBy('--avoid-node', job, () => avoidNode(job, kind, node)))
  }
  const setPaths = set.flatMap((each) => [...setField(job, each)])
  fields.push(...setPaths.map((path) => ({flag: `--set ${formatFieldPath(path)}`, path})))
  // What a limit takes depends on the job's policies, which --set may have changed.
  if (time !== undefined)
    fields.push(...changedBy('--time', job, () => keeping(job, setPaths, () => limitTime(job, kind, time))))
  return fields
}

function limitTime(job: KubeObject, kind: JobKind, text: string): void {
  const whyNot = kind.controls.limitTime(job, secondsOf(text), kind)
  if (whyNot) throw usageError(`--time cannot limit ${kind.id}/${job.metadata.name}: ${whyNot.message}.`, whyNot.hint)
}

function secondsOf(time: string): number {
  const ms = parseDuration(time)
  const hint = 'Write a duration such as 90m, 8h or 3d.'
  if (ms === undefined) throw usageError(`--time ${quoted(time)} is not a duration.`, hint)
  if (lacksUnit(time)) throw usageError(`--time ${time} has no unit.`, hint)
  if (ms === 0) throw usageError(`--time ${time} would leave the job no time to run.`, hint)
  const seconds = Math.ceil(ms / 1000)
  if (seconds > LONGEST_DEADLINE_SECONDS) throw usageError(`--time ${time} is longer than Kubernetes allows.`, hint)
  return seconds
}

/** Makes an edit, and then puts back whatever it changed at those paths. */
function keeping(job: KubeObject, paths: FieldPath[], edit: () => void): void {
  const before = paths.map((path) => ({path, value: valueAt(job, path)}))
  edit()
  for (const {path, value} of before) {
    const key = path.at(-1)
    if (typeof key !== 'string' || valueAt(job, path) === value) continue
    if (value === undefined) dropKeys(job, path.slice(0, -1), [key])
    else setAt(job, path, value)
  }
}

function editContainer(job: KubeObject, path: FieldPath, image: string | undefined, env: string[]): FlagField[] {
  const container = mapAt(job, path)
  const variables = env.map((each) => pair('env', each, 'LR=3e-4'))
  for (const [name, value] of variables) putNamed(listAt(container, 'env'), {name, value: literal(value)})
  const fields = variables.map(([name]): FlagField => {
    const place = listAt(container, 'env').findIndex((each) => valueAt(each, ['name']) === name)
    return {flag: '--env', path: [...path, 'env', place]}
  })
  if (image === undefined) return fields
  container.image = image
  return [...fields, {flag: '--image', path: [...path, 'image']}]
}

/** Finds the fields that an edit changes, for flags whose fields differ from kind to kind. */
function changedBy(flag: string, job: KubeObject, edit: () => void): FlagField[] {
  const before = structuredClone(job)
  edit()
  return [...leavesOf(job)].filter(([path, value]) => valueAt(before, path) !== value).map(([path]) => ({flag, path}))
}

/** The text is not repeated in the error: a slip in `--env` is often a bare token. */
function pair(flag: string, text: string, example: string): [string, string] {
  const split = text.indexOf('=')
  if (split < 1) throw usageError(`--${flag} takes a name, "=" and a value.`, `As in --${flag} ${example}.`)
  return [text.slice(0, split), text.slice(split + 1)]
}

function setCommand(job: KubeObject, kind: JobKind, words: string[]): void {
  if (!kind.controls.setCommand(job, words, kind))
    throw usageError(`${kind.id}/${job.metadata.name} has no container of its own for a command.`, 'Use --set.')
}

function resize(job: KubeObject, kind: JobKind, text: string): void {
  const roles = kind.controls.roles(job, kind)
  const [, asked, digits] = /^(?:(.+)=)?(\d{1,9})$/.exec(text) ?? []
  const role =
    asked === undefined && roles.length === 1
      ? roles[0]
      : roles.find((each) => each.toLowerCase() === asked?.toLowerCase())
  if (digits === undefined || role === undefined)
    throw usageError(
      `--replicas ${text} names no role of ${kind.id}/${job.metadata.name} with a count.`,
      replicasHint(roles),
    )
  const whyNot = kind.controls.resize(job, role, Number(digits), kind)
  if (whyNot)
    throw usageError(`Role ${role} cannot have ${digits} pods: ${whyNot}.`, 'Choose another count, or use --set.')
}
