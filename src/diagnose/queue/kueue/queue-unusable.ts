import {gistOf, wholeOf} from '../../../base/gist'
import {sentence, sentences} from '../../../base/phrases'
import {alternatives} from '../../../base/suggestions'
import {hintOf} from '../../../contract/hints'
import {namesOf} from '../../../kube/api/metadata'
import {type ClusterQueue, type LocalQueue, QUEUE_LABEL, WORKLOAD} from '../../../queues/kueue/api'
import {sourceState} from '../../../snapshot/snapshot'
import {type Diagnosis, diagnosis, type Situation} from '../../situation'
import type {QueueEntry} from './queue-entry'

const MISSING = /(LocalQueue|ClusterQueue) (\S*) (?:doesn't exist|not found|is terminating or missing)/
const INACTIVE = /(?:LocalQueue|ClusterQueue) \S+ is (?:inactive|stopped)/

export function queueNotFound({snapshot, kubectl}: Situation, entry: QueueEntry): Diagnosis | undefined {
  const {queue, words, localQueues, localQueue, clusterQueue} = entry
  const [, missingKind, missingName] = MISSING.exec(words) ?? []
  // Kueue's words can be older than the queue, so a queue that can be seen to exist overrules them.
  if (missingKind === 'ClusterQueue' && !clusterQueue)
    return diagnosis('queue-not-found', {
      headline: `queue ${queue} leads to ClusterQueue ${missingName}, which does not exist`,
      message: `LocalQueue ${queue} leads to ClusterQueue ${missingName}, which does not exist, so nothing will admit the job.`,
      hint: hintOf(
        `Use another queue, or ask the cluster's administrator to mend this one.`,
        kubectl('get', 'localqueues'),
      ),
    })
  // Where its Workload can be read, Kueue is about to say so itself, and an empty list is not relied on.
  const isUnheard = sourceState(snapshot, WORKLOAD) === 'forbidden'
  const isUnlisted = localQueues !== undefined && words === '' && (localQueues.length > 0 || isUnheard)
  if (localQueue || !(missingKind === 'LocalQueue' || isUnlisted)) return undefined
  const problem = queue ? `queue ${queue} does not exist` : 'it names no queue'
  return diagnosis('queue-not-found', {
    headline: problem,
    message: queue
      ? sentences(
          `Namespace ${snapshot.job.metadata.namespace} has no LocalQueue named ${queue}, so nothing will admit the job.`,
          alternatives(queue, namesOf(localQueues)),
        )
      : 'Kueue holds every job of this namespace, and this one names no queue.',
    hint: hintOf(
      `Set the label ${QUEUE_LABEL} to a queue that exists, and recreate the job.`,
      kubectl('get', 'localqueues'),
    ),
  })
}

export function queueInactive(entry: QueueEntry): Diagnosis | undefined {
  const {queue, words, eviction, localQueue, clusterQueue} = entry
  const wasDrained = words === '' && !localQueue && eviction?.reason.endsWith('QueueStopped')
  const said = INACTIVE.exec(words)?.[0] ?? (wasDrained ? eviction?.message : undefined)
  const why = troubleWith(clusterQueue) ?? troubleWith(localQueue) ?? said
  if (why === undefined) return undefined
  return diagnosis('queue-inactive', {
    headline: `queue ${queue} admits nothing: ${gistOf(why, 120)}`,
    message: `Queue ${queue} admits no jobs at present. ${sentence(wholeOf(why))}`,
    hint: "The job keeps its place and goes on when the queue is active again. Ask the cluster's administrator, or use another queue.",
  })
}

function troubleWith(queue: LocalQueue | ClusterQueue | undefined): string | undefined {
  if (!queue) return undefined
  const name = `${queue.kind} ${queue.metadata.name}`
  const policy = queue.spec?.stopPolicy ?? 'None'
  if (policy !== 'None') return `${name} is stopped (stopPolicy ${policy})`
  const inactive = queue.status?.conditions?.find(({type, status}) => type === 'Active' && status === 'False')
  return inactive && `${name} is inactive (${inactive.message ?? inactive.reason ?? 'no reason given'})`
}
