import {mapInParallel} from '../../cluster/parallel'
import {EXIT} from '../../contract/exit-codes'
import {finding} from '../../contract/findings'
import {hintOf} from '../../contract/hints'
import {hasVerdict} from '../../lifecycle/phase'
import type {JobDraft} from '../../submission/draft'
import {submissionIdOf} from '../../submission/identity'
import {typeOf} from '../find/served-kinds'
import {deleteJob} from '../remove/delete-job'
import {commandFor, referenceTo} from '../session/job-names'
import type {Session} from '../session/session'

export type Cleanup = 'never' | 'on-abort' | 'always'

const ABORTS: (number | null)[] = [EXIT.timeout, EXIT.stuck, EXIT.hungUp, EXIT.interrupted, EXIT.terminated]

/** CI systems follow a signal with a kill, some within 7 s. */
const AFTER_SIGNAL_MS = 4000
const OTHERWISE_MS = 25_000

/** Deletes, as `--cleanup` asks, jobs that this command created. The submission id proves which those are. */
export async function cleanUp(
  session: Session,
  policy: Cleanup,
  created: JobDraft[],
  commandExitCode: number,
): Promise<void> {
  const due = created.filter(({object}) => {
    const exitCode = session.ledger.entryFor(object)?.report.exitCode
    const wasCutShort = !session.ledger.entryFor(object)?.assessment && ABORTS.includes(commandExitCode)
    return policy === 'always' || (policy === 'on-abort' && (wasCutShort || ABORTS.includes(exitCode ?? null)))
  })
  if (due.length === 0) return
  const cluster = await session.lastResort(commandExitCode > 128 ? AFTER_SIGNAL_MS : OTHERWISE_MS)
  await mapInParallel(due, async ({kind, object}) => {
    try {
      const job = await cluster.get(await typeOf(cluster, object), object.metadata.namespace, object.metadata.name)
      if (!job || submissionIdOf(job) !== submissionIdOf(object)) return
      const entry = session.ledger.entryFor(object)
      // The job may have ended since the wait last saw it. And some verdicts are only in an event, or are taken back.
      const hasEnded = hasVerdict(kind.status({job, parts: [], pods: []})) || entry?.assessment?.verdict !== undefined
      const isKept = policy === 'on-abort' && hasEnded
      if (!isKept) await deleteJob(cluster, {kind, job})
      if (!hasEnded && entry?.assessment) void session.history.record({assessment: entry.assessment, isDeleted: true})
      session.reporter.say(
        `${isKept ? 'kept, since it has ended' : 'deleted'} (--cleanup ${policy})`,
        object.metadata.name,
      )
      if (entry) entry.next = undefined
    } catch (error) {
      const message = `--cleanup could not delete ${referenceTo(object)}: ${(error as Error).message}`
      session.ledger.add(
        finding('cluster-error', message, {
          severity: 'warning',
          hint: hintOf('To delete it:', commandFor(session, 'delete', object)),
        }),
      )
    }
  })
}
