import {isTerminating, uidOf} from '../../kubernetes/metadata'
import type {KubeObject} from '../../kubernetes/objects'
import type {Snapshot} from '../../lifecycle/snapshot'
import type {Backup} from '../../store/backups'
import type {JobDraft} from '../../submission/draft'
import {freshCopy} from '../../submission/fresh-copy'
import {hashOf, manifestHash, SUBMISSION_ID, submissionIdOf} from '../../submission/identity'
import {filesMountOf, mountFiles} from '../../submission/shipped-files'

/**
 * A run is one command and the reruns that finish it. The submission ids of its jobs begin alike, so that any backup
 * that is left tells which jobs the run has made. They end apart, so that of two commands that race only one wins.
 */
const RUN_LENGTH = 18

function runOf(job: KubeObject | undefined): string | undefined {
  return job && submissionIdOf(job)?.slice(0, RUN_LENGTH)
}

export function isOfRun(job: KubeObject, backup: Backup): boolean {
  return runOf(job) !== undefined && runOf(job) === runOf(backup.job) && uidOf(job) !== backup.oldUid
}

/** Makes the drafts one run: the one that left these backups, or a new one. */
export function joinRun(drafts: JobDraft[], backups: Backup[]): void {
  const run = runOf(backups[0]?.job) ?? runOf(drafts[0]?.object)
  for (const {object} of drafts) {
    const [id, {annotations}] = [submissionIdOf(object), object.metadata]
    if (run && id && annotations) annotations[SUBMISSION_ID] = run + id.slice(RUN_LENGTH)
  }
}

/** Whether an unfinished run has already made the job that this draft asks for. */
export function isAlreadyMade(draft: JobDraft, snapshot: Snapshot, backups: Backup[]): boolean {
  const {kind, object, replaces} = draft
  const {job} = snapshot
  if (isTerminating(job) || backups.some(({oldUid}) => oldUid === uidOf(job))) return false
  if (!backups.some((backup) => isOfRun(job, backup))) return false
  if (hashOf(job) === hashOf(object)) return true
  return replaces === uidOf(job) && manifestHash(freshCopy(snapshot, kind).job) === manifestHash(asStored(draft, job))
}

/** `--files` writes its volume anew, without the server's defaults. The same Secret means the same files. */
function asStored(draft: JobDraft, live: KubeObject): KubeObject {
  const [own, stored] = [draft.object, live].map((job) => filesMountOf(job, draft.kind))
  if (!own || own.secretName !== stored?.secretName) return draft.object
  const object = structuredClone(draft.object)
  mountFiles({...draft, object}, {volume: stored.volume, mountPath: own.mountPath})
  return object
}
