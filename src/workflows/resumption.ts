import {isTerminating, uidOf} from '../kubernetes/metadata'
import type {KubeObject} from '../kubernetes/objects'
import type {Snapshot} from '../lifecycle/snapshot'
import type {Backup} from '../store/backups'
import type {JobDraft} from '../submission/draft'
import {freshCopy} from '../submission/fresh-copy'
import {MANIFEST_HASH, manifestHash, SUBMISSION_ID, submissionIdOf} from '../submission/identity'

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
export function isAlreadyMade({kind, object, replaces}: JobDraft, snapshot: Snapshot, backups: Backup[]): boolean {
  const {job} = snapshot
  if (isTerminating(job) || backups.some(({oldUid}) => oldUid === uidOf(job))) return false
  if (!backups.some((backup) => isOfRun(job, backup))) return false
  if (job.metadata.annotations?.[MANIFEST_HASH] === object.metadata.annotations?.[MANIFEST_HASH]) return true
  return replaces === uidOf(job) && manifestHash(freshCopy(snapshot, kind).job) === manifestHash(object)
}
