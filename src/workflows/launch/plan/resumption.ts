import {isTerminating, uidOf} from '../../../kubernetes/metadata'
import type {KubeObject} from '../../../kubernetes/objects'
import type {Snapshot} from '../../../lifecycle/snapshot'
import type {Backup} from '../../../store/backups'
import type {JobDraft} from '../../../submission/draft'
import {freshCopy} from '../../../submission/fresh-copy'
import {annotated, hashOf, manifestHash, SUBMISSION_ID, submissionIdOf} from '../../../submission/identity'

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
export function asOneRun<T extends {draft: JobDraft}>(jobs: T[], backups: Backup[]): T[] {
  const run = runOf(backups[0]?.job) ?? runOf(jobs[0]?.draft.object)
  return jobs.map((job) => {
    const id = submissionIdOf(job.draft.object)
    if (!run || !id) return job
    const object = annotated(job.draft.object, {[SUBMISSION_ID]: run + id.slice(RUN_LENGTH)})
    return {...job, draft: {...job.draft, object}}
  })
}

/** Whether an unfinished run has already made the job that this draft asks for. */
export function isAlreadyMade(draft: JobDraft, snapshot: Snapshot, backups: Backup[]): boolean {
  const {kind, object, replaces} = draft
  const {job} = snapshot
  if (isTerminating(job) || backups.some(({oldUid}) => oldUid === uidOf(job))) return false
  if (!backups.some((backup) => isOfRun(job, backup))) return false
  if (hashOf(job) === hashOf(object)) return true
  return replaces === uidOf(job) && manifestHash(freshCopy(snapshot, kind).job) === manifestHash(object)
}
