import {sumOf} from '../../base/sums'
import {nodeRoles} from '../../kinds/node-roles'
import {isWrittenByRun, rankVariables} from '../../kinds/run-template'
import {totalOf} from '../../kube/api/amounts'
import {listAt, mapAt, setOwn, valueAt} from '../../kube/api/fields'
import type {KubeObject} from '../../kube/api/objects'
import {leavesOf} from '../../manifest/field-path'
import {acceleratorsOf} from '../node-size'
import {recount} from './counts'
import type {DependentFields, ProgramText} from './fields'

/** The operators' own fields for the processes of a pod. */
const SPEC_FIELD = /^(nprocPerNode|nProcPerNode|numProcPerNode|slotsPerWorker|num-gpus)$/

/** The processes of one pod, before and after, and how many pods there are now. */
interface Change {
  from: number
  to: number
  pods: number
}

/** Writes a new number of GPUs into the settings that say how many processes to start. It comes after the new size. */
export function updateForGpus(dependents: DependentFields): void {
  const {original, job, kind} = dependents
  const countsIn = (each: KubeObject): number[] => [
    ...new Set(nodeRoles(each, kind).map((role) => Math.max(1, totalOf(acceleratorsOf(each, role))))),
  ]
  const [[from, ...otherFroms], [to, ...otherTos]] = [countsIn(original.object), countsIn(job)]
  if (!from || !to || from === to || otherFroms.length + otherTos.length > 0) return
  const roles = nodeRoles(job, kind)
  const change = {from, to, pods: sumOf(roles, ({pods = Number.NaN}) => pods)}
  const ofRun = roles.map(({container}) => mapAt(job, container)).filter(isWrittenByRun)
  for (const [path, value] of leavesOf(job))
    if (SPEC_FIELD.test(String(path.at(-1))) && Number(value) === from && !dependents.isGiven(path))
      dependents.write(job, path, typeof value === 'number' ? to : String(to), [`${path.at(-1)} ${from} -> ${to}`])
  for (const field of dependents.programTexts())
    if (ofRun.length === 0 || field.lead !== 'WORLD_SIZE=') updateCounts(dependents, field, change, ofRun.length > 0)
  for (const container of ofRun) updateRankVariables(container, change)
}

function updateCounts(dependents: DependentFields, field: ProgramText, change: Change, isOfRun: boolean): void {
  const {from, to, pods} = change
  recount(dependents, field, ({name, value, most, unit, isPerNode}) => {
    // JAX runs one process in a pod, however many GPUs that has.
    const isTotal = unit === 'processes' && !/^jax/i.test(name)
    if (most !== undefined || !(isPerNode || isTotal)) return undefined
    const times = isPerNode ? 1 : pods
    // With one GPU in a pod, a count of all processes looks just like a count of pods.
    if (value === from * times && (isPerNode || from > 1 || isOfRun || name.startsWith('-n'))) return to * times
    if (value !== to * times && (isPerNode || value !== pods || from === 1))
      dependents.warn(field, `${name} is still ${value}, and each pod now has GPUs for ${to}.`)
    return undefined
  })
}

/** `run` describes a pod as a process only while it is one. A value that someone else gave stays. */
function updateRankVariables(container: Record<string, unknown>, {to, pods}: Change): void {
  const ours = rankVariables(pods)
  const env = listAt(container, 'env')
  const isNamed = (variable: unknown, name: string): boolean => valueAt(variable, ['name']) === name
  const isOurs = (variable: unknown): boolean =>
    ours.some(({name, value}) => isNamed(variable, name) && valueAt(variable, ['value']) === value)
  const lacking = ours.filter(({name}) => !env.some((each) => isNamed(each, name)))
  setOwn(container, 'env', to === 1 ? [...env, ...lacking] : env.filter((each) => !isOurs(each)))
}
