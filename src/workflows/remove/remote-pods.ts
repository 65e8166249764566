import {finding} from '../../contract/findings'
import {runsElsewhere} from '../../kinds/queues/registry'
import type {Assessment} from '../../lifecycle/assess'
import {isFinal} from '../../lifecycle/phase'
import type {Session} from '../session/session'

/** The wait for a job's pods to go sees only this cluster. */
export function warnOfRemotePods(session: Session, {situation: {kind, snapshot, phase}}: Assessment): void {
  if (isFinal(phase) || !runsElsewhere(snapshot.job, kind)) return
  const message = `${kind.id}/${snapshot.job.metadata.name} runs in another cluster, under MultiKueue. trainctl waits for the job and its Workload to go, but cannot see its pods, which may outlast them.`
  session.ledger.add(
    finding('risky-action', message, {
      hint: 'Check the worker cluster before anything else writes where those pods do.',
    }),
  )
}
