import {usageError} from '../../contract/command-error'
import type {Phase} from '../../contract/result'
import type {Assessment} from '../../diagnose/assess'
import {type Draft, isCopy, type JobDraft} from '../../draft/draft'
import {freshCopy} from '../../draft/fresh-copy'
import {stampedAsCopy} from '../../draft/identity'
import {overridden} from '../../draft/overridden'
import {isInteractive} from '../../kinds/interactive'
import type {JobKind} from '../../kinds/job-kind'
import {isTerminating, uidOf} from '../../kube/api/metadata'
import type {KubeObject} from '../../kube/api/objects'
import {unlocated} from '../../manifest/manifest'
import {confirmMatches} from '../find/confirmation'
import {lookForJobs, type Targets} from '../find/find-jobs'
import type {JobReference} from '../find/job-references'
import {noMatch, notFound} from '../find/not-found'
import {enclosingJobOf, refuseParts} from '../find/parts'
import {findRun} from '../find/runs'
import {refuseOtherCluster} from '../find/same-cluster'
import {type SavedJob, savedJob, savedJobsMatching} from '../find/saved-jobs'
import {savedCompanions} from '../launch/plan/companions'
import type {IfExists} from '../launch/plan/conflicts'
import {Predecessors} from '../launch/plan/predecessors'
import {isOfRun} from '../launch/plan/resumption'
import {jobKey} from '../session/job-names'
import type {JobsResult} from '../session/results'
import type {Session} from '../session/session'
import {inspectJobs} from '../session/tracking'
import {draftOfRun, filesOfRun} from './rerun'
import {type SubmitOptions, submit} from './submit'

interface RecreateOptions extends Omit<SubmitOptions, 'ifExists'> {
  ifExists?: IfExists
}

/** Jobs in the cluster, by name or by selector. */
interface Selection {
  targets: Targets
  phases?: Phase[]
}

export interface RecreateRequest extends RecreateOptions {
  source: Draft | Selection
}

/** The whole of `recreate`: it finds the replacements, and submits them in place of the old jobs. */
export async function recreate(session: Session, {source, ...options}: RecreateRequest): Promise<JobsResult> {
  if ('jobs' in source) return submit(session, {draft: source, ...options, ifExists: options.ifExists ?? 'recreate'})
  const predecessors = new Predecessors(session)
  const hasSelector = Boolean(source.targets.selector)
  const draft = hasSelector
    ? await draftFromSelector(session, predecessors, source, options.yes || options.dryRun)
    : await draftFromNames(session, predecessors, source.targets)
  // Whoever names a job asks for that job to be deleted, and not for one that has the name of its copy.
  const makesCopy = options.overrides !== undefined && overridden(draft, options.overrides).jobs.some(isCopy)
  const ifExists = options.ifExists ?? (makesCopy ? 'fail' : 'recreate')
  return submit(session, {draft, ...options, ifExists, isConfirmed: hasSelector && !makesCopy}, predecessors)
}

export interface RerunRequest extends RecreateOptions {
  id: string
}

/** A run that is still in the cluster is recreated from there, with all that it owns. Another job of its name stays. */
export async function recreateRun(session: Session, {id, ...options}: RerunRequest): Promise<JobsResult> {
  const run = await findRun(session, id, 'first')
  const {name, uid} = run.summary
  const targets = {
    references: [{name, kind: run.kind, namespace: session.namespace ?? run.summary.namespace}],
    allNamespaces: false,
  }
  const {found} = await lookForJobs(session, targets)
  if (found.some(({job}) => uidOf(job) === uid)) return recreate(session, {source: {targets}, ...options})
  await refuseOtherCluster(session, run.summary)
  const files = options.files ?? (await filesOfRun(run))
  const draft = draftOfRun(run, session.namespace, {...options, files})
  draft.jobs.forEach(refuseInteractive)
  const how = {...options, files, ifExists: options.ifExists ?? 'fail'}
  const {overrides} = options
  if (!overrides || found.length > 0) return submit(session, {draft, ...how})
  // The plan would ask the cluster what a renamed job owns, and now only the history knows.
  return submit(session, {draft: overridden(draft, overrides), ...how, overrides: undefined, applied: overrides})
}

/** The replacements for jobs named on the command line: copies of the live ones, or what an interrupted run saved. */
async function draftFromNames(session: Session, predecessors: Predecessors, targets: Targets): Promise<Draft> {
  const {found, missing} = await lookForJobs(session, targets)
  // An owner that was deleted a moment ago leaves parts of its name behind, and they are not what is meant.
  const parts = found.filter(({job}) => enclosingJobOf(session.kinds, job))
  const unseen: JobReference[] = [
    ...missing,
    ...parts.map(({job: {metadata}}) => ({name: metadata.name, namespace: metadata.namespace})),
  ]
  const saved = await Promise.all(unseen.map((reference) => savedJob(session, reference)))
  const lost = missing.find((_, place) => !saved[place])
  if (lost) throw await notFound(session, lost, targets.allNamespaces)
  refuseParts(
    session.kinds,
    'recreate',
    parts.filter((_, place) => !saved[missing.length + place]),
  )
  const wholes = found.filter((each) => !parts.includes(each))
  return draftOfCopies(
    session,
    predecessors,
    await predecessors.inspect(wholes),
    saved.flatMap((each) => each ?? []),
  )
}

/** Makes the draft for a selector. It includes jobs that an interrupted command had deleted, which match nothing now. */
async function draftFromSelector(
  session: Session,
  predecessors: Predecessors,
  {targets, phases}: Selection,
  yes: boolean,
): Promise<Draft> {
  const {found} = await lookForJobs(session, targets)
  // This comes after the server's first answer, which tells its time.
  const backups = await savedJobsMatching(session, targets)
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
  return draftOfCopies(session, predecessors, live, saved)
}

async function draftOfCopies(
  session: Session,
  predecessors: Predecessors,
  live: Assessment[],
  alreadySaved: SavedJob[],
): Promise<Draft> {
  const draft: Draft = {jobs: [], companions: [], notes: []}
  const saved = [...alreadySaved]
  for (const {situation} of live) {
    const {kind, snapshot} = situation
    const backup = await predecessors.backupOf(kind, snapshot.job)
    if (backup && backup.oldUid === uidOf(snapshot.job) && isTerminating(snapshot.job)) {
      saved.push({kind, backup})
      continue
    }
    const {job, notes} = freshCopy(snapshot, kind)
    draft.notes.push(...notes)
    draft.jobs.push(replacement(kind, job, snapshot.job, uidOf(snapshot.job)))
  }
  for (const {kind, backup} of saved) {
    const {companions, notes} = await savedCompanions(await session.cluster(), backup)
    draft.jobs.push(replacement(kind, backup.job, backup.job, backup.oldUid))
    draft.companions.push(...companions)
    draft.notes.push(...notes)
  }
  draft.jobs.forEach(refuseInteractive)
  return draft
}

/** It keeps the hash of the original's manifest, so that `--if-exists attach` still knows it. */
function replacement(kind: JobKind, copy: KubeObject, original: KubeObject, replaces: string): JobDraft {
  return {...unlocated(stampedAsCopy(copy, original)), kind, original, replaces, owned: []}
}

/** A copy would wait for a user who never comes, until its lease ran out. */
function refuseInteractive({object}: JobDraft): void {
  if (isInteractive(object))
    throw usageError(
      `job/${object.metadata.name} is interactive, and a copy would have no terminal. Nothing was changed.`,
      'Repeat its run -it command, with --if-exists recreate.',
    )
}
