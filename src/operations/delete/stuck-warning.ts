import {count, listOf} from '../../base/phrases'
import {FINDING_TYPES, type Finding, finding} from '../../contract/findings'
import {administratorsKubectl, type Hint, hintOf, joinHints, kubectl} from '../../contract/hints'
import {isTerminating, namesOf, namespaceOf} from '../../kube/api/metadata'
import type {KubeObject, Pod} from '../../kube/api/objects'
import {hasEnded} from '../../kube/api/pods'
import {referenceTo} from '../session/job-names'
import type {Leftovers} from './leftovers'
import {foreignFinalizers, MOST_LISTED, overdueMs, podRemoval, whatHolds} from './termination-errors'

const OVERDUE_MS = FINDING_TYPES['pod-stuck-terminating'].graceSeconds * 1000
const OUT_OF_SERVICE = 'node.kubernetes.io/out-of-service=nodeshutdown:NoExecute'
const REMOVE_FINALIZERS = '{"metadata":{"finalizers":null}}'

/**
 * What holds a retry up, and what would free it, once a pod is well past its grace period.
 * A wait that `isLate` has outlasted all that is usual, so whatever is left is named.
 */
export function stuckWarning(
  manifest: KubeObject,
  {pods, others}: Leftovers,
  now: number,
  isLate: boolean,
): Finding | undefined {
  const overdue = pods.filter((pod) => overdueMs(pod, now) >= OVERDUE_MS)
  const heldPods = overdue.length === 0 && isLate ? pods : overdue
  const held: KubeObject[] = heldPods.length === 0 && isLate ? others : heldPods
  if (held.length === 0) return undefined
  const [pod] = heldPods
  const names = listOf(pod ? namesOf(held) : held.map(referenceTo))
  const what = `${count(held.length, pod ? 'pod' : 'object')} of the last attempt: ${names}`
  return finding(
    'pod-stuck-terminating',
    `The retry of ${referenceTo(manifest)} is held up by ${what}. It goes ahead by itself once ${held[1] ? 'they are' : 'that is'} gone.`,
    {
      pod: pod?.metadata.name,
      node: pod?.spec?.nodeName,
      details: held.slice(0, MOST_LISTED).map((object) => whatHolds(object, now)),
      hint: remedyFor(heldPods),
    },
  )
}

function remedyFor(pods: Pod[]): Hint {
  const terminating = pods.filter(isTerminating)
  const pinned = terminating.find((pod) => foreignFinalizers(pod).length > 0)
  // A kubelet that has stopped a pod deletes it again with no grace period.
  const unconfirmed = terminating.filter(
    (pod) => pod.spec?.nodeName && pod.metadata.deletionGracePeriodSeconds !== 0 && !(pinned && hasEnded(pod)),
  )
  if (!pinned && unconfirmed.length === 0)
    return 'A controller has yet to remove what is left. Ask an administrator whether it runs.'
  return joinHints(nodeRemedy(unconfirmed), pinned && finalizerRemedy(pinned))
}

/** Kubernetes removes the terminating pods of a node that is unready and out of service, and all those of a deleted one. */
function nodeRemedy(pods: Pod[]): Hint | undefined {
  if (pods.length === 0) return undefined
  const nodes = [...new Set(pods.flatMap(({spec}) => spec?.nodeName ?? []))].slice(0, MOST_LISTED)
  return joinHints(
    hintOf(
      'A pod goes when its node answers again or is deleted. If the machine is surely off, an administrator can say so:',
      administratorsKubectl('taint', 'node', ...nodes, OUT_OF_SERVICE),
    ),
    hintOf(
      'To go ahead although the old process may still run and write checkpoints:',
      podRemoval(pods, '--grace-period=0', '--force'),
    ),
  )
}

function finalizerRemedy(pod: Pod): Hint {
  return hintOf(
    'The controller that set a finalizer should remove it. If that controller is gone for good:',
    kubectl('patch', 'pod', pod.metadata.name, '-n', namespaceOf(pod), '--type', 'merge', '-p', REMOVE_FINALIZERS),
  )
}
