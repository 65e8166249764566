import {formatDuration} from '../../base/duration'
import {highest} from '../../base/sums'
import {CommandError, notFoundError} from '../../contract/command-error'
import {EXIT} from '../../contract/exit-codes'
import {finding} from '../../contract/findings'
import {hintOf} from '../../contract/hints'
import type {Assessment} from '../../diagnose/assess'
import {trueCondition} from '../../kube/api/metadata'
import type {Pod} from '../../kube/api/objects'
import {gracePeriodMs, hasEnded} from '../../kube/api/pods'
import {Changes} from '../../observe/changes'
import type {JobTracker} from '../../observe/job-tracker'
import {MOST_LISTED, whatHolds} from '../delete/termination-errors'
import {BEYOND_GRACE_MS} from '../delete/wait-terminated'
import {referenceTo} from '../session/job-names'
import type {Session} from '../session/session'

export function livePods({situation}: Assessment): Pod[] {
  return situation.snapshot.pods.filter((pod) => !hasEnded(pod))
}

export function isAtRest(assessment: Assessment): boolean {
  const {report, situation} = assessment
  return (
    report.phase === 'Suspended' &&
    situation.status.state === 'suspended' &&
    !situation.status.claimsRunning &&
    livePods(assessment).length === 0
  )
}

export function isUnderWay({report: {phase}, situation: {status}}: Assessment): boolean {
  return (
    phase === 'Queued' ||
    (phase !== 'Suspended' && status.state !== 'suspended' && !trueCondition(status.conditions, 'Suspended'))
  )
}

export async function awaitSwitch(
  session: Session,
  tracker: JobTracker,
  isDone: (assessment: Assessment) => boolean,
  givenLimitMs: number | undefined,
): Promise<Assessment> {
  const limitMs = givenLimitMs ?? highest(livePods(tracker.assess()).map(gracePeriodMs), 0) + BEYOND_GRACE_MS
  const giveUpAt = performance.now() + limitMs
  const changes = new Changes(session.signal)
  const unsubscribe = tracker.observer.subscribe(() => changes.notify())
  let isRefreshed = false
  try {
    for (;;) {
      const assessment = await tracker.settle()
      const {report, situation, verdict} = assessment
      const name = referenceTo(situation.snapshot.job)
      if (report.phase === 'Terminating') throw notFoundError(`${name} was deleted meanwhile.`)
      if (verdict)
        throw new CommandError(verdict, [
          finding('conflict', `${name} failed meanwhile: ${report.summary}.`, {
            hint: hintOf('To see why:', situation.command('describe')),
          }),
        ])
      if (verdict === EXIT.done || (isDone(assessment) && !tracker.isStale)) return assessment
      if (performance.now() >= giveUpAt) {
        // The change may have come behind a silent connection, or while this process was stopped.
        if (!isRefreshed) {
          await tracker.refresh()
          isRefreshed = true
          continue
        }
        // After a resume, pods are what is hoped for.
        const details = (report.phase === 'Suspended' ? livePods(assessment) : [])
          .slice(0, MOST_LISTED)
          .map((pod) => whatHolds(pod, situation.now))
        const message = `After ${formatDuration(limitMs)}, ${name} is ${report.phase}, and ${details.length > 0 ? 'has pods left' : 'its controller has not acted'}.`
        throw new CommandError(EXIT.timeout, [
          finding('timeout', message, {
            details,
            hint: 'Run the command again, or allow more time with --terminate-timeout.',
          }),
        ])
      }
      await changes.next(Math.min(1000, giveUpAt - performance.now()))
    }
  } finally {
    unsubscribe()
  }
}
