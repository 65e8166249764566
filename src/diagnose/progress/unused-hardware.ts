// A job that goes on without the hardware that it holds ends well, and takes many times as long.
import {oneLine} from '../../base/phrases'
import {remembered} from '../../base/remembered'
import {hintOf} from '../../contract/hints'
import {acceleratorType} from '../../kube/api/accelerators'
import type {LogLine} from '../../kube/api/log-line'
import type {Container} from '../../kube/api/objects'
import {containerNamed} from '../../kube/api/pods'
import {logAtHand} from '../../snapshot/snapshot'
import {isStep} from '../logs/activity'
import {settingsOf} from '../pod-fields'
import {placeOf, rankNames} from '../pod-wording'
import {type Rank, ranksAtOnce} from '../ranks'
import {type Diagnosis, diagnosis, type Situation} from '../situation'

interface CpuSign {
  pattern: RegExp
  /** A job may load this library only for its data. It is the trainer where a later line matches. */
  trainsIf?: RegExp
  advice: string
}

const NO_DEVICE =
  "If nvidia-smi in the pod shows the GPU, check the image's CUDA version and CUDA_VISIBLE_DEVICES. If it does not, recreate the job, and report the node."
const KERAS = /^Epoch \d{1,9}\/\d{1,9}\s{0,2}$|\d(ms|s|us)\/step/
/** Nothing in a log proves that this library does the training. */
const NEVER = /(?!)/

// biome-ignore format: one row per library
const CPU_SIGNS: CpuSign[] = [
  {pattern: /\bGPU available: True.{0,20}, used: False/, advice: "Give Lightning's Trainer accelerator='gpu'."},
  {pattern: /\bGPU available: False, used: False/, advice: NO_DEVICE},
  {pattern: /UserWarning: CUDA initialization: |but CUDA is not available\. {1,2}Disabling|'pin_memory' argument is set as true but no accelerator is found/, advice: NO_DEVICE},
  {pattern: /Setting ds_accelerator to cpu \(auto detect\)|No visible GPU is found, setting device to CPU/, advice: NO_DEVICE},
  {pattern: /failed call to cuInit|Cannot dlopen some GPU libraries|Skipping registering GPU devices/, trainsIf: KERAS, advice: NO_DEVICE},
  {pattern: /CUDA-enabled jaxlib is not installed\. Falling back to cpu|No GPU\/TPU found, falling back to CPU/, trainsIf: NEVER, advice: "If JAX does the training, install jax[cuda12] or the build for the node's driver."},
  {pattern: /\b(Using|Training on|Running on)( device)?:? ['"]?cpu['"]?( device)?\W{0,2}$/i, trainsIf: NEVER, advice: NO_DEVICE},
]
const USES_GPU =
  /\bGPU available: True.{0,20}, used: True|\bcuda:\d|NCCL (INFO|version)|Created device .{0,60}GPU|Loaded cuDNN|ds_accelerator to cuda|\bdevice:? ['"]?cuda\b|CudaDevice\(/i

const OVER_TCP = /NCCL INFO (Using network Socket|Channel .{1,80} via NET\/Socket\/)/
const OVER_RDMA = /NCCL INFO (Using network (?!Socket)|Channel .{1,80} via NET\/(?!Socket))/
const RDMA = /rdma|roce|infiniband|mlnx|mellanox|\/(efa|ib|hca)(\b|_)/i
const CHOOSES_TCP = /NCCL_IB_DISABLE=["']?1|NCCL_NET=["']?Socket/i

interface Signs {
  cpu?: {sign: CpuSign; line: string; isSure: boolean}
  tcp?: string
}

const signsIn = remembered((log: LogLine[]): Signs => {
  const lines = log.map(({text}) => text.slice(0, 1000))
  const tcp = lines.find((line) => OVER_TCP.test(line))
  return {cpu: cpuSignIn(lines), tcp: tcp && !lines.some((line) => OVER_RDMA.test(line)) ? tcp : undefined}
})

function cpuSignIn(lines: string[]): Signs['cpu'] {
  const candidates = lines.flatMap((line, place) => (/cpu|gpu|cu(da|Init)|accelerator/i.test(line) ? place : []))
  for (const sign of CPU_SIGNS) {
    const place = candidates.findLast((each) => sign.pattern.test(lines[each] ?? ''))
    if (place === undefined) continue
    const later = lines.slice(place + 1)
    // A script may check its data on the CPU first, or convert its model there afterwards.
    if (!later.some(isStep) || lines.some((line) => USES_GPU.test(line))) return undefined
    const {trainsIf} = sign
    return {sign, line: lines[place] ?? '', isSure: !trainsIf || later.some((line) => trainsIf.test(line))}
  }
  return undefined
}

/** The running ranks whose containers pass the test, with what their logs show. */
function signsOf({phase, progress, snapshot}: Situation, holds: (own: Container) => boolean): (Signs & {rank: Rank})[] {
  if (phase !== 'Running') return []
  return progress.ranks.flatMap(({rank, log}) => {
    const tail = log.ended ? undefined : logAtHand(snapshot, log)
    const own = tail && containerNamed(rank.pod, rank.container)
    return tail && own && holds(own) ? {rank, ...signsIn(tail)} : []
  })
}

function resourcesOf({resources}: Container): string[] {
  return Object.entries({...resources?.requests, ...resources?.limits}).flatMap(([name, amount]) =>
    String(amount) === '0' ? [] : name,
  )
}

export function gpuUnused(situation: Situation): Diagnosis[] {
  const holdsGpu = (own: Container): boolean => resourcesOf(own).some((name) => acceleratorType(name)?.noun === 'GPU')
  const onCpu = signsOf(situation, holdsGpu).filter(({cpu}) => cpu)
  const [{rank, cpu} = {}] = onCpu
  if (!rank || !cpu) return []
  const what = `${rankNames(onCpu)} ${cpu.isSure ? 'went on' : 'may have gone on'} to train on the CPU`
  return [
    diagnosis('gpu-unused', {
      severity: cpu.isSure ? 'warning' : 'info',
      headline: `${what}, and not on the GPU`,
      message: `The pod holds a GPU, but by its log ${what}.`,
      excerpt: [oneLine(cpu.line)],
      hint: hintOf(`${cpu.sign.advice} To see whether the GPU is at work:`, situation.command('top')),
      ...placeOf(rank),
    }),
  ]
}

export function rdmaUnused(situation: Situation): Diagnosis[] {
  if (ranksAtOnce(situation.roles) < 2) return []
  const overTcp = signsOf(situation, expectsRdma).filter(({tcp}) => tcp)
  const [{rank, tcp} = {}] = overTcp
  if (!rank || !tcp) return []
  return [
    diagnosis('rdma-unused', {
      headline: `NCCL fell back from RDMA to TCP in ${rankNames(overTcp)}`,
      message: `${rank.name} has RDMA devices, but NCCL sends over TCP, which is many times slower.`,
      excerpt: [oneLine(tcp)],
      hint: "NCCL's lines with NET/IB or NET/OFI say why. Check that the image has libibverbs or the EFA plugin, and that NCCL_IB_HCA names the pod's devices.",
      ...placeOf(rank),
    }),
  ]
}

function expectsRdma(own: Container): boolean {
  const hasDevices =
    resourcesOf(own).some((name) => RDMA.test(name)) ||
    (own.volumeMounts ?? []).some(({mountPath}) => mountPath.startsWith('/dev/infiniband'))
  return hasDevices && !settingsOf(own).some((setting) => CHOOSES_TCP.test(setting))
}
