import {MADE_BY} from '../draft/ownership'
import type {KubeObject, Metadata, PodSpec} from '../kube/api/objects'
import {ordersName, programName, recordName, runsName, SUPERVISED_BY, SUPERVISION, type SupervisionPart} from './names'
import {type JobRecord, RECORD_KEY, recordText} from './record'
import type {Rule} from './rights'

/** Where the supervisor's pod has its program, its orders and the claim of `--artifacts`. */
const MEANS_PATH = '/trainctl'
export const ORDERS_FILE = `${MEANS_PATH}/orders`
export const ARTIFACTS_PATH = '/artifacts'

/** The supervisor sets this annotation of its Job once it has found that it can do its work. */
export const READY = 'trainctl.dev/ready'

/** The user `node` of the official images. */
const NODE_USER = 1000

const START = [
  "const fs = require('fs'), file = '/tmp/trainctl.cjs'",
  `fs.writeFileSync(file, require('zlib').brotliDecompressSync(fs.readFileSync('${MEANS_PATH}/program')))`,
  'require(file)',
].join('; ')

/** A pod on a node that has stopped answering is replaced after this long, and not after the usual five minutes. */
const LOST_NODE_SECONDS = 60
const LOST_NODE = ['node.kubernetes.io/not-ready', 'node.kubernetes.io/unreachable']

const NO_SIDECAR = {
  labels: {'sidecar.istio.io/inject': 'false'},
  annotations: {'sidecar.istio.io/inject': 'false', 'linkerd.io/inject': 'disabled'},
}

export interface Place {
  namespace: string
  /** The name of the supervisor's Job. */
  name: string
}

export interface SupervisorSpec extends Place {
  image: string
  account: string
  /** The job's pod specs. The supervisor may go where they may, and pulls as they do. */
  like: PodSpec[]
  pods: number
  claim?: string
  /** The cluster gives each pod a user of its own choice, and refuses any other. */
  isUserAssigned: boolean
  /** A supervisor that is given no job within this time goes, with all that was made for it. */
  setUpSeconds: number
}

function metadataOf({namespace}: Pick<Place, 'namespace'>, name: string, part: SupervisionPart): Metadata {
  return {namespace, name, labels: {[MADE_BY]: 'trainctl', [SUPERVISION]: part}}
}

export function supervisorJob(spec: SupervisorSpec): KubeObject {
  const metadata = metadataOf(spec, spec.name, 'supervisor')
  return {
    apiVersion: 'batch/v1',
    kind: 'Job',
    metadata,
    spec: {
      backoffLimit: 1_000_000,
      activeDeadlineSeconds: spec.setUpSeconds,
      ttlSecondsAfterFinished: 0,
      template: {metadata: {...NO_SIDECAR, labels: {...metadata.labels, ...NO_SIDECAR.labels}}, spec: podOf(spec)},
    },
  }
}

function podOf({name, image, account, like, pods, claim, isUserAssigned}: SupervisorSpec): object {
  const distinct = <T>(items: T[]): T[] => [...new Map(items.map((each) => [JSON.stringify(each), each])).values()]
  const tolerations = distinct(like.flatMap((each) => each.tolerations ?? []))
  // A claim is written as the job writes it, and another fsGroup would change the owner of all its files.
  const {runAsUser, runAsGroup, fsGroup, fsGroupChangePolicy} = (claim && like[0]?.securityContext) || {}
  const user = {runAsUser: runAsUser || (isUserAssigned ? undefined : NODE_USER), runAsGroup}
  const amounts = {cpu: '250m', memory: `${256 * Math.ceil(Math.max(1, pods) / 250)}Mi`}
  return {
    restartPolicy: 'OnFailure',
    serviceAccountName: account,
    automountServiceAccountToken: true,
    enableServiceLinks: false,
    terminationGracePeriodSeconds: 10,
    nodeSelector: {'kubernetes.io/os': 'linux'},
    tolerations: [
      ...tolerations.filter(({key}) => key && !LOST_NODE.includes(key)),
      ...LOST_NODE.map((key) => ({key, operator: 'Exists', effect: 'NoExecute', tolerationSeconds: LOST_NODE_SECONDS})),
    ],
    imagePullSecrets: distinct(like.flatMap((each) => each.imagePullSecrets ?? [])),
    securityContext: {
      ...user,
      fsGroup,
      fsGroupChangePolicy,
      runAsNonRoot: true,
      seccompProfile: {type: 'RuntimeDefault'},
    },
    containers: [
      {
        name: 'supervisor',
        image,
        // A young generation of the usual size would take a third of the memory, for a process that mostly sleeps.
        // Each of V8's threads would keep memory of its own, and a quarter of a core leaves them nothing to gain.
        command: ['node', '--max-semi-space-size=1', '--optimize-for-size', '--single-threaded', '-e', START],
        terminationMessagePolicy: 'FallbackToLogsOnError',
        resources: {requests: amounts, limits: amounts},
        securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: ['ALL']}},
        volumeMounts: [
          {name: 'means', mountPath: MEANS_PATH, readOnly: true},
          {name: 'scratch', mountPath: '/tmp'},
          ...(claim ? [{name: 'artifacts', mountPath: ARTIFACTS_PATH}] : []),
        ],
      },
    ],
    volumes: [
      {
        name: 'means',
        projected: {sources: [ordersName(name), programName(name)].map((each) => ({secret: {name: each}}))},
      },
      {name: 'scratch', emptyDir: {}},
      ...(claim ? [{name: 'artifacts', persistentVolumeClaim: {claimName: claim}}] : []),
    ],
  }
}

function secret(place: Place, name: string, key: string, content: Buffer): KubeObject {
  const object = {apiVersion: 'v1', kind: 'Secret', metadata: metadataOf(place, name, 'means')}
  return Object.assign(object, {immutable: true, data: {[key]: content.toString('base64')}})
}

/** The orders hold the manifest and the URL of `--notify`, so they are a Secret. */
export function ordersSecret(place: Place, packed: Buffer): KubeObject {
  return secret(place, ordersName(place.name), 'orders', packed)
}

export function programSecret(place: Place, packed: Buffer): KubeObject {
  return secret(place, programName(place.name), 'program', packed)
}

export function runsHolder(place: Place, ofJob: number): KubeObject {
  return {apiVersion: 'v1', kind: 'ConfigMap', metadata: metadataOf(place, runsName(place.name, ofJob), 'runs')}
}

export function recordHolder(record: JobRecord): KubeObject {
  const {namespace = '', name} = record.job.metadata
  const object = {apiVersion: 'v1', kind: 'ConfigMap', metadata: metadataOf({namespace}, recordName(name), 'record')}
  if (record.supervisor) object.metadata.labels = {...object.metadata.labels, [SUPERVISED_BY]: record.supervisor}
  return Object.assign(object, {data: {[RECORD_KEY]: recordText(record)}})
}

/** An account, its Role and their binding, all of one name. */
export function accountObjects(metadata: Metadata, rules: Rule[]): [KubeObject, KubeObject, KubeObject] {
  const {name, namespace} = metadata
  const group = 'rbac.authorization.k8s.io'
  const binding = {
    roleRef: {apiGroup: group, kind: 'Role', name},
    subjects: [{kind: 'ServiceAccount', name, namespace}],
  }
  return [
    {apiVersion: 'v1', kind: 'ServiceAccount', metadata},
    Object.assign({apiVersion: `${group}/v1`, kind: 'Role', metadata}, {rules}),
    Object.assign({apiVersion: `${group}/v1`, kind: 'RoleBinding', metadata}, binding),
  ]
}

export function ownAccount(place: Place, rules: Rule[]): [KubeObject, KubeObject, KubeObject] {
  return accountObjects(metadataOf(place, place.name, 'means'), rules)
}
