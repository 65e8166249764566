import {familyOf, type ProcessSample} from './process-probe'

/** A process that trains, with its data loader workers and whatever else it has started. */
export interface Trainer {
  process: ProcessSample
  children: ProcessSample[]
}

const PYTHON = /^(python|pt_main_thread|pt_data_worker|ipython|ray::)/
/** These only start the real thing, or serve beside it. */
const WRAPPER = /^(tini|dumb-init|catatonit|pause|sshd|orted|prted|mpirun|mpiexec.*|hydra_\w+|tee|timeout|pt_elastic)$/
const SHELL = /^(sh|bash|dash|ash|zsh|.*\.sh)$/

export function isPython({name}: ProcessSample): boolean {
  return PYTHON.test(name) || name.endsWith('.py')
}

export function trainersIn(all: ProcessSample[]): Trainer[] {
  const processes = all.filter(({role, name}) => role !== 'aide' && name !== 'ray::IDLE')
  const launchers = processes.filter((each) => each.role === 'launcher' && !SHELL.test(each.name))
  const isLaunched = (each: ProcessSample): boolean =>
    each.localRank !== undefined || each.name.startsWith('ray::') || launchers.some(({pid}) => pid === each.parent)
  const plain = processes.filter((each) => !launchers.includes(each) && !WRAPPER.test(each.name))
  const launched = [...familyOf(processes, plain.filter(isLaunched))].filter((each) => plain.includes(each))
  const pool = launched.length > 0 ? launched : plain
  // Another exec has no parent in the container, and comes after the container's own command.
  const [command] = pool.toSorted((a, b) => a.pid - b.pid)
  const chosen = pool.some(isPython) ? pool.filter(isPython) : launched.length > 0 ? launched : command ? [command] : []
  const below = (process: ProcessSample): ProcessSample[] => [...familyOf(processes, [process])].slice(1)
  const lower = new Set(chosen.flatMap(below))
  return chosen.filter((each) => !lower.has(each)).map((process) => ({process, children: below(process)}))
}
