import {shellLine} from '../../base/shell'
import {FILES_VOLUME} from '../../draft/files/files-mount'
import {prefixesOf} from '../../kinds/command-prefix'
import type {JobKind} from '../../kinds/job-kind'
import {SETUP_PREFIX} from '../../kinds/setup-prefix'
import {unescaped} from '../../kube/api/expansion'
import {isRecord, valueAt} from '../../kube/api/fields'
import type {Container, KubeObject, PodSpec} from '../../kube/api/objects'

/** What a job's first training container runs, as its user would have typed it. */
export interface Work {
  /** It is absent where the image's own command runs with no arguments. */
  command?: string
  setup?: string
  image?: string
  memory?: string
  /** `checkpoints at /out`, for each volume that holds data or the shipped files. */
  volumes: string[]
  /** A value that comes from elsewhere is told in parentheses. */
  variables: [name: string, value: string][]
}

/** The job should be masked already. `fromPod` stands in for what the job leaves to its controller. */
export function workOf(job: KubeObject, kind: JobKind, fromPod?: {container?: Container; spec?: PodSpec}): Work {
  const [path] = kind.controls.trainers(job, kind)
  const written = path && valueAt(job, path)
  const own: Partial<Container> = isRecord(written) ? written : {}
  const spec = path?.at(-2) === 'containers' ? (valueAt(job, path.slice(0, -2)) as PodSpec) : undefined
  const container = spec ? own : {...fromPod?.container, ...own}
  const whole = listIn(container.command).map((word) => unescaped(String(word)))
  const prefixes = prefixesOf(whole)
  const command = whole.slice(prefixes.length)
  const args = listIn(container.args).map((word) => unescaped(String(word)))
  const line =
    command.length > 0 ? shellLine(...command, ...args) : args[0] && `(the image's entrypoint) ${shellLine(...args)}`
  // A job that hands its program to a cluster of its own has it beside the pods.
  const entrypoint = valueAt(job, ['spec', 'entrypoint'])
  return {
    command: typeof entrypoint === 'string' && spec ? entrypoint : line || undefined,
    setup: prefixes.includes(SETUP_PREFIX) ? prefixes[prefixes.indexOf(SETUP_PREFIX) + 1] : undefined,
    image: container.image,
    memory: container.resources?.limits?.memory,
    volumes: volumesOf(container, spec ?? fromPod?.spec),
    variables: variablesOf(container),
  }
}

/** A dump may hold anything. */
function listIn<T>(list: T[] | undefined): T[] {
  return Array.isArray(list) ? list.filter((each) => each !== null) : []
}

function volumesOf({volumeMounts}: Partial<Container>, spec: PodSpec | undefined): string[] {
  return listIn(volumeMounts).flatMap(({name, mountPath}) => {
    const volume = listIn(spec?.volumes).find((each) => each.name === name)
    if (name === FILES_VOLUME) return `files at ${mountPath}`
    const holdsData =
      volume && !['emptyDir', 'secret', 'configMap', 'projected', 'downwardAPI'].some((key) => key in volume)
    return holdsData ? `${volume.persistentVolumeClaim?.claimName ?? name} at ${mountPath}` : []
  })
}

function variablesOf({env, envFrom}: Partial<Container>): Work['variables'] {
  const named = listIn(env).map(({name, value = '', valueFrom}): [string, string] => {
    if (!valueFrom) return [name, unescaped(String(value))]
    const {secretKeyRef: secret, configMapKeyRef: config, fieldRef} = valueFrom
    const source = (secret && `Secret ${secret.name}`) ?? (config && `ConfigMap ${config.name}`) ?? fieldRef?.fieldPath
    return [name, `(from ${source ?? 'the pod'})`]
  })
  const whole = listIn(envFrom).map(({prefix = '', secretRef, configMapRef}): [string, string] => [
    `${prefix}*`,
    `(from ${secretRef ? `Secret ${secretRef.name}` : `ConfigMap ${configMapRef?.name}`})`,
  ])
  return [...named, ...whole]
}
