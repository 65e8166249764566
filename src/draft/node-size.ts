import {listOf, quoted} from '../base/phrases'
import {sumOf} from '../base/sums'
import {usageError} from '../contract/command-error'
import type {JobKind} from '../kinds/job-kind'
import {leavesResourcesToRuntime, type NodeRole, nodeRoles} from '../kinds/node-roles'
import {acceleratorsIn, DEFAULT_ACCELERATOR, EFA, tolerationFor} from '../kube/api/accelerators'
import {type Amounts, parseAmounts} from '../kube/api/amounts'
import {dropKeys, listAt, mapAt, valueAt} from '../kube/api/fields'
import type {Container, KubeObject} from '../kube/api/objects'
import {parseQuantity} from '../kube/api/quantity'
import {unpackerResources} from './files/files-mount'
import {SIZE_RULES} from './run/settings'

export type SizeFlag = keyof typeof SIZE_RULES

/** Gives the job's nodes what that flag of `run` would have given them. */
export function setSize(job: KubeObject, kind: JobKind, flag: Exclude<SizeFlag, 'nodes'>, value: string): void {
  for (const role of rolesFor(job, kind, flag, value)) {
    const refuse = (why: string, hint: string): Error =>
      usageError(`--${flag} cannot size ${kind.id}/${job.metadata.name}: ${why}.`, hint)
    const before = valueAt(job, role.resources) as Container['resources']
    if (flag !== 'gpus' && leavesResourcesToRuntime(job, role))
      throw refuse('its resources are those of its runtime, and would all be replaced', 'Give --gpus too, even if 0.')
    if (flag === 'gpus' && (before?.claims?.length || Object.keys(acceleratorsOf(job, role)).length > 1))
      throw refuse('it claims its devices, or has several sorts of them', 'Use --set.')

    if (flag === 'gpus') setGpus(job, kind, role, Number(value))
    else
      for (const resources of [mapAt(job, role.resources), ...unpackerOf(job, role)])
        setHostAmount(resources, flag, value)
  }
}

/** The `--replicas` that brings the job to that many nodes. A master stays one of them. */
export function replicasForNodes(job: KubeObject, kind: JobKind, value: string): string[] {
  const roles = rolesFor(job, kind, 'nodes', value)
  const podsIn = (some: NodeRole[]): number => sumOf(some, ({pods = 0}) => pods)
  if (podsIn(roles) === Number(value)) return []
  const resizable = kind.controls.roles(job, kind)
  const open = roles.filter(({role}) => resizable.includes(role))
  const [chosen, ...more] = open.length > 1 ? open.filter(({role}) => !/master|chief|leader/i.test(role)) : open
  const pods = Number(value) - podsIn(roles.filter((each) => each !== chosen))
  if (chosen && more.length === 0 && pods >= 0) return [`${chosen.role}=${pods}`]
  throw usageError(
    `--nodes does not tell which role of ${kind.id}/${job.metadata.name} is to change.`,
    replicasHint(resizable),
  )
}

export function replicasHint(roles: string[]): string {
  return roles.length > 0
    ? `Its roles are ${listOf(roles, 10)}, as in --replicas ${roles.at(-1)}=4.`
    : 'It has no role whose size can change.'
}

export function acceleratorsOf(job: KubeObject, {resources}: NodeRole): Amounts {
  const {requests, limits} = (valueAt(job, resources) ?? {}) as NonNullable<Container['resources']>
  return acceleratorsIn(parseAmounts({...requests, ...limits}))
}

function rolesFor(job: KubeObject, kind: JobKind, flag: SizeFlag, value: string): NodeRole[] {
  const hint = SIZE_RULES[flag](value)
  if (hint) throw usageError(`--${flag} cannot be ${quoted(value)}.`, hint)
  const roles = nodeRoles(job, kind)
  if (roles.length > 0) return roles
  throw usageError(`${kind.id}/${job.metadata.name} has no container of its own for --${flag}.`, 'Use --set.')
}

/** A pod reserves the most that any of its init containers asks for, so the one that unpacks the files follows. */
function unpackerOf(job: KubeObject, {podSpec}: NodeRole): Record<string, unknown>[] {
  return podSpec ? unpackerResources(mapAt(job, podSpec)) : []
}

/** Memory gets a request and a limit. CPU gets a request, and a limit that it has never stays below that. */
function setHostAmount(resources: Record<string, unknown>, name: 'cpu' | 'memory', value: string): void {
  const limit = parseQuantity(valueAt(resources, ['limits', name]))
  const wasEqual = limit !== undefined && limit === (parseQuantity(valueAt(resources, ['requests', name])) ?? limit)
  mapAt(resources, ['requests'])[name] = value
  if (name === 'memory' || wasEqual || Number(limit) < Number(parseQuantity(value)))
    mapAt(resources, ['limits'])[name] = value
}

function setGpus(job: KubeObject, kind: JobKind, role: NodeRole, gpus: number): void {
  const [[name, before] = [DEFAULT_ACCELERATOR, 0]] = Object.entries(acceleratorsOf(job, role))
  const resources = mapAt(job, role.resources)
  const cards = parseQuantity(valueAt(resources, ['limits', EFA]))
  // EFA cards go with the GPUs, and a pod that kept them all would leave none for its neighbours.
  const amounts = {[name]: gpus, ...(cards && before && {[EFA]: Math.ceil((cards * gpus) / before)})}
  for (const [resource, amount] of Object.entries(amounts))
    for (const side of ['requests', 'limits']) {
      // A runtime's GPUs would show through where the job says nothing.
      if (amount > 0 || !role.podSpec) mapAt(resources, [side])[resource] = String(amount)
      else dropKeys(resources, [side], [resource])
    }
  if (before > 0 || gpus === 0) return
  for (const path of role.podSpec ? [role.podSpec] : kind.controls.mountPoints(job, kind).map(({podSpec}) => podSpec)) {
    const tolerations = listAt(mapAt(job, path), 'tolerations')
    if (!tolerations.some((each) => valueAt(each, ['key']) === name)) tolerations.push(tolerationFor(name))
  }
}
