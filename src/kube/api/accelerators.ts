import {count, listOf} from '../../base/phrases'
import {sumOf} from '../../base/sums'
import type {Amounts} from './amounts'
import type {Container, PodSpec} from './objects'

interface AcceleratorType {
  resource: RegExp
  noun: string
  /** It counts toward `gpus`. */
  isGpu?: true
}

export const DEFAULT_ACCELERATOR = 'nvidia.com/gpu'
/** AWS's network cards, which a node has in step with its GPUs. */
export const EFA = 'vpc.amazonaws.com/efa'

/** Clusters keep other pods off their GPU nodes with a taint that is named after the resource. */
export function tolerationFor(accelerator: string): NonNullable<PodSpec['tolerations']>[number] {
  return {key: accelerator, operator: 'Exists', effect: 'NoSchedule'}
}

/** A pod's claims under Dynamic Resource Allocation go by this name. How many devices one holds is not in the pod. */
const CLAIMS = 'resource.k8s.io/claims'

/** The first match wins. A vendor's other resources, such as its network cards and memory shares, match nothing. */
// biome-ignore format: one row per type
const ACCELERATORS: AcceleratorType[] = [
  {resource: /\/(gpu|mig-.+|i915|xe)$/, noun: 'GPU', isGpu: true},
  {resource: /^nvidia\.com\/(gpu[.-](?!mem|core).+|(?!gpu|rdma|roce|ib|mlnx|sriov|hostdev|nic)[a-z_-]*\d{1,4}[\w.-]*|(tesla|rtx|geforce|quadro|titan).*)$/i, noun: 'GPU'},
  {resource: /^amd\.com\/(mi\d.*|[a-z]px_nps\d)$|^volcano\.sh\/vgpu-number$/i, noun: 'GPU'},
  {resource: /^(google\.com\/tpu|cloud-tpus\.google\.com\/.+)$/, noun: 'TPU chip'},
  {resource: /^habana\.ai\/gaudi\d*$|^intel\.com\/gaudi$/, noun: 'Gaudi card'},
  {resource: /^aws\.amazon\.com\/neuroncore$/, noun: 'Neuron core'},
  {resource: /^aws\.amazon\.com\/neuron(device)?$/, noun: 'Neuron device'},
  {resource: /^huawei\.com\/(ascend(?!.*-(memory|core)$).*|npu)$/i, noun: 'Ascend NPU'},
  {resource: /^resource\.k8s\.io\/claims$/, noun: 'device claim'},
]

export function acceleratorType(resource: string): AcceleratorType | undefined {
  return resource.includes('/') ? ACCELERATORS.find((type) => type.resource.test(resource)) : undefined
}

export function gpusIn(amounts: Amounts): number {
  return sumOf(Object.entries(amounts), ([name, amount]) => (acceleratorType(name)?.isGpu ? amount : 0))
}

/** Gives the accelerators among a pod's requests, and the device claims that a container of its spec uses. */
export function acceleratorsIn(requests: Amounts, spec?: PodSpec): Amounts {
  const held = Object.entries(requests).filter(([name, amount]) => amount > 0 && acceleratorType(name))
  const containers = Array.isArray(spec?.containers) ? spec.containers : []
  const claims = new Set(containers.flatMap(deviceClaimsOf)).size
  return Object.fromEntries(claims > 0 ? [...held, [CLAIMS, claims]] : held)
}

/** Takes a container of any shape. */
export function holdsAccelerator(container: Partial<Container> | null): boolean {
  const {limits, requests} = container?.resources ?? {}
  const named = Object.entries({...requests, ...limits}).filter(([, amount]) => String(amount) !== '0')
  return named.some(([name]) => acceleratorType(name)) || deviceClaimsOf(container).length > 0
}

function deviceClaimsOf(container: Partial<Container> | null): string[] {
  const claims = container?.resources?.claims
  const names = Array.isArray(claims) ? claims.map((claim) => String(claim?.name)) : []
  return names.filter(mayNameAccelerator)
}

/** Network cards and NVLink domains have claims and classes too, and only their names tell them apart. */
export function mayNameAccelerator(name: string): boolean {
  return !/rdma|\bnics?\b|net|imex|compute-?domain|channel/i.test(name)
}

/** `16 GPUs and 8 TPU chips`. */
export function nameAccelerators(amounts: Amounts): string {
  const byNoun = new Map<string, number>()
  for (const [name, amount] of Object.entries(amounts)) {
    const noun = acceleratorType(name)?.noun ?? name
    byNoun.set(noun, (byNoun.get(noun) ?? 0) + amount)
  }
  return listOf([...byNoun].map(([noun, amount]) => count(amount, noun)))
}
