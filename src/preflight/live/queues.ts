import type {Problem} from '../../kinds/checks/kind-checks'
import type {Candidate, Known} from '../../kinds/queues/queue-system'
import {QUEUE_SYSTEMS} from '../../kinds/queues/registry'
import {groupKindKey} from '../../kubernetes/resources'
import type {Inventory} from './inventory'
import {missing} from './references'

/** Runs the queues' pure checks, reads what they asked for, and runs them again until nothing is missing. */
export async function queueProblems(inventory: Inventory, candidate: Candidate): Promise<Problem[]> {
  const {namespace} = candidate.job.metadata
  const answers = new Map<string, unknown>()
  const reads: Promise<unknown>[] = []
  const answerTo = <T>(question: string, read: () => Promise<T>): T | undefined => {
    if (!answers.has(question)) reads.push(read().then((answer) => answers.set(question, answer)))
    return answers.get(question) as T | undefined
  }
  const known: Known = {
    find: (kind, name) => answerTo(`${groupKindKey(kind)} ${name}`, () => inventory.find(kind, namespace, name)),
    list: (kind) => answerTo(groupKindKey(kind), () => inventory.list(kind, undefined)),
  }
  for (;;) {
    const found = QUEUE_SYSTEMS.flatMap((system) => [...system.clusterProblems(candidate, known)])
    if (reads.length === 0)
      return Promise.all(found.map((each) => ('absent' in each ? missing(inventory, namespace, each.absent) : each)))
    await Promise.all(reads.splice(0))
  }
}
