import {hasStatus} from '../../cluster/errors'
import {mapInParallel} from '../../cluster/parallel'
import {EXIT} from '../../contract/exit-codes'
import {finding} from '../../contract/findings'
import type {Phase} from '../../contract/result'
import {uidOf} from '../../kubernetes/metadata'
import type {Assessment} from '../../lifecycle/assess'
import type {NameToFree} from '../../lifecycle/remains'
import type {LiveJob} from '../../observe/inspect'
import {Observer} from '../../observe/observer'
import {removeBackup} from '../../store/backups'
import {claimsNamed, confirmMatches, confirmStopping} from '../find/confirmation'
import {lookForJobs, type Targets} from '../find/find-jobs'
import {noMatch, notFound} from '../find/not-found'
import {refuseParts} from '../find/parts'
import {backupAddress, type SavedJob, savedJob, savedJobsMatching} from '../find/saved-jobs'
import {announce, jobKey, referenceTo} from '../session/job-names'
import {absentJobReport, phaseWithTime} from '../session/result-lines'
import type {Session} from '../session/session'
import {inspectJobs, liveJobOf} from '../session/tracking'
import {deleteJob} from './delete-job'
import {saveLastEvidence} from './last-evidence'
import {claimsGoingWith} from './owned-claims'
import {warnOfRemotePods} from './remote-pods'
import {lostTheRace} from './termination-errors'
import {survey, type TerminationOptions, waitUntilTerminated, warnOfRisks} from './wait-terminated'

export interface DeletionOptions extends TerminationOptions {
  phases?: Phase[]
  ignoreNotFound: boolean
  /** Off: return once the server has accepted the deletion. */
  wait: boolean
  dryRun: boolean
  yes: boolean
}

/** Deletes all of the jobs or, if one cannot be found, none. */
export async function deleteJobs(session: Session, targets: Targets, options: DeletionOptions): Promise<number> {
  const {ledger} = session
  const {found, missing} = await lookForJobs(session, targets)
  // A job that exists only in the backup of an interrupted recreate can be deleted on purpose too.
  const savedByName = await Promise.all(missing.map((reference) => savedJob(session, reference)))
  const unknown = missing.find((_, place) => !savedByName[place])
  if (unknown && !options.ignoreNotFound) throw await notFound(session, unknown, targets.allNamespaces)
  refuseParts(session, 'delete', found)
  const assessed = await inspectJobs(session, found, options.phases ? 'brief' : 'family')
  const jobs = assessed.filter(({report}) => options.phases?.includes(report.phase) ?? true)
  // Such a job is in no phase.
  const saved =
    targets.selector && !options.phases
      ? await savedOnly(session, targets, found)
      : savedByName.flatMap((each) => each ?? [])
  if (targets.selector && jobs.length + saved.length === 0 && !options.ignoreNotFound)
    throw await noMatch(session, targets, options.phases)

  const claims = await warnOfClaims(session, jobs)
  if (options.dryRun) {
    for (const [place, each] of jobs.entries())
      ledger.record({
        report: {...each.report, action: 'none'},
        line: `${referenceTo(each.situation.snapshot.job)} would be deleted (${phaseWithTime(each)}) (dry run)`,
        details: claims[place]?.map((name) => `volume claim ${name} would go with it`),
      })
    for (const {job} of saved.map(({backup}) => backup))
      ledger.record({
        report: absentJobReport(job, 'none', 'only its backup is left'),
        line: `${referenceTo(job)} is gone; the backup of its interrupted recreate would be removed (dry run)`,
      })
    return EXIT.done
  }
  const allClaims = [...new Set(claims.flat())]
  if (targets.selector) await confirmMatches(session, 'delete', jobs, options.yes, saved, allClaims)
  else if (!options.yes) await confirmStopping(session, 'delete', jobs, allClaims)
  for (const {kind, backup} of saved) {
    const {job} = backup
    await removeBackup(await backupAddress(session, kind.id, job.metadata))
    ledger.record({
      report: absentJobReport(job, 'deleted', 'its backup was removed'),
      line: `${referenceTo(job)} was already gone; removed the backup of its interrupted recreate`,
    })
  }
  if (jobs.length > 0) await deleteAndWait(session, jobs, options)
  return EXIT.done
}

/** Returns the names of the volume claims that go with each job. */
async function warnOfClaims(session: Session, jobs: Assessment[]): Promise<string[][]> {
  const families = jobs.map(({situation}) => situation.snapshot)
  const claims = (await claimsGoingWith(session, families)).map(({names}) => names)
  for (const [place, {job}] of families.entries()) {
    if (!claims[place]?.length) continue
    const message = `Deleting ${referenceTo(job)} also deletes ${claimsNamed(claims[place])}, with any checkpoints there.`
    session.ledger.add(finding('risky-action', message))
  }
  return claims
}

/** Left in place, their backups would bring them back with the next `recreate -l`. */
async function savedOnly(session: Session, targets: Targets, live: LiveJob[]): Promise<SavedJob[]> {
  const present = new Set(live.map(({job}) => jobKey(job)))
  return (await savedJobsMatching(session, targets)).filter(({backup}) => !present.has(jobKey(backup.job)))
}

async function deleteAndWait(session: Session, jobs: Assessment[], options: DeletionOptions): Promise<void> {
  const {reporter, ledger} = session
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
  const record = ({report, situation}: Assessment, outcome: string): void =>
    ledger.record({
      report: {...report, phase: 'Terminating', summary: outcome, action: 'deleted'},
      line: `${referenceTo(situation.snapshot.job)} ${outcome}`,
    })

  warnOfRisks(session, options)
  for (const job of jobs) warnOfRemotePods(session, job)
  try {
    const [noteDeleted] = await Promise.all([
      saveLastEvidence(session, jobs),
      options.wait && survey(session, observer, namesToFree),
    ])
    await reporter.step({doing: `Deleting ${what}`, done: `Deleted ${what}`}, async (step) => {
      if (only) step.note(`was ${phaseWithTime(only)}`)
      await mapInParallel(jobs, async (each) => {
        const {kind, snapshot} = each.situation
        const {job} = snapshot
        await deleteJob(cluster, {kind, job}, options.waitTerminated ? undefined : 'Background').catch(
          (error: unknown) => {
            throw hasStatus(error, 409) ? lostTheRace(session, job) : error
          },
        )
        noteDeleted(each)
        await removeBackup(await backupAddress(session, kind.id, job.metadata))
        record(each, 'is being deleted')
      })
    })
    if (!options.wait) return
    const titles = {
      doing: 'Waiting for the pods to terminate',
      done: 'Waited for the pods to terminate',
      subject: only?.report.name,
    }
    await reporter.step(titles, (step) => waitUntilTerminated(session, observer, namesToFree, options, step))
    for (const each of jobs) record(each, 'deleted')
  } finally {
    observer.stop()
  }
}
