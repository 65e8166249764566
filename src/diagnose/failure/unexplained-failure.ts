import {gistOf, wholeOf} from '../../base/gist'
import {sentence} from '../../base/phrases'
import {isError} from '../../contract/findings'
import {adviceWith, type Hint, hintOf} from '../../contract/hints'
import {seeControllersLog} from '../next-step'
import {podsAreKnown} from '../phase'
import {type Diagnosis, diagnosis, type Situation} from '../situation'

/** A failed job always has a cause to show, if only in its controller's words. */
export function unexplainedFailure(situation: Situation, found: Diagnosis[]): Diagnosis[] {
  const {phase, status, snapshot} = situation
  if (phase !== 'Failed' || found.some(isError)) return []
  const words = wholeOf([status.reason, status.message].filter(Boolean).join(': ')) || 'it gives no reason'
  const failed = snapshot.pods.find((pod) => pod.status?.phase === 'Failed' && !pod.metadata.deletionTimestamp)
  const podWords = wholeOf([failed?.status?.reason, failed?.status?.message].filter(Boolean).join(': '))
  const hasNoPods = snapshot.pods.length + snapshot.deletedPods.length === 0
  const silence =
    hasNoPods && !podsAreKnown(snapshot)
      ? 'Its pods, if any are left, may say more.'
      : `${hasNoPods ? 'No pod is left' : 'No pod shows a failure'} to say more.`
  const pods = failed
    ? sentence(`Pod ${failed.metadata.name} failed${podWords ? `: ${podWords}` : ', and gives no reason'}`)
    : silence
  return [
    diagnosis('container-failed', {
      headline: gistOf(status.message ?? status.reason ?? 'its controller gives no reason'),
      message: `The controller failed the job: ${sentence(words)} ${pods}`,
      hint: adviceOf(situation, hasNoPods),
      failure: 'unknown',
    }),
  ]
}

function adviceOf({kind, status, command}: Situation, hasNoPods: boolean): Hint {
  const declared = Object.entries(kind.declaration?.advice ?? {}).find(([reason]) =>
    status.reason?.startsWith(reason),
  )?.[1]
  if (hasNoPods)
    return (
      declared ??
      hintOf('To see why before the pods are removed, run it again and wait:', command('recreate', '--wait'))
    )
  const words = declared ?? seeControllersLog(kind)
  return adviceWith(words, 'To read its logs:', command('logs'))
}
