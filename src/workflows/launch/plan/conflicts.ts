import {type Finding, finding} from '../../../contract/findings'
import {hintOf} from '../../../contract/hints'
import {isTerminating} from '../../../kubernetes/metadata'
import type {KubeObject} from '../../../kubernetes/objects'
import type {Assessment} from '../../../lifecycle/assess'
import {type CompanionPlan, changedSince} from '../../../submission/companion-changes'
import {hashOf, originHash} from '../../../submission/identity'
import {listOf} from '../../../text/phrases'
import {commandFor, referenceTo} from '../../session/job-names'
import {phaseWithTime} from '../../session/result-lines'
import type {Session} from '../../session/session'

export type IfExists = 'fail' | 'skip' | 'attach' | 'recreate'

const RERUN = 'To run this manifest in its place, add --if-exists recreate.'

/** Why a job cannot have its name, if it cannot. `input` is all that came with it. */
export function conflictOf(
  session: Session,
  job: KubeObject,
  existing: Assessment | undefined,
  input: {jobs: KubeObject[]; companions: CompanionPlan[]},
  ifExists: IfExists,
): Finding[] {
  const old = existing?.situation.snapshot.job
  if (!existing || !old || isTerminating(old)) return []
  const taken = `${referenceTo(job)} already exists in namespace ${job.metadata.namespace} (${phaseWithTime(existing)})`
  if (ifExists === 'fail') {
    const hint = hintOf(`${RERUN} To look at the one that is there:`, commandFor(session, 'describe', job))
    return [finding('conflict', `${taken}.`, {hint})]
  }
  if (ifExists !== 'attach') return []
  if (originHash(old) !== hashOf(job))
    return [finding('conflict', `${taken}, and was not made from this manifest.`, {hint: RERUN})]
  const changed = changedSince(
    old,
    input.companions,
    input.jobs.filter((each) => each !== job),
  )
  if (changed.length === 0) return []
  const message = `${taken}, and was not made with ${listOf(changed.map(referenceTo))} as the manifest has ${changed.length === 1 ? 'it' : 'them'}.`
  return [finding('conflict', message, {hint: RERUN})]
}
