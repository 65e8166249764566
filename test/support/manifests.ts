import {stringify} from 'yaml'
import {cluster, type Json} from './test-cluster'

export const RELEASE_FILE = `"\${TMPDIR:-/tmp}/release"`

/**
 * A script that runs until `sandbox.release()` gives it an exit code, or until SIGTERM, after which it takes
 * `stopSeconds` to end. With it a test decides the order of events instead of guessing at times.
 */
export function held({stopSeconds = 0} = {}) {
  return [
    `trap 'sleep ${stopSeconds}; exit 143' TERM`,
    `until [ -s ${RELEASE_FILE} ]; do sleep 0.3 & wait; done`,
    `read -r code < ${RELEASE_FILE}; exit "$code"`,
  ].join('\n')
}

/** For a job's `pod`: no node matches it, so the job stays Pending and costs nothing. */
export const UNSCHEDULABLE = {nodeSelector: {'trainctl-test/pool': 'none'}}

export interface JobOptions {
  name?: string
  /** Run by `sh -c`. */
  script?: string
  /** Makes it an Indexed job with that many pods at once. */
  ranks?: number
  labels?: Record<string, string>
  /** These four are spread over the defaults at their level. */
  metadata?: Json
  spec?: Json
  pod?: Json
  container?: Json
}

/** A batch/v1 Job named `train` that succeeds at once and never retries, unless told otherwise. */
export function job({
  name = 'train',
  script = 'true',
  ranks,
  labels,
  metadata,
  spec,
  pod,
  container,
}: JobOptions = {}): Json {
  return {
    apiVersion: 'batch/v1',
    kind: 'Job',
    metadata: {name, labels, ...metadata},
    spec: {
      backoffLimit: 0,
      ...(ranks && {completionMode: 'Indexed', completions: ranks, parallelism: ranks}),
      ...spec,
      template: {
        spec: {
          restartPolicy: 'Never',
          containers: [shell('main', script, container)],
          ...pod,
        },
      },
    },
  }
}

/** A container that runs a script. */
export function shell(name: string, script: string, more: Json = {}): Json {
  return {name, image: cluster.image, command: ['sh', '-c', script], ...more}
}

export function configMap(name: string, data: Record<string, string> = {}): Json {
  return {apiVersion: 'v1', kind: 'ConfigMap', metadata: {name}, data}
}

export function secret(name: string, stringData: Record<string, string> = {}): Json {
  return {apiVersion: 'v1', kind: 'Secret', metadata: {name}, stringData}
}

/** One YAML document for each object. */
export function toYaml(...objects: Json[]) {
  return objects.map((object) => stringify(object, {compat: 'yaml-1.1', aliasDuplicateObjects: false})).join('---\n')
}
