import {sumOf} from '../base/sums'
import {acceleratorsIn} from '../kube/api/accelerators'
import type {Container, Pod} from '../kube/api/objects'
import {containerNamed} from '../kube/api/pods'
import {podRequests} from '../kube/api/requests'
import type {Process} from './logs/untangle'
import {commandOf} from './pod-fields'
import type {Rank} from './ranks'

// PyTorch numbers processes, not pods: pod 2 of 8 processes each holds ranks 16 to 23.

const INDEX = 'batch.kubernetes.io/job-completion-index'
/** Under this rendezvous the pods are numbered in the order that they arrive. */
const NUMBERS_ITSELF = /(rdzv[-_]backend|RDZV_BACKEND)[= ]["']?(c10d|etcd)/

interface Layout {
  /** How many processes each pod runs. */
  processes: number
  /** The global rank of this pod's first, where its settings fix that. */
  first?: number
}

/** Returns nothing for a pod of several GPUs whose processes are started by the user's own script. */
function layoutOf({pod, container: name}: Pick<Rank, 'pod' | 'container'>): Layout | undefined {
  const container = containerNamed(pod, name)
  if (!container) return undefined
  const line = commandOf(container).join(' ')
  const setting = (flag: string, ...variables: string[]): string | undefined => {
    const typed = new RegExp(`--${flag}[= ]["']?([^\\s"']+)`).exec(line)?.[1]
    const variable = /^\$[({]?(\w+)/.exec(typed ?? '')?.[1]
    if (typed && !variable) return typed
    return (variable ? [variable] : variables).map((each) => variableOf(pod, container, each)).find(Boolean)
  }
  const asked = setting('nproc[-_]per[-_]node', 'PET_NPROC_PER_NODE')
  const isLaunched = /torchrun|torch\.distributed\.(run|launch)/.test(line)
  const devices = acceleratorCount(container)
  const isSingle = asked === undefined && (isLaunched || devices <= 1)
  const launched = isLaunched ? devices : 0
  const processes = Number(asked) || (isSingle ? 1 : launched)
  if (!processes) return undefined
  const node = Number(setting('node[-_]rank', 'PET_NODE_RANK', 'RANK'))
  const isFixed =
    Number.isInteger(node) &&
    !NUMBERS_ITSELF.test(`${line} RDZV_BACKEND=${variableOf(pod, container, 'PET_RDZV_BACKEND')}`)
  return {processes, first: isFixed ? node * processes : undefined}
}

function variableOf({metadata}: Pod, {env = []}: Container, name: string): string | undefined {
  const {value, valueFrom} = env.findLast((each) => each.name === name) ?? {}
  const isIndex = name === 'JOB_COMPLETION_INDEX' || valueFrom?.fieldRef?.fieldPath.includes(INDEX)
  return isIndex ? (metadata.annotations?.[INDEX] ?? metadata.labels?.[INDEX]) : value
}

function acceleratorCount(container: Container): number {
  return sumOf(Object.values(acceleratorsIn(podRequests({containers: [container]}))), Number)
}

function devicesOf({pod, container: name}: Rank): number {
  const container = containerNamed(pod, name)
  return container ? acceleratorCount(container) : 0
}

export function holdsGlobalRank(rank: Rank, globalRank: number): boolean {
  const {first, processes = 1} = layoutOf(rank) ?? {}
  return first !== undefined && globalRank >= first && globalRank < first + processes
}

/** Fills in whichever number the log left out. */
export function processIn(rank: Rank, {globalRank, localRank}: Process): Process {
  // A process of PyTorch that names its rank drives one GPU.
  const {processes = devicesOf(rank), first} = layoutOf(rank) ?? {}
  if (globalRank === undefined)
    return {
      globalRank:
        first !== undefined && localRank !== undefined && localRank < processes ? first + localRank : undefined,
      localRank,
    }
  return {globalRank, localRank: localRank ?? (processes > 1 ? globalRank % processes : undefined)}
}

/** `rank 22 (worker-1, GPU 6, node gpu-17)`. A pod with one process keeps its own name. */
export function processName(rank: Rank, {globalRank, localRank}: Process): string {
  const isOneOfSeveral = (layoutOf(rank)?.processes ?? devicesOf(rank)) > 1 || Boolean(localRank)
  if (globalRank === undefined || !isOneOfSeveral) return rank.name
  const device = devicesOf(rank) > 0 ? 'GPU' : 'local rank'
  const node = rank.pod.spec?.nodeName
  const where = [rank.name, localRank !== undefined && `${device} ${localRank}`, node && `node ${node}`]
  return `rank ${globalRank} (${where.filter(Boolean).join(', ')})`
}
