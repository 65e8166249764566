import {EXIT} from '../contract/exit-codes'
import {kindAndName} from '../kinds/kind-names'
import {attemptNumber, type JobRecord, type RecordedEnding} from '../supervision/record'
import type {Ending, Goal, Outcome} from './goal'
import {deletedUnseen} from './verdict'

/** A supervisor's ending waits this long for its cleanup, and for the follower's own sight of the end. */
const LAST_STEPS_MS = 30_000

/** What a command knows while it follows a job that has a record. */
export interface Standing {
  record: JobRecord
  /** The record's newest attempt is there, or was while it was followed. */
  hasJob: boolean
  /** How the command's own wait for that attempt has ended. */
  own?: Outcome
  /** The supervisor had ended before the command began. */
  wasOver: boolean
  /** The record has been deleted. */
  isDismissed: boolean
  /** When the command first saw the record's ending, and that the supervisor was down. */
  endedAt?: number
  downSince?: number
}

/** Whether the wait for a supervised job is over, and how. */
export function supervisedEnding(standing: Standing, goal: Goal, now: number): Ending | undefined {
  const {record, hasJob, own, isDismissed, downSince} = standing
  if (record.ending) return afterEnding(standing, record.ending, now)
  if (isDismissed)
    return hasJob ? own?.ending : deletedUnseen(kindAndName({...record.job, name: record.job.metadata.name}))
  // The command's own goal and limits hold, whatever the supervisor will do.
  if (own && own.assessment.verdict === undefined && own.ending.exitCode !== EXIT.notFound) return own.ending
  if (downSince === undefined) return undefined
  const isLongDown = now - downSince >= goal.stuckAfterMs
  if (!hasJob || record.retry.due) return isLongDown ? {exitCode: EXIT.stuck, note: 'unsupervised'} : undefined
  const isLast = own?.ending.exitCode === EXIT.done || attemptNumber(record) >= record.mostAttempts
  return isLast || isLongDown ? own?.ending : undefined
}

function afterEnding(standing: Standing, ending: RecordedEnding, now: number): Ending | undefined {
  const {exitCode, note, isMeantToGo} = ending
  const {record, hasJob, own, wasOver, isDismissed, endedAt = now} = standing
  const isLate = now - endedAt >= LAST_STEPS_MS
  if (record.stage !== 'ended' && !isDismissed && !isLate) return undefined
  const isCleanedUp = isMeantToGo && own?.ending.exitCode === EXIT.notFound
  if (!hasJob || isCleanedUp) return {exitCode, note}
  // A time to live can remove a job while its supervisor is down, and the command may have seen it succeed.
  if (exitCode === EXIT.notFound && own?.assessment.verdict === EXIT.done) return own.ending
  const isVerdict = exitCode <= EXIT.invalid
  // A supervisor that gave up on a limit has left the job running, and it may yet end.
  if (!isVerdict) return wasOver ? own?.ending : {exitCode, note}
  if (!own && !isLate) return undefined
  // Proof against a success counts, whoever has it.
  return exitCode === EXIT.done && own?.ending.exitCode === EXIT.jobFailed ? own.ending : {exitCode, note}
}
