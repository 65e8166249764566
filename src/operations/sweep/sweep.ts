import {count, listOf} from '../../base/phrases'
import {usageError} from '../../contract/command-error'
import {type Draft, draftOf, requireJob} from '../../draft/draft'
import {generatedName} from '../../draft/identity'
import {stemOf} from '../../draft/run/run-manifests'
import {filledCommand, filledScript, miscasedIn} from '../../draft/sweep/fill'
import {asJobsOf, jobNameIn, nameInManifest, overridesFor, type Sweep, sweepDraft} from '../../draft/sweep/sweep-draft'
import {SWEEP_LABEL} from '../../kinds/sweep-marks'
import type {Manifest} from '../../manifest/manifest'
import type {Variables} from '../../manifest/template'
import type {JobsResult} from '../session/results'
import type {Session} from '../session/session'
import {type RunJobRequest, runDraft, submitWritten} from '../submit/run'
import {type SubmitOptions, submit} from '../submit/submit'
import {followedAs} from '../wait/watch'
import {askingOnce} from './asking-once'

export type SweepResult = JobsResult & {areDeleted: boolean}

/** `run`, with a job for each combination. */
export async function runSweep(
  session: Session,
  combinations: Variables[],
  {request, ...options}: RunJobRequest,
): Promise<SweepResult> {
  const sweep = {name: request.name ?? generatedName(`${stemOf(request.command)}-`), combinations}
  const drafting = askingOnce(session)
  const written: Awaited<ReturnType<typeof runDraft>>[] = []
  for (const [place, values] of combinations.entries()) {
    const command = filledCommand(request.command, values)
    const setup = request.settings.setup && filledScript(request.settings.setup, values)
    const settings = {...overridesFor(sweep, values, request.settings), setup}
    written.push(await runDraft(drafting, {...request, name: jobNameIn(sweep, place), command, settings}, options))
  }
  const drafts = written.map(({draft}) => draft)
  const whole = sweepDraft(sweep, drafts)
  const draft = {...whole, notes: [...miscasedIn(request.command, combinations[0] ?? new Map()), ...whole.notes]}
  introduce(session, sweep, request.name === undefined)
  const applied = {...written[0]?.applied, env: request.settings.env}
  return asOneSweep(session, sweep, await submitWritten(session, {draft, applied}, options), options)
}

/** `submit`, with a job for each combination. `manifests` has the input as each of them fills it. */
export async function submitSweep(
  session: Session,
  combinations: Variables[],
  manifests: Manifest[][],
  {overrides: {name, ...applied} = {}, ...options}: SubmitOptions,
): Promise<SweepResult> {
  const drafts = manifests.map((each) => draftOf(session.kinds, each, {namespace: session.namespace}))
  for (const draft of drafts) requireOneJob(session, draft)
  const isGenerated = name === undefined && Boolean(drafts[0]?.jobs[0]?.object.metadata.generateName)
  const sweep = {name: name ?? nameInManifest(drafts, isGenerated), combinations}
  const draft = sweepDraft(sweep, asJobsOf(sweep, drafts, applied))
  introduce(session, sweep, isGenerated)
  return asOneSweep(session, sweep, await submit(session, {draft, ...options, applied}), options)
}

/** One command follows all the jobs, and one makes those that are missing. */
function asOneSweep(session: Session, {name}: Sweep, result: JobsResult, options: SubmitOptions): SweepResult {
  const missing = result.jobs.filter(({report}) => report.phase === null).length
  if (missing > 0 && !options.dryRun && options.ifExists !== 'recreate')
    session.say(`${count(missing, 'job')} of the sweep may be missing; the same command makes only what is missing`)
  return {...followedAs(`${SWEEP_LABEL}=${name}`, result), areDeleted: options.cleanup === 'always'}
}

function requireOneJob({kinds}: Session, draft: Draft): void {
  requireJob(kinds, draft)
  if (draft.jobs.length === 1) return
  const names = listOf(draft.jobs.map(({object}) => object.metadata.name))
  throw usageError(`A sweep varies one job, and the input has ${names}.`, 'Give one job at a time.')
}

function introduce(session: Session, {name, combinations}: Sweep, isGenerated: boolean): void {
  const again = isGenerated ? `; to take it up again, add --name ${name}` : ''
  session.say(`a sweep of ${count(combinations.length, 'job')}, with the label ${SWEEP_LABEL}=${name}${again}`)
}
