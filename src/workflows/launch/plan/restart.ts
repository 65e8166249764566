import {CommandError, usageError} from '../../../contract/command-error'
import {EXIT} from '../../../contract/exit-codes'
import {finding} from '../../../contract/findings'
import {checksOf} from '../../../kinds/registry'
import {valueAt} from '../../../kubernetes/fields'
import {isTerminating, uidOf} from '../../../kubernetes/metadata'
import {trimNode} from '../../../kubernetes/nodes'
import type {Node} from '../../../kubernetes/objects'
import {NODE} from '../../../kubernetes/resources'
import type {Assessment} from '../../../lifecycle/assess'
import type {Outcome} from '../../../lifecycle/goal'
import type {Reason} from '../../../lifecycle/next-attempt'
import {misfitOf} from '../../../preflight/live/nodes'
import {numbered} from '../../../submission/attempt-number'
import {avoidNode} from '../../../submission/avoid-nodes'
import type {JobDraft} from '../../../submission/draft'
import {stamped} from '../../../submission/identity'
import {sentence} from '../../../text/phrases'
import {parseTime} from '../../../text/time'
import {referenceTo} from '../../session/job-names'
import type {Session} from '../../session/session'
import {type LaunchPlan, type PlanOptions, planLaunch} from './plan'
import {Predecessors} from './predecessors'

export interface Restart {
  last: JobDraft
  outcome: Outcome
  reason: Reason
  attempt: number
}

/** `keep-waiting`: the job has started or ended since it was last seen, as it can while a laptop sleeps. */
export type RestartPlan = LaunchPlan | 'keep-waiting' | 'stop'

/** Before anything is created: a retry would have to delete the claims that hold the checkpoints. */
export function refuseClaimLoss({jobs}: LaunchPlan): void {
  for (const {object, kind, runtime} of jobs.map(({draft}) => draft)) {
    if (kind.ownedClaims(object).length > 0 || checksOf(kind).losesClaims?.(object, runtime))
      throw usageError(
        `--retries cannot be used with ${referenceTo(object)}: a volume claim goes with the job, so a retry would lose its checkpoints.`,
        'Make the claim separately and name it in the job, or leave out --retries.',
      )
  }
}

export async function planRestart(
  session: Session,
  restart: Restart,
  options: PlanOptions & {retries: number},
): Promise<RestartPlan> {
  const {last, outcome, reason, attempt} = restart
  const {job} = outcome.assessment.situation.snapshot
  const object = stamped(options.retries > 0 ? numbered(last.object, last.kind, attempt) : last.object)
  const plain: JobDraft = {...last, object, replaces: uidOf(job)}
  // Claims that a job made and never ran with hold nothing.
  const deleteVolumes = reason === 'start' && options.retries === 0
  const asBefore = {
    ...options,
    overrides: undefined,
    files: undefined,
    strict: false,
    deleteVolumes,
    ifExists: 'recreate',
  } as const
  const planOf = (draft: JobDraft): Promise<LaunchPlan> =>
    planLaunch(session, new Predecessors(session), {jobs: [draft], companions: [], notes: []}, asBefore)
  const stop = (why: string): 'stop' => {
    session.ledger.add(
      finding('conflict', `${referenceTo(job)} is not tried again: ${sentence(why)}`, {severity: 'warning'}),
    )
    return 'stop'
  }
  try {
    const elsewhere = await avoidingNode(session, plain, outcome.assessment)
    // An old operator may have no place for an affinity.
    const plan = elsewhere ? await planOf(elsewhere.draft).catch(() => planOf(plain)) : await planOf(plain)
    const now = plan.jobs[0]?.existing
    const isGone = !now || isTerminating(now.situation.snapshot.job)
    if (isGone && !hasExpired(outcome.assessment, (await session.cluster()).now()))
      return stop('someone else has deleted it')
    if (reason === 'start' && now && (now.verdict !== undefined || now.report.phase === 'Running'))
      return 'keep-waiting'
    if (outcome.ending.stalled && now?.verdict !== undefined) return 'keep-waiting'
    if (elsewhere && JSON.stringify(plan.jobs[0]?.draft.object.spec).includes(elsewhere.node))
      session.reporter.say(`avoiding node ${elsewhere.node}`, job.metadata.name)
    return plan
  } catch (error) {
    // Nothing has been changed, so the attempt's own verdict is still the truth.
    const isRefusal =
      error instanceof CommandError && (error.exitCode === EXIT.invalid || error.exitCode === EXIT.conflict)
    if (!isRefusal || reason === 'start') throw error
    return stop(error.findings[0]?.message ?? error.message)
  }
}

/** The cluster removes a job that has ended once its time to live has passed. That is nobody's wish to stop. */
function hasExpired({situation: {snapshot}, report}: Assessment, now: number): boolean {
  const places = [['spec'], ['spec', 'runPolicy']]
  const seconds = places
    .map((path) => valueAt(snapshot.job, [...path, 'ttlSecondsAfterFinished']))
    .find((each) => each !== undefined)
  return (
    typeof seconds === 'number' &&
    (parseTime(report.endedAt) ?? Number.POSITIVE_INFINITY) + seconds * 1000 <= now + 1000
  )
}

async function avoidingNode(
  session: Session,
  draft: JobDraft,
  failed: Assessment,
): Promise<{draft: JobDraft; node: string} | undefined> {
  const {node, nodeFault} = failed.diagnoses[0] ?? {}
  if (!node || !nodeFault) return undefined
  const object = structuredClone(draft.object)
  const isRequired = nodeFault === 'certain' && (await canDoWithout(session, node, failed))
  avoidNode(object, draft.kind, node, isRequired, draft.runtime)
  return {draft: {...draft, object}, node}
}

/** A required term strands a job that has too few other nodes, and Karpenter launches no node for a pod that has one. */
async function canDoWithout(session: Session, name: string, {situation: {ranks}}: Assessment): Promise<boolean> {
  const cluster = await session.cluster()
  const {items: nodes = []} = await cluster.list<Node>(NODE, {keep: trimNode}).catch(() => ({items: undefined}))
  const spec = ranks.find(({pod}) => pod.spec?.nodeName === name)?.pod.spec
  if (!spec || nodes.some(({metadata}) => metadata.labels?.['karpenter.sh/nodepool'])) return false
  const others = nodes.filter(
    (node) => node.metadata.name !== name && !misfitOf({...spec, nodeName: undefined}, [node], false),
  )
  return others.length >= new Set(ranks.flatMap(({pod}) => pod.spec?.nodeName ?? [])).size
}
