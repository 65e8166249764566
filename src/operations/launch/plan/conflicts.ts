import {listOf} from '../../../base/phrases'
import {CommandError} from '../../../contract/command-error'
import {EXIT} from '../../../contract/exit-codes'
import {type Finding, finding} from '../../../contract/findings'
import {hintOf} from '../../../contract/hints'
import type {Assessment} from '../../../diagnose/assess'
import {type CompanionPlan, changedSince} from '../../../draft/companion-changes'
import {hashOf, originHash} from '../../../draft/identity'
import {isTerminating} from '../../../kube/api/metadata'
import type {KubeObject} from '../../../kube/api/objects'
import {commandFor, referenceTo} from '../../session/job-names'
import {phaseWithTime} from '../../session/result-lines'

export type IfExists = 'fail' | 'skip' | 'attach' | 'recreate'

const RERUN = 'To run this manifest in its place, add --if-exists recreate.'

/** A live job that came from the same input as a draft, and what it should own. */
export interface Twin {
  job: KubeObject
  objects: KubeObject[]
}

/** A name is taken. The jobs that hold such names may be what a killed run of this very command left unfinished. */
export class NamesTaken extends CommandError {
  constructor(
    findings: Finding[],
    readonly twins: Twin[],
  ) {
    super(EXIT.conflict, findings)
  }
}

export function isTwin(live: KubeObject, job: KubeObject): boolean {
  return !isTerminating(live) && originHash(live) === hashOf(job)
}

/** Why a job cannot have its name, if it cannot. `input` is all that came with it. */
export function conflictOf(
  job: KubeObject,
  existing: Assessment | undefined,
  input: {jobs: KubeObject[]; companions: CompanionPlan[]},
  ifExists: IfExists,
): Finding[] {
  const old = existing?.situation.snapshot.job
  if (!existing || !old || isTerminating(old)) return []
  const taken = `${referenceTo(job)} already exists in namespace ${job.metadata.namespace} (${phaseWithTime(existing)})`
  if (ifExists === 'fail') {
    const hint = hintOf(`${RERUN} To look at the one that is there:`, commandFor('describe', job))
    return [finding('conflict', `${taken}.`, {hint})]
  }
  if (ifExists !== 'attach') return []
  if (!isTwin(old, job)) return [finding('conflict', `${taken}, and was not made from this manifest.`, {hint: RERUN})]
  const changed = changedSince(
    old,
    input.companions,
    input.jobs.filter((each) => each !== job),
  )
  if (changed.length === 0) return []
  const message = `${taken}, and was not made with ${listOf(changed.map(referenceTo))} as the manifest has ${changed.length === 1 ? 'it' : 'them'}.`
  return [finding('conflict', message, {hint: RERUN})]
}
