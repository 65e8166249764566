import {parseDuration} from '../../base/duration'
import {choose} from '../../base/suggestions'
import {SUBDOMAIN} from '../../kinds/checks/names'
import type {Kinds} from '../../kinds/kinds'
import {isNamespaceName} from '../../kube/api/metadata'
import {isQuantity, parseQuantity} from '../../kube/api/quantity'

/** What `run` takes both as a flag and from `.trainctl.yaml`, under one name. */
export const SINGLE_SETTINGS = [
  'image',
  'entrypoint',
  'setup',
  'kind',
  'nodes',
  'gpus',
  'gpu-type',
  'accelerator',
  'rdma',
  'cpu',
  'memory',
  'queue',
  'service-account',
  'files',
  'files-path',
  'namespace',
  'time',
  'supervise',
  'supervisor-image',
  'supervisor-account',
] as const
export const LIST_SETTINGS = ['env', 'secret', 'volume', 'label', 'set', 'avoid-node'] as const

export type Setting = (typeof SINGLE_SETTINGS)[number] | (typeof LIST_SETTINGS)[number]
export type RunSettings = Partial<
  Record<(typeof SINGLE_SETTINGS)[number], string> & Record<(typeof LIST_SETTINGS)[number], string[]>
>

export const VOLUME = /^([a-z0-9](?:[-a-z0-9.]*[a-z0-9])?):(\/[^:]+)(?::(ro|rw))?$/

/** These flags also change the size of any other job. */
export const SIZE_RULES: Record<'nodes' | 'gpus' | 'cpu' | 'memory', (value: string) => string | false> = {
  nodes: (value) => !/^[1-9]\d{0,4}$/.test(value) && 'Write a whole number from 1 to 99999.',
  gpus: (value) => !/^\d{1,4}$/.test(value) && 'Write a whole number, for each node. The model goes in --gpu-type.',
  cpu: (value) => !isAtLeast(value, 0.001) && 'Write a number of cores, such as 8 or 500m.',
  memory: (value) => !isAtLeast(value, 2 ** 20) && 'Write an amount with its unit, such as 512Mi or 64Gi.',
}

/** Each rule returns what to write instead, for a value that will not do. */
const RULES: Partial<Record<Setting, (value: string, kinds: Kinds) => string | false>> = {
  ...SIZE_RULES,
  entrypoint: (value) => !/^(none$|\/)/.test(value) && 'Write the full path of a script in the image, or none.',
  rdma: (value) =>
    !/^(none|[a-z0-9.-]+\/[\w.-]+=[1-9]\d{0,3})$/.test(value) && 'Write RESOURCE=N, as in rdma/ib=1, or none.',
  kind: (value, {runIds}) => !runIds.includes(value) && choose(value, runIds),
  accelerator: (value) => !/^[a-z0-9.-]+\/[\w.-]+$/.test(value) && 'Write a resource name, such as amd.com/gpu.',
  secret: (value) =>
    !SUBDOMAIN.pattern.test(value) && 'Give the name of a Secret in the cluster. Each of its keys becomes a variable.',
  volume: (value) => !VOLUME.test(value) && 'Write CLAIM:PATH, as in data:/data, or data:/data:ro.',
  namespace: (value) => !isNamespaceName(value) && 'A name has lower-case letters, digits and "-".',
  time: (value) => !parseDuration(value) && 'Write a duration such as 90m, 8h or 3d.',
  supervise: (value) => !/^(true|false)$/.test(value) && 'Write true or false.',
  'supervisor-account': (value) => !SUBDOMAIN.pattern.test(value) && 'Give the name of a service account.',
  env: (value) => !/^[^=]+=/.test(value) && 'Write NAME=VALUE.',
  label: (value) => !/^[^=]+=/.test(value) && 'Write KEY=VALUE.',
}

function isAtLeast(value: string, least: number): boolean {
  return isQuantity(value) && (parseQuantity(value) ?? 0) >= least
}

/** A value that may be a credential is not to be repeated. */
export function problemWith(
  kinds: Kinds,
  setting: Setting,
  value: string,
): {hint: string; mayBeShown: boolean} | undefined {
  const hint = value === '' ? 'Give it a value, or leave it out.' : RULES[setting]?.(value, kinds)
  return hint ? {hint, mayBeShown: setting !== 'env' && setting !== 'secret'} : undefined
}

/** How many pods the job has, and how many GPUs each. */
export function sizeOf({nodes = '1', gpus, 'gpu-type': type, accelerator}: RunSettings): {nodes: number; gpus: number} {
  return {nodes: Number(nodes), gpus: Number(gpus ?? ((type ?? accelerator) ? 1 : 0))}
}

/** Later layers win. Lists are joined, and their readers let the last item of a name win. */
export function merged(...layers: RunSettings[]): RunSettings {
  const singles = SINGLE_SETTINGS.map((key) => [key, layers.findLast((each) => each[key] !== undefined)?.[key]])
  const lists = LIST_SETTINGS.map((key) => [key, layers.flatMap((each) => each[key] ?? [])])
  return Object.fromEntries([...singles, ...lists])
}
