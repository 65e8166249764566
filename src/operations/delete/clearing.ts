import {parseTime} from '../../base/time'
import type {Assessment} from '../../diagnose/assess'
import {isFinal} from '../../diagnose/phase'
import {createdAt} from '../../kube/api/metadata'
import {attemptNumber} from '../../supervision/record'

/** A job shows as Failed until its supervisor has judged the failure, which takes long while that is down. */
export function mayBeTriedAgain({report, situation: {snapshot}}: Assessment): boolean {
  const record = snapshot.supervision?.record
  if (report.phase !== 'Failed' || !record || record.ending) return false
  return record.retry.due !== undefined || attemptNumber(record) < record.mostAttempts
}

/** Whether a job has been over for that long. One whose supervisor has not ended may yet be tried again. */
export function hasBeenOverFor(ms: number, {report, situation: {snapshot, now}}: Assessment): boolean {
  const {supervision, job} = snapshot
  if (!isFinal(report.phase) || (supervision && !supervision.record.ending)) return false
  // The server's time is known only to a second, so an end may seem to be ahead.
  return Math.max(0, now - (parseTime(report.endedAt) ?? createdAt(job))) >= ms
}
