import {createHash} from 'node:crypto'
import {usageError} from '../contract/command-error'
import type {Finding} from '../contract/findings'
import type {JobKind} from '../kinds/job-kind'
import {controlsOf} from '../kinds/registry'
import {listAt, mapAt, putNamed, valueAt} from '../kubernetes/fields'
import type {KubeObject, PodSpec, Volume} from '../kubernetes/objects'
import {count} from '../text/phrases'
import type {Draft, JobDraft} from './draft'
import {annotated, hashOf, MANIFEST_HASH} from './identity'
import {MADE_BY} from './ownership'

const DEFAULT_FILES_PATH = '/mnt/files'
const VOLUME = 'trainctl-files'

export interface ShippedFile {
  path: string
  content: Buffer
  isExecutable: boolean
}

/** How a job has its files mounted. */
interface FilesMount {
  volume: Volume
  secretName: string
  mountPath: string
  fileCount: number
}

/** What `--files` has read. */
export interface LocalFiles {
  folder: string
  files: ShippedFile[]
  /** As given with `--files-path`. */
  mountPath?: string
  notes: Finding[]
}

/** Gives each job its files: the local ones, or else those that it has, or those of the job that it replaces. */
export function withFiles(
  draft: Draft,
  local: LocalFiles | undefined,
  predecessors: (KubeObject | undefined)[] = [],
): Draft {
  const jobs = draft.jobs.map((job, place) => jobWithFiles(job, local, predecessors[place]))
  return {...draft, jobs, notes: [...draft.notes, ...(local?.notes ?? [])]}
}

function jobWithFiles(job: JobDraft, local: LocalFiles | undefined, predecessor?: KubeObject): JobDraft {
  const own = filesMountOf(job.object, job.kind)
  const kept = own ?? (predecessor && !job.replaces ? filesMountOf(predecessor, job.kind) : undefined)
  if (local) return shipped(job, local, local.mountPath ?? kept?.mountPath ?? DEFAULT_FILES_PATH)
  if (!kept || job.files || !(job.original || predecessor)) return job
  const note = `keeping the ${count(kept.fileCount, 'file')} of the old job, at ${kept.mountPath}; --files ships new ones`
  return {...job, object: own ? job.object : mounted(job, kept), files: {note, objects: []}}
}

/** Puts the files in a Secret of the job's own, and mounts it in every training container. */
function shipped(job: JobDraft, {folder, files}: LocalFiles, mountPath: string): JobDraft {
  const digest = createHash('sha256')
  for (const {path, content, isExecutable} of files)
    digest.update(`${path}\0${isExecutable}\0${content.length}\0`).update(content)
  const contentHash = digest.digest('hex')
  const {name, namespace} = job.object.metadata
  // Named after its content, so that new files never meet the old job's Secret, and a rerun finds its own.
  const secretName = `${name}-files-${contentHash.slice(0, 10)}`
  // A Secret's keys cannot hold a "/", so the paths are in the volume.
  const items = files.map(({path, isExecutable}, place) => ({
    key: `f${place}`,
    path,
    ...(isExecutable && {mode: 0o755}),
  }))
  const secret = {
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: {name: secretName, namespace, labels: {[MADE_BY]: 'trainctl'}},
    data: Object.fromEntries(files.map(({content}, place) => [`f${place}`, content.toString('base64')])),
  }
  // The same manifest with other files is another job to attach to.
  const hash = createHash('sha256')
    .update(`${hashOf(job.object)} ${contentHash} ${mountPath}`)
    .digest('hex')
    .slice(0, 32)
  const object = mounted(job, {volume: {name: VOLUME, secret: {secretName, items}}, mountPath})
  const note = `using ${count(files.length, 'file')} from ${folder}, at ${mountPath}`
  return {...job, object: annotated(object, {[MANIFEST_HASH]: hash}), files: {note, objects: [secret]}}
}

/** `--files` writes its volume anew, without the server's defaults. The same Secret means the same files. */
export function withFilesAsStored(job: JobDraft, live: KubeObject): KubeObject {
  const [own, stored] = [job.object, live].map((each) => filesMountOf(each, job.kind))
  if (!own || own.secretName !== stored?.secretName) return job.object
  return mounted(job, {volume: stored.volume, mountPath: own.mountPath})
}

function mounted(
  {object, kind, runtime}: JobDraft,
  {volume, mountPath}: Pick<FilesMount, 'volume' | 'mountPath'>,
): KubeObject {
  const copy = structuredClone(object)
  if (mountEverywhere(copy, kind, volume, mountPath, runtime) > 0) return copy
  throw usageError(
    `${kind.id}/${object.metadata.name} has no container of its own to mount the files in.`,
    'Leave out --files.',
  )
}

function filesMountOf(job: KubeObject, kind: JobKind): FilesMount | undefined {
  const copy = structuredClone(job)
  for (const {podSpec, container} of controlsOf(kind).mountPoints(copy, kind)) {
    const spec = valueAt(copy, podSpec) as PodSpec | undefined
    const volume = Array.isArray(spec?.volumes) ? spec.volumes.find((each) => each?.name === VOLUME) : undefined
    const mountPath =
      volume && spec?.containers?.[container]?.volumeMounts?.find(({name}) => name === VOLUME)?.mountPath
    const {secretName, items = []} = volume?.secret ?? {}
    if (volume && mountPath && secretName) return {volume, mountPath, secretName, fileCount: items.length}
  }
  return undefined
}

/** Mounts a volume read-only in every training container, in place of any volume of its name. */
function mountEverywhere(
  job: KubeObject,
  kind: JobKind,
  volume: Volume,
  mountPath: string,
  runtime?: KubeObject,
): number {
  const points = controlsOf(kind)
    .mountPoints(job, kind, runtime)
    .filter(({podSpec, container}) => valueAt(job, [...podSpec, 'containers', container]))
  for (const {podSpec, container} of points) {
    putNamed(listAt(mapAt(job, podSpec), 'volumes'), structuredClone(volume))
    const mount = {name: volume.name, mountPath, readOnly: true}
    putNamed(listAt(mapAt(job, [...podSpec, 'containers', container]), 'volumeMounts'), mount)
  }
  return points.length
}
