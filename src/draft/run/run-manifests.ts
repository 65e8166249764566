import {uniqueBy} from '../../base/groups'
import {quoted} from '../../base/phrases'
import {usageError} from '../../contract/command-error'
import {HOST} from '../../kinds/checks/names'
import {withEntrypoint} from '../../kinds/entrypoint-prefix'
import type {Kinds} from '../../kinds/kinds'
import type {RunKind, RunTemplate} from '../../kinds/run-template'
import {withSetup} from '../../kinds/setup-prefix'
import {DEFAULT_ACCELERATOR, EFA, tolerationFor} from '../../kube/api/accelerators'
import {literal} from '../../kube/api/expansion'
import type {FieldPath, KubeObject, PodSpec} from '../../kube/api/objects'
import {HOST_LABEL} from '../../kube/api/placement'
import {formatFieldPath} from '../../manifest/field-path'
import type {Manifest} from '../../manifest/manifest'
import {WORKS_IN_FILES} from '../files/files-mount'
import {annotated, generatedName} from '../identity'
import {markedAsOwned} from '../ownership'
import {type Fabric, fabricNamed} from './fabric'
import type {Placement} from './gpu-type'
import {type RunSettings, sizeOf, VOLUME} from './settings'

/**
 * A runtime logs a line only when it ends, and tqdm ends none. Placed one row down, its bar starts each drawing on a new
 * line, so it is also told to draw less often than ten times a second. `set_postfix` draws at each call regardless.
 */
const LIVE_OUTPUT = [
  {name: 'PYTHONUNBUFFERED', value: '1'},
  {name: 'TQDM_POSITION', value: '-1'},
  {name: 'TQDM_MININTERVAL', value: '5'},
]

/** An autoscaler packs its nodes by evicting pods, and one evicted rank fails the job. */
const NO_EVICTION = {'karpenter.sh/do-not-disrupt': 'true', 'cluster-autoscaler.kubernetes.io/safe-to-evict': 'false'}

/** libfabric takes huge pages by default, and a pod that has asked for none can die of that. */
const FOR_EFA = [{name: 'FI_EFA_USE_HUGE_PAGE', value: '0'}]

const CLAIM_LABEL = 'trainctl.dev/claim'

/** This leaves room for a suffix, and for what each kind adds to make a host name. */
const LONGEST_STEM = 30

// biome-ignore format: one row per flag
const FLAGS_BY_FIELD: [RegExp, string][] = [
  [/^metadata\.name$/, '--name'], [/\.image$/, '--image'], [/\.claimName$|volumeMounts/, '--volume'],
  [/secretRef|secretKeyRef/, '--secret'], [/serviceAccountName$/, '--service-account'],
  [/nodeSelector|affinity/, '--gpu-type'], [/\.cpu$/, '--cpu'], [/\.memory$/, '--memory'], [/limits\[/, '--gpus'],
]

/** What several pods need to work as one job on a cluster. */
export interface Together {
  isGang?: boolean
  /** The claim that keeps all the pods to one node. */
  oneNodeFor?: string
  fabric?: Fabric
}

/** What only the cluster can say. */
export interface LookedUp extends Together {
  placement?: Placement
  /** The keys of each Secret, for a kind that must name them. */
  secretKeys?: Map<string, string[]>
}

export interface RunRequest {
  name?: string
  command: string[]
  settings: RunSettings
}

export function runKindOf(kinds: Kinds, {kind = 'job'}: RunSettings): RunKind {
  return kinds.named(kind)?.run as RunKind
}

/** An ordinary manifest for a command. An error in it points to the flag behind the field. */
export function runManifests(kinds: Kinds, request: RunRequest, lookedUp: LookedUp): Manifest[] {
  const objects = runKindOf(kinds, request.settings).objects(templateOf(request, lookedUp))
  const locate = (path: FieldPath = []): {field?: string} => {
    const field = formatFieldPath(path)
    return field ? {field: FLAGS_BY_FIELD.find(([pattern]) => pattern.test(field))?.[1] ?? field} : {}
  }
  const asJob = (job: KubeObject): KubeObject =>
    request.settings.files === undefined ? job : annotated(job, {[WORKS_IN_FILES]: 'true'})
  return objects.map((each, place) => ({
    // The round trip through JSON drops the fields that are undefined.
    object: JSON.parse(JSON.stringify(place === objects.length - 1 ? asJob(each) : markedAsOwned(each))),
    locate,
  }))
}

/** One pod of the job, as far as that decides where it can run. */
export function runPod(request: RunRequest, lookedUp: LookedUp): PodSpec {
  const {pod, container} = templateOf(request, lookedUp)
  return {...pod, containers: [{name: 'train', ...container}]}
}

export function claimsOf({volume = []}: RunSettings): string[] {
  return [...new Set(mountsOf(volume).map(({claim}) => claim))]
}

function templateOf({name, command, settings}: RunRequest, lookedUp: LookedUp): RunTemplate {
  const {image, cpu, memory, rdma = 'none', accelerator = DEFAULT_ACCELERATOR} = settings
  const {placement, secretKeys, isGang, oneNodeFor, fabric = fabricNamed(rdma)} = lookedUp
  if (name !== undefined && !HOST.pattern.test(name))
    throw usageError(
      `--name cannot be ${quoted(name)}: it becomes part of host names.`,
      'Start with a letter, and use lower-case letters, digits and "-".',
    )
  const {nodes, gpus} = sizeOf(settings)
  const secrets = [...new Set(settings.secret)]
  const mounts = mountsOf(settings.volume ?? [])
  const claims = claimsOf(settings)
  const shared = mounts.some(({mountPath}) => mountPath === '/dev/shm') ? [] : ['shm']
  const keys = [...(secretKeys ?? [])].flatMap(([secret, names]) =>
    names.map((key) => ({name: key, valueFrom: {secretKeyRef: {name: secret, key}}})),
  )
  const devices = gpus > 0 ? {[accelerator]: String(gpus)} : {}
  const cards = Object.fromEntries(Object.entries(fabric?.devices ?? {}).map(([key, amount]) => [key, String(amount)]))
  const amounts = {...(memory && {memory}), ...devices, ...cards}
  // A label's value is shorter than a claim's name may be.
  const labels = oneNodeFor ? {[CLAIM_LABEL]: oneNodeFor.slice(0, 63).replace(/[-.]+$/, '')} : undefined
  const hasAmounts = Object.keys(amounts).length > 0
  return {
    name: name ?? generatedName(`${stemOf(command)}-`),
    nodes,
    processesPerNode: Math.max(1, gpus),
    isGang,
    metadata: {labels, annotations: NO_EVICTION},
    pod: {
      serviceAccountName: settings['service-account'],
      ...placement,
      ...(labels && {affinity: {...placement?.affinity, ...onOneNodeWith(labels)}}),
      tolerations: gpus > 0 ? [tolerationFor(accelerator)] : undefined,
      volumes: [
        ...shared.map((each) => ({name: each, emptyDir: {medium: 'Memory'}})),
        ...claims.map((claimName, place) => ({name: `claim-${place}`, persistentVolumeClaim: {claimName}})),
      ],
    },
    container: {
      image,
      command: containerCommand(command, settings),
      env: uniqueBy([...LIVE_OUTPUT, ...(EFA in cards ? FOR_EFA : []), ...keys], (each) => each.name),
      envFrom: secrets.length > 0 && !secretKeys ? secrets.map((each) => ({secretRef: {name: each}})) : undefined,
      securityContext: fabric?.pinsMemory ? {capabilities: {add: ['IPC_LOCK']}} : undefined,
      // A limit on CPU would only throttle the data loaders.
      resources:
        cpu || hasAmounts
          ? {requests: {...(cpu && {cpu}), ...amounts}, limits: hasAmounts ? amounts : undefined}
          : undefined,
      volumeMounts: [
        ...shared.map((each) => ({name: each, mountPath: '/dev/shm'})),
        ...mounts.map(({claim, ...mount}) => ({name: `claim-${claims.indexOf(claim)}`, ...mount})),
      ],
    },
  }
}

function onOneNodeWith(matchLabels: Record<string, string>): PodSpec['affinity'] {
  const term = {labelSelector: {matchLabels}, topologyKey: HOST_LABEL}
  return {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [term]}}
}

/** The set-up comes after the entrypoint, so that it installs into the environment which that activates. */
function containerCommand(typed: string[], {setup, entrypoint}: RunSettings): string[] {
  const command = typed.map(literal)
  return withEntrypoint(setup === undefined ? command : withSetup(command, setup), entrypoint)
}

function mountsOf(volumes: string[]): ReturnType<typeof mountOf>[] {
  return uniqueBy(volumes.map(mountOf), ({mountPath}) => mountPath)
}

function mountOf(text: string): {claim: string; mountPath: string; readOnly?: true} {
  const [, claim = '', path = '', mode] = VOLUME.exec(text) ?? []
  return {claim, mountPath: path.replace(/(?<=.)\/$/, ''), readOnly: mode === 'ro' || undefined}
}

/** The script's name, or the module's, or else the program's. */
export function stemOf(command: string[]): string {
  const [, script] = /([\w.-]{1,200})\.(?:py|sh)(?![\w.-])/.exec(command.join(' ').slice(0, 4000)) ?? []
  const module = command.includes('-m') ? command[command.indexOf('-m') + 1] : undefined
  const stem = (script ?? module ?? command[0]?.split('/').at(-1) ?? '').toLowerCase().replace(/[^a-z0-9]+/g, '-')
  return (
    stem
      .replace(/^[^a-z]+/, '')
      .slice(0, LONGEST_STEM)
      .replace(/-$/, '') || 'run'
  )
}
