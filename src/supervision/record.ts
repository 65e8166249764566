import type {Finding} from '../contract/findings'
import type {AttemptReport} from '../contract/result'
import type {Declaration} from '../kinds/declared/declaration'
import type {Amounts} from '../kube/api/amounts'
import {isRecord} from '../kube/api/fields'
import type {KubeObject} from '../kube/api/objects'

const FORMAT = 'trainctl-record'
const VERSION = 1

/** The key of the record in its ConfigMap. */
export const RECORD_KEY = 'record.json'

/** Older attempts are only counted. */
export const MOST_REPORTED = 50

/**
 * - `launching`: the command that handed the job over is making its first attempt.
 * - `waiting`: the jobs of `--after` have yet to succeed, or its turn has yet to come.
 * - `following`: an attempt exists, and is waited for.
 * - `pausing`: that attempt is spent, and has not been deleted.
 * - `replacing`: its delete may have been sent.
 * - `creating`: the create of the next attempt may have been sent.
 */
export type Stage = 'launching' | 'waiting' | 'following' | 'pausing' | 'replacing' | 'creating' | 'ended'

/** `start`: it did not start in time. `failure`: it failed or stalled. Each has a budget. */
export type RetryReason = 'start' | 'failure'

export interface AvoidedNode {
  node: string
  isRequired: boolean
}

/** All that one turn of the retry loop hands to the next. */
export interface RetryState {
  /** Why each attempt so far was spent. */
  reasons: RetryReason[]
  /** The last of those attempts, the oldest first. */
  spent: AttemptReport[]
  avoided: AvoidedNode[]
  /** It is set while the last spent attempt has no successor. */
  due?: {
    /** Its exit code stands if no successor is made. */
    exitCode: number
    /** Its time to live removes it then, which is nobody's wish to stop. */
    expiresAt?: number
  }
}

export interface KeptObject {
  kind: string
  name: string
  /** Other jobs of the supervisor use it too, so it is kept until the last has ended. */
  isShared?: boolean
}

export const NO_RETRIES: RetryState = {reasons: [], spent: [], avoided: []}

/** A job that `--after` names. */
export interface Prerequisite {
  apiVersion: string
  kind: string
  name: string
  /** By these it is known across its attempts. Another job of its name does not count. */
  uid: string
  submissionId?: string
  hasSucceeded?: boolean
}

/** When each state of the present attempt was first seen. A record has these by the server's clock. */
export interface RecordedClocks {
  queuedSince?: number
  startingSince?: number
  blockedSince?: number
  /** The most steps toward a start that the job has taken while it was blocked. */
  startSteps?: number
  /** The admission that the start clock belongs to. */
  admittedAt?: string | null
  hasRunSinceAdmission: boolean
  hasEverRun: boolean
  /** No rank was seen to move from the first of these times to the second. */
  still?: [number, number]
}

export interface RecordedEnding {
  at: string
  exitCode: number
  /** A few words on why the wait ended, where that is not the job's own verdict. */
  note?: string
  /** What a command that had waited would have said besides. */
  findings: Finding[]
  /** It is absent for a job that was never made. */
  last?: AttemptReport
  /** The cleanup or a time to live removes the job, so its absence is nobody's wish to be rid of it. */
  isMeantToGo?: boolean
}

/** What the cluster keeps of a job across its attempts. It is masked, and its size is bounded. */
export interface JobRecord {
  /** The first attempt's type and metadata, with no spec. */
  job: KubeObject
  declaration?: Declaration
  accelerators: Amounts
  /** The name of the supervisor's Job. Without one, a command waits on `--after`. */
  supervisor?: string
  /** It is set where the supervisor serves several jobs, and counts from 0. */
  place?: number
  /** The job waits for its turn among this many. */
  maxParallel?: number
  /** The process that may write the record. One that finds another's name here stops. */
  writer: string
  writtenAt: string
  stage: Stage
  after: Prerequisite[]
  /** The newest attempt that is known to have been made. */
  uid?: string
  mostAttempts: number
  retry: RetryState
  clocks?: RecordedClocks
  /** The job's own objects. The supervisor owns them too, so that they outlast an attempt. */
  kept: KeptObject[]
  ending?: RecordedEnding
}

/** A record as it was read, and how its supervisor fares. */
export interface Supervision {
  record: JobRecord
  /** The ConfigMap that holds the record, without its data. */
  holder: KubeObject
  /** Why nobody is at work on a record that has not ended, as a clause. */
  whyDown?: string
}

export function recordText(record: JobRecord): string {
  return JSON.stringify({format: FORMAT, version: VERSION, ...record})
}

/** Gives `unreadable` for a record that is damaged or from a newer trainctl. */
export function parseRecord(text: string): JobRecord | 'unreadable' {
  try {
    const {format, version, ...record} = JSON.parse(text)
    const lists = [record.after, record.kept, record.retry.reasons, record.retry.spent, record.retry.avoided]
    const {apiVersion, kind, metadata} = record.job
    const isWhole =
      lists.every(Array.isArray) &&
      isRecord(record.accelerators) &&
      [apiVersion, kind, metadata.name, record.stage].every((each) => typeof each === 'string')
    return format === FORMAT && version === VERSION && isWhole ? record : 'unreadable'
  } catch {
    return 'unreadable'
  }
}

/** The number of the attempt that exists, or that is to be made next. */
export function attemptNumber({retry}: JobRecord): number {
  return retry.reasons.length + 1
}

/** Whether a record tells of this job, and not of an earlier or a later one of its name. */
export function isAttemptOf({uid, retry, ending}: JobRecord, jobUid: string): boolean {
  return jobUid === uid || jobUid === ending?.last?.uid || retry.spent.some((each) => each.uid === jobUid)
}

/** Whether a job is yet to be made under the name, although none has it now. */
export function holdsName({record: {stage, supervisor, ending}, whyDown}: Supervision): boolean {
  const isAbandoned = !supervisor && whyDown !== undefined
  return !ending && !isAbandoned && stage !== 'launching' && stage !== 'following'
}
