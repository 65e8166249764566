import {mapInParallel} from '../../base/parallel'
import {count} from '../../base/phrases'
import type {Assessment} from '../../diagnose/assess'
import {isFinal} from '../../diagnose/phase'
import {hasStatus, isPassing} from '../../kube/client/errors'
import {Observer} from '../../observe/observer'
import {deleteJob} from '../delete/delete-job'
import {dismiss} from '../delete/dismiss'
import {checkForcing} from '../delete/force-delete'
import {saveLastEvidence} from '../delete/last-evidence'
import {isFree} from '../delete/leftovers'
import {lostTheRace} from '../delete/termination-errors'
import {outageOf, refuseObstructed, survey, waitUntilTerminated, warnOfRisks} from '../delete/wait-terminated'
import {sitOutOutage} from '../session/outage'
import {phaseWithTime} from '../session/result-lines'
import type {Session} from '../session/session'
import {liveJobOf} from '../session/tracking'
import {judgeAgain} from '../wait/judge-again'
import type {LaunchBackups} from './backups'
import type {LaunchOptions} from './launch'
import {type JobPlan, subjectOf} from './plan/plan'

interface Freeing extends LaunchOptions {
  backups: LaunchBackups
  /** It throws unless the new jobs will fit once the old ones are gone. */
  ensureRoom(): Promise<void>
}

/** Backs up and deletes the old jobs, and waits until the names are free. Gives the reason if the delete is called off. */
export async function freeNames(session: Session, fresh: JobPlan[], options: Freeing): Promise<string | undefined> {
  const cluster = await session.cluster()
  const {gates} = options
  const namesToFree = fresh.map(({nameToFree}) => nameToFree)
  const replaced = fresh.filter(({action}) => action === 'replace')
  const deletes = replaced.length > 0
  const noteDeleted = await saveLastEvidence(
    session,
    replaced.flatMap(({existing}) => existing ?? []),
  )
  // Old pods are watched from before the delete. Otherwise the usual case is a free name, which one look shows.
  const observer = new Observer(cluster, 'live', fresh.length)
  try {
    const leftovers = await survey(
      session,
      deletes ? observer : new Observer(cluster, 'once', fresh.length),
      namesToFree,
    )
    refuseObstructed(namesToFree, leftovers)
    warnOfRisks(session, options)
    const whyKept = deletes && (await checkBeforeDelete(session, observer, replaced, options))
    if (whyKept) return whyKept
    if (!gates?.haveBackup) await options.backups.save(fresh)
    // A supervisor would undo what follows, and a record that has ended would pass for the new job's.
    await mapInParallel(fresh, async ({supervision}) => supervision && dismiss(session, supervision, 'keeps-objects'))
    if (deletes) {
      await gates?.beforeDelete?.()
      await deleteOld(session, fresh, noteDeleted, options)
    } else if (leftovers.every(isFree)) return undefined
    const what = options.waitTerminated ? 'the old pods to terminate' : 'the old job to go'
    const titles = {doing: `Waiting for ${what}`, done: `Waited for ${what}`, subject: subjectOf(fresh)}
    await session.step(titles, (step) => waitUntilTerminated(session, observer, namesToFree, options, step))
    return undefined
  } finally {
    observer.stop()
  }
}

/**
 * Whatever would stop the wait for the old pods, or the creates after it, must stop the command now. Gives the reason to
 * keep the old job, if there is one.
 */
async function checkBeforeDelete(
  session: Session,
  observer: Observer,
  replaced: JobPlan[],
  {forceDeletePods, ensureRoom, due}: Freeing,
): Promise<string | undefined> {
  const namesToFree = replaced.map(({nameToFree}) => nameToFree)
  await sitOutOutage(() => isPassing(outageOf(observer, namesToFree)), session.signal)
  const outage = outageOf(observer, namesToFree)
  if (outage) throw outage
  if (forceDeletePods) await checkForcing(session, namesToFree)
  await ensureRoom()
  return due && judgeAgain(session, observer.cluster, liveJobOf(due.assessment), due)
}

async function deleteOld(
  session: Session,
  fresh: JobPlan[],
  noteDeleted: (old: Assessment) => void,
  {backups, waitTerminated}: Freeing,
): Promise<void> {
  const cluster = await session.cluster()
  const jobs = fresh.flatMap((plan) => (plan.action === 'replace' && plan.existing ? {plan, old: plan.existing} : []))
  const what = jobs.length === 1 ? 'the old job' : count(jobs.length, 'old job')
  await session.step({doing: `Deleting ${what}`, done: `Deleted ${what}`, subject: subjectOf(fresh)}, (step) =>
    mapInParallel(jobs, async ({plan, old}) => {
      const {kind, object} = plan.draft
      backups.expose(plan)
      try {
        await deleteJob(cluster, {kind, job: old.situation.snapshot.job}, waitTerminated ? undefined : 'Background')
      } catch (error) {
        if (hasStatus(error, 400, 401, 403, 422)) backups.noteRefusal(plan)
        throw hasStatus(error, 409) ? lostTheRace(object) : error
      }
      noteDeleted(old)
      const was = `${isFinal(old.report.phase) ? 'had' : 'had been'} ${phaseWithTime(old)}`
      session.emit({type: 'step-did', text: `deleted the old job, which ${was}`, subject: object.metadata.name})
      if (jobs.length === 1) step.note(was)
    }),
  )
}
