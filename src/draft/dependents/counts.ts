import type {DependentFields, ProgramText} from './fields'

/** `NAME=3`, `--name 3`, `name: "3"` and the range `--name=2:4`. */
const COUNT = /(?<![\w.-])([\w.-]{1,60})((?:["']?[=:] {0,9}| {1,9})["']?)(\d{1,9})(?::(\d{1,9}))?(?![\w.*/+:-])/g
const NODES = /^(pet_|trainer_)?(nnodes|n_nodes|num_(nodes|machines|hosts)|node_count)$/
const PROCESSES = /^(jax_|dist_|distributed_)?(world_size|num_processes)$/
const PER_NODE =
  /^(pet_|trainer_)?(nproc_per_node|(n|num_)?gpus_per_node|n?proc(esse)?s_per_node|num_gpus|devices|npernode|local_world_size)$/
const MPI_LAUNCH = /\b(mpirun|mpiexec|horovodrun)\b(?:(?!python)[^;&|])*$/

/** A setting whose value is a whole number, or a range from `value` to `most`. */
interface Count {
  name: string
  value: number
  most?: number
  /** What it counts in the whole job, if its name tells. */
  unit?: 'nodes' | 'processes'
  /** It counts the processes or the GPUs of one pod. */
  isPerNode: boolean
}

/** Changes each count in the text for which `nextOf` gives another number. */
export function recount(
  dependents: DependentFields,
  field: ProgramText,
  nextOf: (count: Count) => number | undefined,
): void {
  const whole = field.lead + field.text
  const changes: string[] = []
  let [result, copied] = ['', field.lead.length]
  for (const {1: name = '', 2: joint = '', 3: digits = '', 4: most, index} of whole.matchAll(COUNT)) {
    const start = index + name.length + joint.length
    if (start < copied || (joint.trim() === '' && !name.startsWith('-'))) continue
    const value = Number(digits)
    const unit = unitOf(name, whole.slice(Math.max(0, index - 1000), index))
    const next = nextOf({
      name,
      value,
      most: most ? Number(most) : undefined,
      unit,
      isPerNode: PER_NODE.test(wordsIn(name)),
    })
    if (next === undefined || next === value) continue
    changes.push(`${name} ${value} -> ${next}`)
    result += whole.slice(copied, start) + next
    copied = start + digits.length
  }
  dependents.change(field, result + whole.slice(copied), changes)
}

/** One spelling for a flag, a key and a variable. */
function wordsIn(name: string): string {
  return name.toLowerCase().replace(/^-+/, '').replace(/[.-]/g, '_')
}

function unitOf(name: string, before: string): Count['unit'] {
  const words = wordsIn(name)
  if (NODES.test(words)) return 'nodes'
  return PROCESSES.test(words) || (/^--?np?$/.test(name) && MPI_LAUNCH.test(before)) ? 'processes' : undefined
}
