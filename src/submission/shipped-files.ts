import {createHash} from 'node:crypto'
import {usageError} from '../contract/command-error'
import type {JobKind} from '../kinds/job-kind'
import {controlsOf} from '../kinds/registry'
import {listAt, mapAt, putNamed, valueAt} from '../kubernetes/fields'
import type {KubeObject, PodSpec, Volume} from '../kubernetes/objects'
import type {JobDraft} from './draft'
import {MANIFEST_HASH} from './identity'

export const DEFAULT_FILES_PATH = '/mnt/files'
const VOLUME = 'trainctl-files'
const MADE_BY = 'app.kubernetes.io/managed-by'

export interface ShippedFile {
  path: string
  content: Buffer
  isExecutable: boolean
}

/** How a job has its files mounted. */
export interface FilesMount {
  volume: Volume
  secretName: string
  mountPath: string
  fileCount: number
}

type FilesSecret = KubeObject & {data?: Record<string, string>}

/** Puts the files in a Secret of the job's own, and mounts it in every training container. */
export function shipFiles(draft: JobDraft, files: ShippedFile[], mountPath: string): void {
  const digest = createHash('sha256')
  for (const {path, content, isExecutable} of files)
    digest.update(`${path}\0${isExecutable}\0${content.length}\0`).update(content)
  const contentHash = digest.digest('hex')
  const {name, namespace} = draft.object.metadata
  // Named after its content, so that new files never meet the old job's Secret, and a rerun finds its own.
  const secretName = `${name}-files-${contentHash.slice(0, 10)}`
  // A Secret's keys cannot hold a "/", so the paths are in the volume.
  const items = files.map(({path, isExecutable}, place) => ({
    key: `f${place}`,
    path,
    ...(isExecutable && {mode: 0o755}),
  }))
  const data = Object.fromEntries(files.map(({content}, place) => [`f${place}`, content.toString('base64')]))
  mountFiles(draft, {volume: {name: VOLUME, secret: {secretName, items}}, mountPath})
  const secret = {
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: {name: secretName, namespace, labels: {[MADE_BY]: 'trainctl'}},
    data,
  }
  draft.files = secret
  // The same manifest with other files is another job to attach to.
  const annotations = mapAt(draft.object, ['metadata', 'annotations'])
  annotations[MANIFEST_HASH] = createHash('sha256')
    .update(`${annotations[MANIFEST_HASH]} ${contentHash} ${mountPath}`)
    .digest('hex')
    .slice(0, 32)
}

export function mountFiles(
  {object, kind}: JobDraft,
  {volume, mountPath}: Pick<FilesMount, 'volume' | 'mountPath'>,
): void {
  if (mountEverywhere(object, kind, volume, mountPath) > 0) return
  throw usageError(
    `${kind.id}/${object.metadata.name} has no container of its own to mount the files in.`,
    'Leave out --files.',
  )
}

export function filesMountOf(job: KubeObject, kind: JobKind): FilesMount | undefined {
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

/** The files back out of their Secret. */
export function filesIn(secret: FilesSecret, {volume}: FilesMount): ShippedFile[] {
  return (volume.secret?.items ?? []).map(({key, path, mode}) => ({
    path,
    content: Buffer.from(secret.data?.[key] ?? '', 'base64'),
    isExecutable: mode === 0o755,
  }))
}

export function isFilesSecret({kind, metadata}: KubeObject): boolean {
  return kind === 'Secret' && metadata.labels?.[MADE_BY] === 'trainctl'
}

/** Mounts a volume read-only in every training container, in place of any volume of its name. */
function mountEverywhere(job: KubeObject, kind: JobKind, volume: Volume, mountPath: string): number {
  const points = controlsOf(kind)
    .mountPoints(job, kind)
    .filter(({podSpec, container}) => valueAt(job, [...podSpec, 'containers', container]))
  for (const {podSpec, container} of points) {
    putNamed(listAt(mapAt(job, podSpec), 'volumes'), structuredClone(volume))
    const mount = {name: volume.name, mountPath, readOnly: true}
    putNamed(listAt(mapAt(job, [...podSpec, 'containers', container]), 'volumeMounts'), mount)
  }
  return points.length
}
