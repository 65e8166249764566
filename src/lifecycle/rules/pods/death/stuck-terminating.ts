import {groupsOf} from '../../../../collections/groups'
import {hintOf} from '../../../../contract/hints'
import type {Node} from '../../../../kubernetes/objects'
import {containerStatuses, hasEnded, JOB_TRACKING} from '../../../../kubernetes/pods'
import {formatDuration} from '../../../../text/duration'
import {listOf} from '../../../../text/phrases'
import {earliest, parseTime} from '../../../../text/time'
import {type Diagnosis, diagnosis, type Situation} from '../../../situation'
import {explaining, placeOf, rankNames} from '../wording'
import {nodeLossOf} from './disruptions'

const REMOVE_FINALIZERS = '{"metadata":{"finalizers":null}}'

export function stuckTerminating({ranks, now, kubectl, eventsAbout}: Situation, nodes: Map<string, Node>): Diagnosis[] {
  const overdue = ranks.flatMap((rank) => {
    const {pod} = rank
    const dueAt = parseTime(pod.metadata.deletionTimestamp)
    if (rank.deleted || dueAt === undefined || dueAt > now) return []
    const finalizers = pod.metadata.finalizers ?? []
    const isLost = nodeLossOf({rank, events: eventsAbout(pod)}, nodes) !== undefined
    const isStopped = hasEnded(pod) || !containerStatuses(pod).some(({state}) => state?.running)
    // The Job controller lets go of a pod when it has stopped, so its finalizer alone is not what holds a running one.
    const isHeld = finalizers.some((name) => isStopped || name !== JOB_TRACKING)
    return [{rank, dueAt, finalizers, holder: isLost ? 'node' : isHeld ? 'finalizer' : 'kubelet'}]
  })
  return groupsOf(overdue, ({holder}) => holder).map((group) => {
    const [{rank, dueAt, finalizers, holder}] = group
    const {name} = rank.pod.metadata
    const node = rank.pod.spec?.nodeName
    const named = `${finalizers.length === 1 ? 'finalizer' : 'finalizers'} ${listOf(finalizers)}`
    const why =
      holder === 'finalizer'
        ? `held by ${named}`
        : `${node ? `node ${node}` : 'its node'} ${holder === 'node' ? 'does not answer' : hasEnded(rank.pod) ? 'has not finished cleaning up after it' : 'has not confirmed that it stopped'}`
    return diagnosis('pod-stuck-terminating', {
      headline: `${rankNames(group)} ${group[1] ? 'are' : 'is'} stuck terminating: ${why}`,
      message: `${rankNames(group)} ${group[1] ? 'are' : 'is'} still terminating ${formatDuration(now - dueAt)} after the grace period ended: ${why}. Pod ${name} is on ${node ? `node ${node}` : 'no node'}, with ${finalizers.length > 0 ? named : 'no finalizers'}.`,
      hint:
        holder === 'finalizer'
          ? hintOf(
              'The controller that set a finalizer should remove it. If that controller is gone for good:',
              kubectl('patch', 'pod', name, '--type', 'merge', '-p', REMOVE_FINALIZERS),
            )
          : hintOf(
              'Forcing it removes the record, and the process may go on using its GPUs and volumes. If the node is surely down:',
              kubectl('delete', 'pod', name, '--grace-period=0', '--force'),
            ),
      ...placeOf(rank),
      since: earliest(group.map((each) => each.dueAt)),
      explains: explaining(group, /^(FailedKillPod|FailedPreStopHook|ExceededGracePeriod|NodeNotReady)$/),
    })
  })
}
