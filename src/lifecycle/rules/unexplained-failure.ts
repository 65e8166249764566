import {isError} from '../../contract/findings'
import {hintOf} from '../../contract/hints'
import {oneLine, sentence} from '../../text/phrases'
import {podsAreKnown} from '../phase'
import {type Diagnosis, diagnosis, type Situation} from '../situation'

/** A failed job always has a cause to show, if only in its controller's words. */
export function unexplainedFailure({phase, status, snapshot, command}: Situation, found: Diagnosis[]): Diagnosis[] {
  if (phase !== 'Failed' || found.some(isError)) return []
  const words = oneLine([status.reason, status.message].filter(Boolean).join(': ')) || 'it gives no reason'
  const failed = snapshot.pods.find((pod) => pod.status?.phase === 'Failed' && !pod.metadata.deletionTimestamp)
  const podWords = oneLine([failed?.status?.reason, failed?.status?.message].filter(Boolean).join(': '))
  const hasNoPods = snapshot.pods.length + snapshot.deletedPods.length === 0
  const pods = failed
    ? sentence(`Pod ${failed.metadata.name} failed${podWords ? `: ${podWords}` : ', and gives no reason'}`)
    : hasNoPods && !podsAreKnown(snapshot)
      ? 'Its pods, if any are left, may say more.'
      : `${hasNoPods ? 'No pod is left' : 'No pod shows a failure'} to say more.`
  return [
    diagnosis('container-failed', {
      headline: oneLine(status.message ?? status.reason ?? 'its controller gives no reason', 160),
      message: `The controller failed the job: ${sentence(words)} ${pods}`,
      hint: hasNoPods
        ? hintOf('To see why before the pods are removed, run it again and wait:', command('recreate', '--wait'))
        : undefined,
      failure: 'unknown',
    }),
  ]
}
