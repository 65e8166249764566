import {sumOf} from '../../base/sums'
import type {RoleSize} from '../../kinds/controls'
import {LAUNCHER} from '../../kinds/node-roles'
import {valueAt} from '../../kube/api/fields'
import {isWithin} from '../../manifest/field-path'
import {recount} from './counts'
import type {DependentFields, ProgramText} from './fields'
import {podHostsIn} from './host-names'

/** Where a PodGroup has its size. */
const GANG_SIZES = [
  ['spec', 'minMember'],
  ['spec', 'schedulingPolicy', 'gang', 'minCount'],
]

interface Resize {
  from: number
  to: number
}

/** Writes a new number of pods into the settings that tell the program how many there are. */
export function updateForSize(dependents: DependentFields): void {
  const {original, job, kind, related} = dependents
  const [before = [], after = []] = [original.object, job].map((each) => kind.controls.sizes(each, kind))
  if (before.map(({pods}) => pods).join() === after.map(({pods}) => pods).join()) return
  const resizeOf = (counts: (role: RoleSize) => boolean): Resize => {
    const total = (sizes: RoleSize[]): number => sumOf(sizes.filter(counts), ({pods = Number.NaN}) => pods)
    return {from: total(before), to: total(after)}
  }
  const ranks = resizeOf(({role}) => !LAUNCHER.test(role))
  const hosts = {from: original.object.metadata.name, infixes: kind.controls.hostInfixes(job, kind)}
  for (const field of dependents.programTexts()) {
    const own = resizeOf(({role, path}) => !LAUNCHER.test(role) && isWithin(field.path, path))
    updateCounts(dependents, field, ranks, [ranks, resizeOf(() => true), own])
    if (podHostsIn(field.text, hosts).size > 1)
      dependents.warn(field, `This lists the job's pods one by one, and it now has ${ranks.to}.`)
  }
  for (const object of related)
    for (const path of GANG_SIZES)
      if (ranks.from !== ranks.to && valueAt(object, path) === resizeOf(() => true).from)
        dependents.warn({object, path}, 'The gang still has the size that the job had.')
}

/** `readings` are the sets of pods that a count may stand for, the likeliest first. */
function updateCounts(dependents: DependentFields, field: ProgramText, ranks: Resize, readings: Resize[]): void {
  recount(dependents, field, ({name, value, most, unit}) => {
    if (!unit) return undefined
    const warn = (count: string): undefined =>
      void dependents.warn(field, `${name} is still ${count}, and the job now has ${ranks.to} pods.`)
    if (most !== undefined) return ranks.to < value || ranks.to > most ? warn(`${value}:${most}`) : undefined
    const reading =
      readings.find(({from}) => from === value) ??
      readings.find(({from, to}) => unit === 'processes' && from !== to && value % from === 0)
    // Any count fits a single pod, unless its settings say that it could work with others.
    const isCertain =
      reading && reading.from > (reading.from === reading.to || knowsItsNumber(field) ? 0 : 1) && !runsAlone(field)
    if (isCertain) return (value / reading.from) * reading.to
    return value !== ranks.to && (value > 1 || reading) ? warn(`${value}`) : undefined
  })
}

/** The field is a variable, beside one that gives each pod its own number. */
function knowsItsNumber({object, path}: ProgramText): boolean {
  const variables = path.at(-3) === 'env' ? valueAt(object, path.slice(0, -2)) : undefined
  return Array.isArray(variables) && variables.some((each) => each?.name === 'NODE_RANK' && each.valueFrom)
}

/** With torchrun's `--standalone`, each pod is a world of its own. */
function runsAlone({object, path, text}: ProgramText): boolean {
  const container = typeof path.at(-1) === 'number' ? valueAt(object, path.slice(0, -2)) : text
  return JSON.stringify(container).includes('--standalone')
}
