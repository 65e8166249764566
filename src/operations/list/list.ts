import {atMost} from '../../base/parallel'
import {compareNaturally, count} from '../../base/phrases'
import {clusterError} from '../../contract/command-error'
import {finding} from '../../contract/findings'
import type {LogsNeeded} from '../../contract/job-fields'
import type {Phase} from '../../contract/result'
import {submitterOf} from '../../contract/submitter'
import {firstMadeAt} from '../../diagnose/across-attempts'
import type {Assessment} from '../../diagnose/assess'
import {satisfies} from '../../kube/api/label-selector'
import {uidOf} from '../../kube/api/metadata'
import type {KubeObject} from '../../kube/api/objects'
import {queryFor} from '../../kube/api/query'
import {Changes} from '../../observe/changes'
import type {JobTracker, TrackerOptions} from '../../observe/job-tracker'
import {LogSampler} from '../../observe/log-sampler'
import {Observer} from '../../observe/observer'
import {lookForJobs, type Targets} from '../find/find-jobs'
import {FollowedRecords} from '../find/followed-records'
import {wholesAmong} from '../find/parts'
import {
  assessAbsent,
  findKnownJobs,
  type KnownJob,
  lookForKnownJobs,
  supervisionsOf,
  withRecords,
} from '../find/recorded-jobs'
import {noteEndings} from '../find/runs'
import {servedJobTypes} from '../find/served-kinds'
import {assessAll} from '../session/overview'
import type {Session} from '../session/session'
import {track} from '../session/tracking'

export interface ListRequest {
  targets: Targets
  phases?: Phase[]
  /** Only the jobs that this user submitted. */
  user?: string
  /** How much of a job's progress is shown. Only what is shown is read. */
  progress: 'none' | 'figures' | 'whole'
  /** The logs that what is shown depends on. No others are read. */
  logs: LogsNeeded
}

/** The list waits this long for the progress of its jobs. */
const FILL_MS = 10_000
const REFILL_MS = 200

/** While progress is being read, it emits the list as it stands. */
export async function listJobs(session: Session, request: ListRequest): Promise<Assessment[]> {
  const {targets, phases} = request
  const found =
    targets.references.length > 0
      ? await findKnownJobs(session, targets, 'show')
      : (await lookForKnownJobs(session, targets, 'show')).found
  const jobs = ofUser(found, request)
  const observer = new Observer(await session.cluster(), 'once', breadthOf(targets))
  const sampler = new LogSampler(observer.cluster, (each) => session.tell(each))
  const options = {...progressOptions(request, sampler), supervisionOf: supervisionsOf(jobs)}
  const trackers = jobs.flatMap((job) => (job.isAbsent ? [] : track(session, observer, job, depthOf(request), options)))
  try {
    const first = await assessAll(trackers, phases, request.logs)
    // An ending that was judged without its logs would go into the history with the wrong cause.
    if (request.logs === 'all') noteEndings(session, first)
    const assessments = await withProgress(
      session,
      trackers,
      [...first, ...(await assessRecorded(session, jobs))],
      phases,
    )
    noteUnread(session, assessments, sampler)
    return inListOrder(assessments, phases)
  } finally {
    for (const tracker of trackers) tracker.stop()
  }
}

/** The user whose jobs `--mine` lists. */
export async function ownName(session: Session): Promise<string> {
  const user = await (await session.cluster()).user()
  if (user) return user
  throw clusterError(
    'The API server will not say who you are, so your jobs cannot be told from others.',
    'It takes Kubernetes 1.28, and the right to create selfsubjectreviews. Otherwise give your jobs a label, and use -l.',
  )
}

function ofUser(jobs: KnownJob[], {user}: ListRequest): KnownJob[] {
  return user === undefined ? jobs : jobs.filter(({job}) => submitterOf(job) === user)
}

/** A row needs no logs, so the record alone will do for a job that is not there. */
function assessRecorded(session: Session, jobs: KnownJob[]): Promise<Assessment[]> {
  return Promise.all(jobs.flatMap((job) => (job.isAbsent ? assessAbsent(session, job, 'record') : [])))
}

function depthOf({logs}: ListRequest): TrackerOptions['depth'] {
  return logs === 'none' ? 'family' : 'brief'
}

function progressOptions({progress, logs, phases}: ListRequest, sampler: LogSampler): Partial<TrackerOptions> {
  if (progress === 'none' || logs !== 'all' || phases?.includes('Running') === false) return {}
  return {progress: {logs: sampler, listens: 'for-stalls'}, hidesLastLine: progress !== 'whole'}
}

function lacksProgress({situation: {snapshot}, report, wants}: Assessment): boolean {
  return snapshot.progressCheckedAt === 0 && report.phase === 'Running' && wants.progress.some(({ended}) => !ended)
}

/** Judges each running job again once its logs have been sampled. */
async function withProgress(
  session: Session,
  trackers: JobTracker[],
  first: Assessment[],
  phases: Phase[] | undefined,
): Promise<Assessment[]> {
  if (!first.some(lacksProgress)) return first
  const latest = [...first]
  const show = (): void => session.emit({type: 'listed', jobs: inListOrder(latest, phases), isFilling: true})
  const filling = trackers.map(async (tracker, place) => {
    if (!lacksProgress(first[place] as Assessment)) return
    await tracker.progress?.pending
    latest[place] = await tracker.settle()
  })
  if (trackers.some(({progress}) => progress?.pending)) show()
  const timer = setInterval(show, REFILL_MS)
  await atMost(FILL_MS, Promise.allSettled(filling))
  clearInterval(timer)
  session.signal.throwIfAborted()
  return [...latest]
}

function isUnread(job: Assessment, sampler: LogSampler): boolean {
  return lacksProgress(job) && !sampler.isRefused(job.report.namespace)
}

/** A job with no figures would otherwise pass for one that prints none, and so for a healthy one. */
function noteUnread(session: Session, jobs: Assessment[], sampler: LogSampler): void {
  const unread = jobs.filter((job) => isUnread(job, sampler))
  const [only, another] = unread
  if (!only) return
  const whose = another ? count(unread.length, 'running job') : only.report.name
  session.tell(finding('source-missing', `Could not read the logs of ${whose} in time, so a stall there is not shown.`))
}

/** Emits the list again whenever it may have changed, until the command is interrupted or its reader leaves. */
export async function watchList(session: Session, request: ListRequest): Promise<void> {
  const {targets, phases} = request
  const cluster = await session.cluster()
  // A plain look first, for its errors: a bad selector, a kind that is not served, no right to list.
  await lookForJobs(session, targets, 'show')
  const observer = new Observer(cluster, 'live', breadthOf(targets))
  const namespace = targets.allNamespaces ? null : (session.namespace ?? cluster.namespace)
  const sources = (targets.kinds ?? (await servedJobTypes(session.kinds, cluster)).types).map((kind) =>
    observer.gather(queryFor(kind, {namespace})),
  )
  const changes = new Changes(AbortSignal.any([session.signal, session.outputClosed]))
  const trackers = new Map<string, JobTracker>()
  const sampler = new LogSampler(cluster, (each) => session.tell(each))
  const records = new FollowedRecords(session, observer, targets, namespace)
  let supervisions = supervisionsOf([])
  const options = {
    ...progressOptions(request, sampler),
    supervisionOf: (job: KubeObject) => supervisions(job),
    onChange: () => changes.notify(),
  }
  let fillsUntil: number | undefined
  observer.subscribe(() => changes.notify())
  try {
    for (await observer.answers([...sources, records.source]); ; await changes.next(1000)) {
      if (sources.every(({error, state}) => error && state !== 'stale')) throw sources[0]?.error
      const recorded = await records.current()
      const present = new Set<string>()
      const matching = sources
        .flatMap(({objects}) => [...objects.values()])
        .flatMap((job) => {
          const kind = session.kinds.asJob(job)
          const isNamed =
            targets.references.length === 0 ||
            targets.references.some((each) => each.name === job.metadata.name && (each.kind ?? kind)?.id === kind?.id)
          const isSelected = !targets.selector || satisfies(job.metadata.labels ?? {}, targets.selector)
          return kind && isNamed && isSelected ? {kind, job} : []
        })
      const known = ofUser(withRecords(session, wholesAmong(session.kinds, matching), recorded, targets), request)
      supervisions = supervisionsOf(known)
      for (const {kind, job} of known.filter(({isAbsent}) => !isAbsent)) {
        present.add(uidOf(job))
        if (!trackers.has(uidOf(job)))
          trackers.set(uidOf(job), track(session, observer, {kind, job}, depthOf(request), options))
      }
      for (const [uid, tracker] of trackers) if (!present.has(uid) && trackers.delete(uid)) tracker.stop()
      const jobs = inListOrder(
        [...(await assessAll([...trackers.values()], phases, request.logs)), ...(await assessRecorded(session, known))],
        phases,
      )
      fillsUntil ??= performance.now() + FILL_MS
      const isFilling = performance.now() < fillsUntil && jobs.some((job) => isUnread(job, sampler))
      session.emit({type: 'listed', jobs, isFilling, outage: observer.outage})
    }
  } catch (error) {
    if (!session.outputClosed.aborted) throw error
  } finally {
    for (const tracker of trackers.values()) tracker.stop()
    observer.stop()
  }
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
        firstMadeAt(a) - firstMadeAt(b) ||
        compareNaturally(a.report.name, b.report.name),
    )
}
