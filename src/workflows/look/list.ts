import {EXIT} from '../../contract/exit-codes'
import type {Phase} from '../../contract/result'
import {kindAsJob} from '../../kinds/registry'
import {satisfies} from '../../kubernetes/label-selector'
import {createdAt, uidOf} from '../../kubernetes/metadata'
import {queryFor} from '../../kubernetes/query'
import type {Assessment} from '../../lifecycle/assess'
import {logKey} from '../../lifecycle/snapshot'
import {Changes} from '../../observe/changes'
import type {JobTracker} from '../../observe/job-tracker'
import {Observer} from '../../observe/observer'
import {compareNaturally} from '../../text/phrases'
import {findJobs, lookForJobs, type Targets} from '../find/find-jobs'
import {enclosingJobOf} from '../find/parts'
import {noteEndings} from '../find/runs'
import {servedJobTypes} from '../find/served-kinds'
import type {Session} from '../session/session'
import {track} from '../session/tracking'

const MOST_TROUBLED = 40
const MOST_LOGS = 160
const MOST_LOGS_OF_ONE = 64

export async function listJobs(session: Session, targets: Targets, phases: Phase[] | undefined): Promise<Assessment[]> {
  const jobs =
    targets.references.length > 0
      ? await findJobs(session, targets, 'show')
      : (await lookForJobs(session, targets, 'show')).found
  const observer = new Observer(await session.cluster(), 'once', breadthOf(targets))
  const trackers = jobs.map((job) => track(session, observer, job, 'brief'))
  const assessments = await settleAll(trackers, phases)
  noteEndings(session, assessments)
  return inListOrder(assessments, phases)
}

/** Shows the list again whenever it may have changed, until the command is interrupted or its reader leaves. */
export async function watchList(
  session: Session,
  targets: Targets,
  phases: Phase[] | undefined,
  show: (jobs: Assessment[], outage?: Error) => void,
): Promise<number> {
  const cluster = await session.cluster()
  // A plain look first, for its errors: a bad selector, a kind that is not served, no right to list.
  await lookForJobs(session, targets, 'show')
  const observer = new Observer(cluster, 'live', breadthOf(targets))
  const namespace = targets.allNamespaces ? null : (session.namespace ?? cluster.namespace)
  const feeds = (targets.kinds ?? (await servedJobTypes(cluster)).types).map((kind) =>
    observer.gather(queryFor(kind, {namespace})),
  )
  const changes = new Changes(AbortSignal.any([session.signal, session.outputClosed]))
  const trackers = new Map<string, JobTracker>()
  observer.subscribe(() => changes.notify())
  try {
    for (await observer.answers(feeds); ; await changes.next(1000)) {
      if (feeds.every(({error, state}) => error && state !== 'stale')) throw feeds[0]?.error
      const present = new Set<string>()
      for (const job of feeds.flatMap(({objects}) => [...objects.values()])) {
        const kind = kindAsJob(job)
        const isNamed =
          targets.references.length === 0 ||
          targets.references.some((each) => each.name === job.metadata.name && (each.kind ?? kind)?.id === kind?.id)
        if (
          !kind ||
          enclosingJobOf(job) ||
          !isNamed ||
          (targets.selector && !satisfies(job.metadata.labels ?? {}, targets.selector))
        )
          continue
        present.add(uidOf(job))
        if (!trackers.has(uidOf(job))) trackers.set(uidOf(job), track(session, observer, {kind, job}, 'brief'))
      }
      for (const [uid, tracker] of trackers) if (!present.has(uid) && trackers.delete(uid)) tracker.stop()
      show(inListOrder(await settleAll([...trackers.values()], phases), phases), observer.outage)
    }
  } catch (error) {
    if (session.outputClosed.aborted) return EXIT.done
    throw error
  } finally {
    observer.stop()
  }
}

/** A look at every job, then a closer one at the newest of those in trouble, so that their cause is the one that `describe` gives. */
async function settleAll(trackers: JobTracker[], phases: Phase[] | undefined): Promise<Assessment[]> {
  const looks = await Promise.all(trackers.map(async (tracker) => ({tracker, assessment: await tracker.settle()})))
  const troubled = looks
    .filter(({assessment}) => isTroubled(assessment) && (phases?.includes(assessment.report.phase) ?? true))
    .sort((a, b) => createdAt(b.assessment.situation.snapshot.job) - createdAt(a.assessment.situation.snapshot.job))
  let logs = 0
  const chosen = troubled.slice(0, MOST_TROUBLED).filter(({assessment}) => {
    logs += Math.min(MOST_LOGS_OF_ONE, new Set(assessment.wants.logs.map(logKey)).size)
    return logs <= MOST_LOGS
  })
  await Promise.all(
    chosen.map(async (look) => {
      look.tracker.deepen(MOST_LOGS_OF_ONE)
      look.assessment = await look.tracker.settle()
    }),
  )
  return looks.map(({assessment}) => assessment)
}

function isTroubled({report}: Assessment): boolean {
  return report.findings.some(({severity, code}) => severity !== 'info' || code === 'starting')
}

function breadthOf({allNamespaces}: Targets): 'cluster' | 'namespace' {
  return allNamespaces ? 'cluster' : 'namespace'
}

/** Oldest first within a namespace, so that the newest are next to the prompt. */
function inListOrder(jobs: Assessment[], phases: Phase[] | undefined): Assessment[] {
  return jobs
    .filter(({report}) => phases?.includes(report.phase) ?? true)
    .sort(
      (a, b) =>
        (a.report.namespace === b.report.namespace ? 0 : compareNaturally(a.report.namespace, b.report.namespace)) ||
        createdAt(a.situation.snapshot.job) - createdAt(b.situation.snapshot.job) ||
        compareNaturally(a.report.name, b.report.name),
    )
}
