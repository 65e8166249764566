import {finding} from '../../contract/findings'
import {acrossAttempts} from '../../diagnose/across-attempts'
import {type Assessment, assess} from '../../diagnose/assess'
import {isFinal} from '../../diagnose/phase'
import {isOfSubmission} from '../../draft/identity'
import type {JobKind} from '../../kinds/job-kind'
import {uidOf} from '../../kube/api/metadata'
import type {KubeObject} from '../../kube/api/objects'
import {isKind} from '../../kube/api/resources'
import type {LiveJob} from '../../observe/inspect'
import {savedKindOf} from '../../snapshot/saved-kind'
import {bareSnapshot, type Snapshot} from '../../snapshot/snapshot'
import {attemptNumber, isAttemptOf, type JobRecord, type Supervision} from '../../supervision/record'
import {jobKey} from '../session/job-names'
import type {Session} from '../session/session'
import {inOrder, lookForJobs, type Purpose, requireFound, type Search, type Targets} from './find-jobs'
import type {JobReference} from './job-references'
import {recallRuns} from './kept-runs'
import {readRecords, withHealth} from './records'
import {assessmentOf, knownRun} from './runs'

/** A job as the user knows it. Only its record may be there: before it is made, between attempts, or after a cleanup. */
export interface KnownJob extends LiveJob {
  supervision?: Supervision
  /** No object has the name, and `job` is only what the record says of it. */
  isAbsent?: boolean
}

/** Finds at least one job, live or recorded, or else ends the command with exit 5. */
export async function findKnownJobs(session: Session, targets: Targets, purpose?: Purpose): Promise<KnownJob[]> {
  return requireFound(session, targets, await lookForKnownJobs(session, targets, purpose))
}

export async function lookForKnownJobs(
  session: Session,
  targets: Targets,
  purpose: Purpose = 'act',
): Promise<Search<KnownJob>> {
  const reading = readRecords(session, targets)
    .then((read) => withHealth(session, read))
    .then(
      (records) => ({records, error: undefined}),
      (error: Error) => ({records: [], error}),
    )
  const {found, missing} = await lookForJobs(session, targets, purpose)
  const {records, error} = await reading
  // A job that was not found may be one that only its record knows.
  if (error && (purpose === 'act' || missing.length > 0 || session.signal.aborted)) throw error
  if (error)
    session.tell(
      finding(
        'source-missing',
        `Supervisors' records could not be read, so only present attempts are shown: ${error.message}`,
      ),
    )
  const known = withRecords(session, found, records, targets)
  const isRecorded = (reference: JobReference): boolean =>
    known.some(({job, isAbsent}) => isAbsent && isMeantBy(reference, job))
  return {found: inOrder(known, targets), missing: missing.filter((each) => !isRecorded(each))}
}

function isMeantBy({name, kind, namespace}: JobReference, job: KubeObject): boolean {
  return (
    name === job.metadata.name && (!kind || isKind(job, kind)) && (!namespace || namespace === job.metadata.namespace)
  )
}

/** Gives each live job its record, and adds the jobs of which only the record is there. */
export function withRecords(session: Session, found: LiveJob[], records: Supervision[], targets: Targets): KnownJob[] {
  const byKey = new Map(records.map((each) => [jobKey(each.record.job), each]))
  const present = found.map((live): KnownJob => {
    const supervision = byKey.get(jobKey(live.job))
    byKey.delete(jobKey(live.job))
    return supervision && isOfRecord(live.job, supervision.record) ? {...live, supervision} : live
  })
  // A job that someone has deleted is still there for whoever names it.
  const isShown = ({record: {ending}}: Supervision): boolean =>
    targets.references.length > 0 || !ending?.last || Boolean(ending.isMeantToGo)
  const absent = [...byKey.values()].filter(isShown).map((each) => absentJob(session, each))
  return [...present, ...absent]
}

/** For a tracker, which asks by the job. */
export function supervisionsOf(jobs: KnownJob[]): (job: KubeObject) => Supervision | undefined {
  const byUid = new Map(jobs.map(({job, supervision}) => [uidOf(job), supervision]))
  return (job) => byUid.get(uidOf(job))
}

/** An attempt that has just been made is known by its submission id, before the record has its UID. */
export function isOfRecord(job: KubeObject, record: JobRecord): boolean {
  return isAttemptOf(record, uidOf(job)) || isOfSubmission(job, record.job, attemptNumber(record))
}

export function absentJob(session: Session, supervision: Supervision): KnownJob {
  const {record, holder} = supervision
  const {creationTimestamp, uid} = holder.metadata
  const {name, namespace, labels, annotations} = record.job.metadata
  const metadata = {name, namespace, labels, annotations, uid: record.uid ?? uid, creationTimestamp}
  const job = {apiVersion: record.job.apiVersion, kind: record.job.kind, metadata, spec: {}}
  const kind: JobKind = savedKindOf(session.kinds, {job, declaration: record.declaration}) ?? session.kinds.asOwner(job)
  return {kind, job, supervision, isAbsent: true}
}

/** Judges a job of which only the record is there. With `runs`, it reads the last attempt's pods and logs too. */
export async function assessAbsent(
  session: Session,
  {kind, job, supervision}: KnownJob,
  reads: 'record' | 'runs' = 'runs',
): Promise<Assessment> {
  const now = (await session.cluster()).now()
  const judge = (snapshot: Snapshot): Assessment =>
    assess({...snapshot, supervision}, kind, now, session.secrets.masker)
  const nothing = bareSnapshot(job)
  if (!supervision?.record.uid) return judge(nothing)
  if (reads === 'runs') await recallRuns(session, supervision)
  const run = reads === 'runs' ? knownRun(session, uidOf(job)) : undefined
  if (!run) return judge({...nothing, gone: 'deleted'})
  const kept = run.evidence.snapshot
  const snapshot: Snapshot = {
    ...kept,
    pods: [],
    deletedPods: [...kept.pods, ...kept.deletedPods],
    gone: 'deleted',
    isRecalled: true,
  }
  if (!isFinal(run.summary.run.lastPhase)) return judge(snapshot)
  const {
    report: {run: _, ...report},
    situation,
    ...judged
  } = assessmentOf(run)
  return acrossAttempts(
    {...judged, report, situation: {...situation, now, snapshot: {...snapshot, supervision}}},
    supervision,
  )
}
