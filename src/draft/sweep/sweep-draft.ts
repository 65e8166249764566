import {uniqueBy} from '../../base/groups'
import {usageError} from '../../contract/command-error'
import type {Finding} from '../../contract/findings'
import {SWEEP_LABEL, SWEEP_PARAMETERS, SWEEP_SIZE} from '../../kinds/sweep-marks'
import type {Variables} from '../../manifest/template'
import type {Draft, JobDraft} from '../draft'
import {annotated, manifestHash, stamped} from '../identity'
import {overridden} from '../overridden'
import type {Overrides} from '../overrides'
import {companionsOfAll, withOwnCompanions} from './companions'
import {filledEnv} from './fill'
import {overlapFindings} from './overlap'

export interface Sweep {
  name: string
  combinations: Variables[]
}

export function jobNameIn({name}: Pick<Sweep, 'name'>, place: number): string {
  return `${name}-${place}`
}

/** The place in the sweep that a job's name stands for. There is none for a name that the sweep would not give. */
export function placeIn(sweep: Pick<Sweep, 'name'>, jobName: string): number | undefined {
  const place = Number(/\d+$/.exec(jobName)?.[0] ?? 0)
  return jobName === jobNameIn(sweep, place) ? place : undefined
}

/** The overrides that make a job the one of these values. */
export function overridesFor<Given extends Pick<Overrides, 'env' | 'label'>>(
  {name}: Sweep,
  values: Variables,
  given: Given,
): Given {
  const label = `${SWEEP_LABEL}=${name}`
  if (given.label?.some((each) => each.startsWith(`${SWEEP_LABEL}=`) && each !== label))
    throw usageError(`A sweep sets the label ${SWEEP_LABEL} to its own name.`, 'Leave out that label, and use --name.')
  return {...given, env: filledEnv(given.env, values), label: [...(given.label ?? []), label]}
}

/** The name that the manifest gives its one job. `drafts` has what it holds for each combination. */
export function nameInManifest(drafts: Draft[], isGenerated: boolean): string {
  const names = new Set(drafts.flatMap(({jobs}) => jobs.map(({object}) => object.metadata.name)))
  if (names.size > 1 && !isGenerated)
    throw usageError("The job's name holds a parameter, so it cannot name the sweep.", 'Add --name NAME.')
  return [...names][0] ?? ''
}

/** Gives each combination's job its name, its values, and its own copy of any companion that differs. */
export function asJobsOf(sweep: Sweep, drafts: Draft[], overrides: Overrides): Draft[] {
  return withOwnCompanions(drafts, (place) => jobNameIn(sweep, place)).map((draft, place) => {
    const own = overridesFor(sweep, sweep.combinations[place] ?? new Map(), overrides)
    return overridden(draft, {...own, name: jobNameIn(sweep, place)})
  })
}

/** One draft of all the jobs, from a draft for each. */
export function sweepDraft(sweep: Sweep, drafts: Draft[]): Draft {
  const {combinations} = sweep
  const marks = {
    [SWEEP_SIZE]: `${combinations.length}`,
    [SWEEP_PARAMETERS]: [...(combinations[0]?.keys() ?? [])].join(),
  }
  // The marks count toward the hash, so a sweep that has grown or shrunk is not taken for the same.
  const marked = (job: JobDraft): JobDraft => {
    const object = annotated(job.object, marks)
    return {...job, object: stamped(object, manifestHash(object))}
  }
  const jobs = drafts.flatMap((draft) => draft.jobs.map(marked))
  return {
    jobs,
    companions: companionsOfAll(drafts),
    notes: [...notesOf(sweep, drafts), ...overlapFindings(jobs, combinations)],
  }
}

/** What is said of every job is said once, of the first. */
function notesOf(sweep: Sweep, drafts: Draft[]): Finding[] {
  const keyed = drafts.flatMap(({notes}, place) =>
    notes.map((note) => ({note, key: `${note.line} ${note.message.replaceAll(jobNameIn(sweep, place), '')}`})),
  )
  return uniqueBy(keyed.toReversed(), ({key}) => key)
    .map(({note}) => note)
    .toReversed()
}
