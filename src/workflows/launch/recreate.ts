import type {Phase} from '../../contract/result'
import type {JobKind} from '../../kinds/job-kind'
import {isTerminating, uidOf} from '../../kubernetes/metadata'
import type {KubeObject} from '../../kubernetes/objects'
import type {Assessment} from '../../lifecycle/assess'
import {unlocated} from '../../manifest/manifest'
import {loadBackup} from '../../store/backups'
import type {Draft, DraftOptions, JobDraft} from '../../submission/draft'
import {freshCopy} from '../../submission/fresh-copy'
import {manifestHash, originHash, stamped} from '../../submission/identity'
import {confirmMatches} from '../find/confirmation'
import {lookForJobs, type Targets} from '../find/find-jobs'
import type {JobReference} from '../find/job-references'
import {noMatch, notFound} from '../find/not-found'
import {parentOf, refuseParts} from '../find/parts'
import {backupAddress, type SavedJob, savedJob, savedJobsMatching} from '../find/saved-jobs'
import {jobKey} from '../session/job-names'
import type {Session} from '../session/session'
import {inspectJobs} from '../session/tracking'
import {isOfRun} from './resumption'

type Edit = DraftOptions['edit']

/** The replacements for jobs named on the command line: copies of the live ones, or what an interrupted run saved. */
export async function draftFromNames(session: Session, targets: Targets, edit: Edit): Promise<Draft> {
  const {found, missing} = await lookForJobs(session, targets)
  // An owner that was deleted a moment ago leaves parts of its name behind, and they are not what is meant.
  const parts = found.filter(({job}) => parentOf(job))
  const unseen: JobReference[] = [
    ...missing,
    ...parts.map(({job: {metadata}}) => ({name: metadata.name, namespace: metadata.namespace})),
  ]
  const saved = await Promise.all(unseen.map((reference) => savedJob(session, reference)))
  const lost = missing.find((_, place) => !saved[place])
  if (lost) throw await notFound(session, lost, targets.allNamespaces)
  refuseParts(
    session,
    'recreate',
    parts.filter((_, place) => !saved[missing.length + place]),
  )
  const wholes = found.filter((each) => !parts.includes(each))
  const live = await inspectJobs(session, wholes, 'family')
  return draftOfCopies(
    session,
    live,
    saved.flatMap((each) => each ?? []),
    edit,
  )
}

/** The same for a selector. Jobs that an interrupted run had deleted no longer match anything, and are taken too. */
export async function draftFromSelector(
  session: Session,
  targets: Targets,
  phases: Phase[] | undefined,
  yes: boolean,
  edit: Edit,
): Promise<Draft> {
  const [{found}, backups] = await Promise.all([lookForJobs(session, targets), savedJobsMatching(session, targets)])
  const assessed = await inspectJobs(session, found, 'brief')

  const present = new Set(found.filter(({job}) => !isTerminating(job)).map(({job}) => jobKey(job)))
  const saved = backups.filter(({backup}) => !present.has(jobKey(backup.job)))
  // A job that someone is deleting is not brought back for matching a selector.
  const live = assessed.filter(({report, situation: {snapshot}}) => {
    // A replacement has left the phase that it was chosen for, and may still lack what its backup holds.
    const isUnfinished = backups.some(
      ({backup}) => jobKey(backup.job) === jobKey(snapshot.job) && isOfRun(snapshot.job, backup),
    )
    return present.has(jobKey(snapshot.job)) && (isUnfinished || (phases?.includes(report.phase) ?? true))
  })
  if (live.length + saved.length === 0) throw await noMatch(session, targets, phases)
  await confirmMatches(session, 'recreate', live, yes, saved)
  return draftOfCopies(session, live, saved, edit)
}

async function draftOfCopies(
  session: Session,
  live: Assessment[],
  alreadySaved: SavedJob[],
  edit: Edit,
): Promise<Draft> {
  const draft: Draft = {jobs: [], companions: [], notes: []}
  const saved = [...alreadySaved]
  for (const {situation} of live) {
    const {kind, snapshot} = situation
    const backup = await loadBackup(await backupAddress(session, kind.id, snapshot.job.metadata))
    if (backup && backup.oldUid === uidOf(snapshot.job) && isTerminating(snapshot.job)) {
      saved.push({kind, backup})
      continue
    }
    const {job, notes} = freshCopy(snapshot, kind)
    draft.notes.push(...notes)
    draft.jobs.push(edited(kind, job, originHash(snapshot.job), uidOf(snapshot.job), edit))
  }
  for (const {kind, backup} of saved) {
    draft.jobs.push(edited(kind, backup.job, originHash(backup.job), backup.oldUid, edit))
    draft.companions.push(...backup.companions.map(unlocated))
  }
  return draft
}

/** An unchanged copy keeps its manifest's hash, so that `--if-exists attach` still knows it. */
function edited(kind: JobKind, copy: KubeObject, hash: string | undefined, replaces: string, edit: Edit): JobDraft {
  const job = structuredClone(copy)
  edit?.(job, kind)
  const isUnchanged = manifestHash(job) === manifestHash(copy)
  const isRenamed = job.metadata.name !== copy.metadata.name
  return {
    ...unlocated(stamped(job, (isUnchanged && hash) || manifestHash(job))),
    kind,
    carried: [],
    replaces: isRenamed ? undefined : replaces,
  }
}
