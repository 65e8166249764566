import {groupsOf} from '../../base/groups'
import {usageError} from '../../contract/command-error'
import {withoutPrefix, withPrefix} from '../../kinds/command-prefix'
import type {JobKind} from '../../kinds/job-kind'
import {dropKeys, listAt, mapAt, putNamed, valueAt} from '../../kube/api/fields'
import type {Container, KubeObject, PodSpec, Volume} from '../../kube/api/objects'
import type {JobDraft} from '../draft'

export const FILES_VOLUME = 'trainctl-files'
export const ARCHIVE_VOLUME = 'trainctl-archive'
/** This marks a job whose files are its writable working folder. */
export const WORKS_IN_FILES = 'trainctl.dev/works-in-files'

const ARCHIVE_PATH = '/trainctl-archive'
const UNPACKER = 'trainctl-unpack'
const UNPACK = `cat ${ARCHIVE_PATH}/* | tar -xzof - -C "$1"`

/** How a job has its files mounted. */
export interface FilesMount {
  /** The volume that holds the Secrets. */
  volume: Volume
  mountPath: string
}

export function worksInFiles(job: KubeObject): boolean {
  return valueAt(job, ['metadata', 'annotations', WORKS_IN_FILES]) === 'true'
}

function hasSecrets({secret, projected}: Volume): boolean {
  return Boolean(secret?.secretName) || (projected?.sources ?? []).some((each) => each?.secret?.name != null)
}

export function filesMountOf(job: KubeObject, kind: JobKind): FilesMount | undefined {
  const copy = structuredClone(job)
  for (const {podSpec, container} of kind.controls.mountPoints(copy, kind)) {
    const spec = valueAt(copy, podSpec) as PodSpec | undefined
    const volume = named(spec?.volumes, ARCHIVE_VOLUME) ?? named(spec?.volumes, FILES_VOLUME)
    const mountPath = volume && named(spec?.containers?.[container]?.volumeMounts, FILES_VOLUME)?.mountPath
    if (volume && mountPath && hasSecrets(volume)) return {volume, mountPath}
  }
  return undefined
}

/** The job with these files in every training container, in place of any that it had. */
export function mounted({object, kind, runtime}: JobDraft, {volume, mountPath}: FilesMount): KubeObject {
  const job = structuredClone(object)
  const points = kind.controls
    .mountPoints(job, kind, runtime)
    .filter(({podSpec, container}) => valueAt(job, [...podSpec, 'containers', container]))
  const subject = `${kind.id}/${job.metadata.name}`
  if (points.length === 0)
    throw usageError(`${subject} has no container of its own to mount the files in.`, 'Leave out --files.')
  const isArchive = volume.name === ARCHIVE_VOLUME
  const isWorkingFolder = worksInFiles(job)
  for (const point of points) {
    // Where no init container can be added, the training container unpacks the files before its command.
    const unpacksItself = isArchive && point.soleCommand !== undefined
    const spec = mapAt(job, point.podSpec)
    const container = mapAt(spec, ['containers', point.container])
    putNamed(listAt(spec, 'volumes'), isArchive ? {name: FILES_VOLUME, emptyDir: {}} : structuredClone(volume))
    const isWritable = isArchive && (isWorkingFolder || unpacksItself)
    putNamed(listAt(container, 'volumeMounts'), {name: FILES_VOLUME, mountPath, ...(!isWritable && {readOnly: true})})
    if (isWorkingFolder && !point.soleCommand) container.workingDir = mountPath
    if (isArchive) putNamed(listAt(spec, 'volumes'), structuredClone(volume))
    if (unpacksItself) putNamed(listAt(container, 'volumeMounts'), archiveMount())
    else if (isArchive) addUnpacker(spec, container as Partial<Container>, mountPath)
    else dropArchive(spec, container)
  }
  const script = `${UNPACK} ${isWorkingFolder ? '&& cd "$1" ' : ''}&& shift && exec "$@"`
  const soleCommands = points.flatMap(({soleCommand}) => soleCommand ?? [])
  for (const [{path, words}, ofAnotherRole] of groupsOf(soleCommands, (each) => each.path.join())) {
    const parent = mapAt(job, path)
    const command = withoutPrefix(words, UNPACKER)
    if (isArchive && (command.length === 0 || ofAnotherRole))
      throw usageError(
        `These files travel as an archive, which ${subject} can unpack only where all its pods run one command that is written out.`,
        'Give the job a command, or ship no more than 1 MiB in 1000 files.',
      )
    if (isArchive) parent.command = withPrefix(command, UNPACKER, script, mountPath)
    else if (parent.command) parent.command = command
  }
  return job
}

/** The unpacker copies the training container, so it pulls no other image, and passes the same policies and quotas. */
function addUnpacker(spec: Record<string, unknown>, trainer: Partial<Container>, mountPath: string): void {
  const {image, imagePullPolicy, securityContext, resources} = structuredClone(trainer)
  const withoutDevices = Object.entries({requests: resources?.requests, limits: resources?.limits}).flatMap(
    ([key, amounts]) =>
      amounts ? [[key, Object.fromEntries(Object.entries(amounts).filter(([name]) => !name.includes('/')))]] : [],
  )
  const containers = listAt(spec, 'initContainers')
  const earlier = named(containers as Container[], UNPACKER)
  if (!earlier) containers.unshift({name: UNPACKER})
  putNamed(containers, {
    ...earlier,
    name: UNPACKER,
    image,
    command: ['sh', '-c', UNPACK, 'sh', mountPath],
    volumeMounts: [archiveMount(), {name: FILES_VOLUME, mountPath}],
    resources: Object.fromEntries(withoutDevices.filter(([, amounts = {}]) => Object.keys(amounts).length > 0)),
    ...(imagePullPolicy && {imagePullPolicy}),
    ...(securityContext && {securityContext}),
  })
}

/** The resources of a pod's unpacker, if it has one, to edit in place. */
export function unpackerResources(spec: Record<string, unknown>): Record<string, unknown>[] {
  const unpacker = named(spec.initContainers as Container[] | undefined, UNPACKER)
  return unpacker ? [mapAt(unpacker, ['resources'])] : []
}

function archiveMount(): {name: string; mountPath: string; readOnly: true} {
  return {name: ARCHIVE_VOLUME, mountPath: ARCHIVE_PATH, readOnly: true}
}

function dropArchive(spec: Record<string, unknown>, container: Record<string, unknown>): void {
  const places = [
    [spec, 'volumes', ARCHIVE_VOLUME],
    [spec, 'initContainers', UNPACKER],
    [container, 'volumeMounts', ARCHIVE_VOLUME],
  ] as const
  for (const [parent, key, name] of places) {
    if (!named(parent[key] as Volume[], name)) continue
    parent[key] = listAt(parent, key).filter((each) => valueAt(each, ['name']) !== name)
    if (listAt(parent, key).length === 0) dropKeys(parent, [], [key])
  }
}

/** Takes a list of any shape. */
function named<T extends {name: string}>(list: T[] | undefined, name: string): T | undefined {
  return Array.isArray(list) ? list.find((each) => each?.name === name) : undefined
}
