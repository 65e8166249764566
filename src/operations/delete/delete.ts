import {mapInParallel} from '../../base/parallel'
import type {Phase} from '../../contract/result'
import type {Assessment} from '../../diagnose/assess'
import {isTerminating, uidOf} from '../../kube/api/metadata'
import {hasStatus} from '../../kube/client/errors'
import type {LiveJob} from '../../observe/inspect'
import {Observer} from '../../observe/observer'
import {removeBackup} from '../find/backup-files'
import {confirmMatches, confirmStopping, tellOfOthers} from '../find/confirmation'
import type {Targets} from '../find/find-jobs'
import {noMatch, notFound} from '../find/not-found'
import {refuseParts} from '../find/parts'
import {assessAbsent, type KnownJob, lookForKnownJobs} from '../find/recorded-jobs'
import {backupAddress, type SavedJob, savedJob, savedJobsMatching} from '../find/saved-jobs'
import {announce, jobKey, referenceTo} from '../session/job-names'
import {assessAll} from '../session/overview'
import {absentJobReport, phaseWithTime} from '../session/result-lines'
import {done, failed, type JobResult, type JobsResult} from '../session/results'
import type {Session} from '../session/session'
import {assessAgain, inspectJobs, liveJobOf, track} from '../session/tracking'
import {type Loss, lossesOf, refuseLoss, refuseUnknownLoss, warnOfLosses} from './claim-loss'
import {hasBeenOverFor, mayBeTriedAgain} from './clearing'
import {deleteJob} from './delete-job'
import {endSupervision} from './dismiss'
import {saveLastEvidence} from './last-evidence'
import {type NameToFree, unownedPodsOf} from './leftovers'
import {warnOfRemotePods} from './remote-pods'
import {lostTheRace, tellOfUnowned} from './termination-errors'
import {survey, type TerminationOptions, waitUntilTerminated, warnOfRisks} from './wait-terminated'

interface DeletionOptions extends TerminationOptions {
  phases?: Phase[]
  /** With it, only jobs that ended at least this long ago are deleted. */
  endedForMs?: number
  ignoreNotFound: boolean
  /** Off: return once the server has accepted the deletion. */
  wait: boolean
  dryRun: boolean
  yes: boolean
  deleteVolumes: boolean
}

/** A job is deleted for the phase that `list` shows. */
async function asListed(session: Session, jobs: LiveJob[]): Promise<Assessment[]> {
  const observer = new Observer(await session.cluster(), 'once', jobs.length)
  return assessAll(
    jobs.map((job) => track(session, observer, job, 'brief')),
    [],
  )
}

export interface DeleteRequest extends DeletionOptions {
  targets: Targets
}

/** Deletes all of the jobs or, if one cannot be found, none. */
export async function deleteJobs(session: Session, {targets, ...options}: DeleteRequest): Promise<JobsResult> {
  const {found: known, missing} = await lookForKnownJobs(session, targets)
  const found = known.filter(({isAbsent}) => !isAbsent)
  // A job that exists only in the backup of an interrupted recreate can be deleted on purpose too.
  const savedByName = await Promise.all(missing.map((reference) => savedJob(session, reference)))
  const unknown = missing.find((_, place) => !savedByName[place])
  if (unknown && !options.ignoreNotFound) throw await notFound(session, unknown, targets.allNamespaces)
  refuseParts(session.kinds, 'delete', found)
  const {phases, endedForMs} = options
  const goesByState = phases !== undefined || endedForMs !== undefined
  const assessed = goesByState ? await asListed(session, found) : await inspectJobs(session, found, 'family')
  const isChosen = (job: Assessment): boolean => {
    if (phases && !phases.includes(job.report.phase)) return false
    if (endedForMs !== undefined) return hasBeenOverFor(endedForMs, job)
    if (!phases || !mayBeTriedAgain(job)) return true
    session.say(`Left out ${referenceTo(job.situation.snapshot.job)}, since its supervisor may yet try it again.`)
    return false
  }
  const jobs = assessed.map((each, place) => withRecord(session, each, found[place])).filter(isChosen)
  const absent = (
    await mapInParallel(
      known.filter(({isAbsent}) => isAbsent),
      (each) => assessAbsent(session, each),
    )
  ).filter(isChosen)
  const named = savedByName.flatMap((each) => each ?? [])
  // Such a job is in no phase, and has not ended.
  const saved = goesByState ? [] : [...named, ...(await savedOnly(session, targets, found))]
  const isEmpty = jobs.length + absent.length + saved.length === 0
  // Clearing is done on a schedule, so finding nothing to clear is no error.
  if (isEmpty && endedForMs !== undefined) session.say('No ended job matches, so there is nothing to delete.')
  else if (isEmpty && targets.selector && !options.ignoreNotFound) throw await noMatch(session, targets, phases)

  const losses = await lossesOf(session, jobs)
  if (options.dryRun) {
    warnOfLosses(session, losses)
    return done([
      ...jobs.map((each, place) => wouldDelete(each, losses[place])),
      ...absent.map((each) => wouldDelete(each, undefined)),
      ...saved.map(wouldRemove),
    ])
  }
  // A job that is already being deleted takes its claims whatever this command does.
  const unaccepted = options.yes || options.deleteVolumes ? [] : losses.filter(({job}) => !isTerminating(job))
  const claims = [...new Set(unaccepted.flatMap((each) => each.claims.names))]
  refuseUnknownLoss(unaccepted)
  const all = [...jobs, ...absent]
  if (options.yes) await tellOfOthers(session, all)
  if (targets.selector || goesByState) {
    warnOfLosses(session, losses)
    await confirmMatches(
      session,
      'delete',
      all,
      options.yes,
      saved,
      claims,
      targets.selector ? undefined : 'the filter',
    )
  } else {
    if (!options.yes && !(await confirmStopping(session, 'delete', all, claims))) refuseLoss(unaccepted)
    warnOfLosses(session, losses)
  }
  const removed: JobResult[] = []
  try {
    for (const each of saved) removed.push(await removeSaved(session, each))
    const {live, unmade} = await endSupervision(session, all, absent)
    removed.push(...unmade.map(recordRemoved))
    const deleted = live.length > 0 ? await deleteAndWait(session, live, options) : done()
    return {...deleted, jobs: [...removed, ...deleted.jobs]}
  } catch (error) {
    return failed(error, removed)
  }
}

function withRecord(session: Session, job: Assessment, {supervision}: Partial<KnownJob> = {}): Assessment {
  return supervision ? assessAgain(session, job, {supervision}) : job
}

function deletedResult({report, situation}: Assessment, outcome: string): JobResult {
  return {
    report: {...report, phase: 'Terminating', summary: outcome, action: 'deleted'},
    line: `${referenceTo(situation.snapshot.job)} ${outcome}`,
  }
}

function recordRemoved(job: Assessment): JobResult {
  const isUnmade = job.report.phase === 'Waiting'
  return deletedResult(job, isUnmade ? 'deleted before it was made' : 'was already gone; removed its record')
}

function wouldDelete(job: Assessment, loss: Loss | undefined): JobResult {
  return {
    report: {...job.report, action: 'none'},
    line: `${referenceTo(job.situation.snapshot.job)} would be deleted (${phaseWithTime(job)}) (dry run)`,
    details: loss?.claims.names.map((name) => `volume claim ${name} would go with it`),
  }
}

function wouldRemove({backup: {job}}: SavedJob): JobResult {
  return {
    report: absentJobReport(job, 'none', 'only its backup is left'),
    line: `${referenceTo(job)} is gone; the backup of its interrupted recreate would be removed (dry run)`,
  }
}

async function removeSaved(session: Session, {kind, backup: {job}}: SavedJob): Promise<JobResult> {
  await removeBackup(await backupAddress(session, kind.id, job.metadata))
  return {
    report: absentJobReport(job, 'deleted', 'its backup was removed'),
    line: `${referenceTo(job)} was already gone; removed the backup of its interrupted recreate`,
  }
}

/** Left in place, their backups would bring them back with the next `recreate -l`. */
async function savedOnly(session: Session, targets: Targets, live: LiveJob[]): Promise<SavedJob[]> {
  if (!targets.selector) return []
  const present = new Set(live.map(({job}) => jobKey(job)))
  return (await savedJobsMatching(session, targets)).filter(({backup}) => !present.has(jobKey(backup.job)))
}

async function deleteAndWait(session: Session, jobs: Assessment[], options: DeletionOptions): Promise<JobsResult> {
  const cluster = await session.cluster()
  const observer = new Observer(cluster, 'live', jobs.length)
  const scope = options.waitTerminated ? 'family' : 'object'
  const namesToFree = jobs.map(liveJobOf).map(
    ({kind, job}): NameToFree => ({
      kind,
      manifest: job,
      old: job,
      oldUid: uidOf(job),
      owned: [],
      scope,
      staysEmpty: true,
    }),
  )
  const only = jobs.length === 1 ? jobs[0] : undefined
  const what = await announce(
    session,
    namesToFree.map(({manifest}) => manifest),
  )
  const accepted = new Set<Assessment>()
  const results = (outcome: string): JobResult[] =>
    jobs.filter((each) => accepted.has(each)).map((each) => deletedResult(each, outcome))

  warnOfRisks(session, options)
  for (const job of jobs) warnOfRemotePods(session, job)
  try {
    const [noteDeleted] = await Promise.all([
      saveLastEvidence(session, jobs),
      options.wait && survey(session, observer, namesToFree),
    ])
    await session.step({doing: `Deleting ${what}`, done: `Deleted ${what}`}, async (step) => {
      if (only) step.note(`was ${phaseWithTime(only)}`)
      await mapInParallel(jobs, async (each) => {
        const {kind, snapshot} = each.situation
        const {job} = snapshot
        await deleteJob(cluster, {kind, job}, options.waitTerminated ? undefined : 'Background').catch(
          (error: unknown) => {
            throw hasStatus(error, 409) ? lostTheRace(job) : error
          },
        )
        noteDeleted(each)
        accepted.add(each)
        await removeBackup(await backupAddress(session, kind.id, job.metadata))
      })
    })
    if (!options.wait) return done(results('is being deleted'))
    const titles = {
      doing: 'Waiting for the pods to terminate',
      done: 'Waited for the pods to terminate',
      subject: only?.report.name,
    }
    await session.step(titles, (step) => waitUntilTerminated(session, observer, namesToFree, options, step))
    for (const each of namesToFree) tellOfUnowned(session, each, unownedPodsOf(each, observer.index))
    return done(results('deleted'))
  } catch (error) {
    return failed(error, results('is being deleted'))
  } finally {
    observer.stop()
  }
}
