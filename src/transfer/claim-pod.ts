import {uniqueBy} from '../collections/groups'
import type {KubeObject} from '../kubernetes/objects'
import {generatedName} from '../submission/identity'
import {MADE_BY} from '../submission/ownership'
import type {Absent, Mounted} from './lasting-mounts'

/** On the Job that `cp` makes, with the name of the job whose volume it mounts. */
const COPIES_FOR = 'trainctl.dev/copies-for'
const IDLE = "trap 'exit 0' TERM; while :; do sleep 60 & wait; done"

export interface ClaimPodOptions {
  image?: string
  readOnly: boolean
  /** The cluster removes the pod and its Job after this long, unless the Job is given more time. */
  seconds: number
}

/** An idle pod with those volumes. It takes after the container, to have the same rights and an image that is there. */
export function claimPodJob(
  {metadata}: KubeObject,
  {spec, container}: Absent,
  mounted: Mounted[],
  {image = container.image, readOnly, seconds}: ClaimPodOptions,
): KubeObject {
  const {serviceAccountName, imagePullSecrets, securityContext, tolerations, nodeName, nodeSelector} = spec
  const sameNode = {matchFields: [{key: 'metadata.name', operator: 'In', values: [nodeName]}]}
  const nodeAffinity = mounted.some(({volume}) => volume.hostPath)
    ? {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [sameNode]}}
    : {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 100, preference: sameNode}]}
  const architecture = nodeSelector?.['kubernetes.io/arch']
  const pod = {
    restartPolicy: 'Never',
    terminationGracePeriodSeconds: 1,
    automountServiceAccountToken: false,
    serviceAccountName,
    imagePullSecrets,
    securityContext,
    tolerations,
    nodeSelector: architecture && {'kubernetes.io/arch': architecture},
    affinity: nodeName && {nodeAffinity},
    volumes: uniqueBy(
      mounted.map(({volume}) => volume),
      ({name}) => name,
    ),
    containers: [
      {
        name: 'copy',
        image,
        imagePullPolicy: container.imagePullPolicy === 'Never' ? 'Never' : 'IfNotPresent',
        command: ['sh', '-c', IDLE],
        securityContext: container.securityContext,
        // A quota may demand all four.
        resources: {requests: {cpu: '10m', memory: '64Mi'}, limits: {cpu: '1', memory: '512Mi'}},
        volumeMounts: mounted.map(({mount}) => ({...mount, readOnly: readOnly || mount.readOnly})),
      },
    ],
  }
  const stem = metadata.name.slice(0, 40).replaceAll('.', '-')
  const labels = {[MADE_BY]: 'trainctl', 'sidecar.istio.io/inject': 'false'}
  return {
    apiVersion: 'batch/v1',
    kind: 'Job',
    metadata: {
      name: generatedName(`${stem}-cp-`),
      namespace: metadata.namespace,
      labels,
      annotations: {[COPIES_FOR]: metadata.name},
    },
    spec: {
      backoffLimit: 0,
      activeDeadlineSeconds: seconds,
      ttlSecondsAfterFinished: 0,
      template: {metadata: {labels}, spec: pod},
    },
  }
}
