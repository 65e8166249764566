import {formatTime, latest, parseTime} from '../../base/time'
import {dropKeys} from '../../kube/api/fields'
import {trueCondition} from '../../kube/api/metadata'
import type {Pod} from '../../kube/api/objects'
import {allContainers, hasEnded} from '../../kube/api/pods'
import {queryFor} from '../../kube/api/query'
import {POD} from '../../kube/api/resources'
import {type Adapter, type ControllerStatus, USUAL_KIND} from '../job-kind'
import {ranPastDeadline} from '../pod-deadline'
import {lastExitAmong} from '../pod-tally'
import {roleTemplate, trainingContainerOf} from '../training-container'

const ROLE = 'worker'
/** A kubelet that has stopped a pod deletes it again with no grace, and the server then forgets when it was first asked. */
const TEARDOWN_MS = 10_000
const TOKEN_VOLUME = /^kube-api-access-/

/** A Pod that nothing owns. It is its own only rank, and its own template. */
export const lonePod: Adapter<Pod> = {
  ...USUAL_KIND,
  group: POD.group,
  kind: POD.kind,
  versions: ['v1'],
  plural: 'pods',
  shortNames: ['po'],
  operator: 'Kubernetes itself',
  status: ({job}) => status(job),
  roles: ({job}) => [
    {name: ROLE, wanted: 1, atOnce: 1, neededNow: hasEnded(job) ? 0 : 1, helper: false, keepsFailedPods: true},
  ],
  position: (pod) => ({role: ROLE, index: '0', container: trainingContainerOf(pod), leader: true}),
  templates: (job) => roleTemplate(job, ROLE, [], 1),
  familyQueries: ({metadata: {name}}) => [queryFor(POD, {name})],
  nameQueries: () => [],
  bearsName: ({metadata}, name) => metadata.name === name,
  strip,
}

function status(pod: Pod): ControllerStatus {
  const {phase, reason, message, conditions = []} = pod.status ?? {}
  const disruption = trueCondition(conditions, 'DisruptionTarget')
  const endedAt =
    lastExitAmong([pod]) ?? latest(conditions.map(({lastTransitionTime}) => parseTime(lastTransitionTime)))
  const {deletionTimestamp, deletionGracePeriodSeconds = 0} = pod.metadata
  const deletedAt = (parseTime(deletionTimestamp) ?? Number.POSITIVE_INFINITY) - deletionGracePeriodSeconds * 1000
  // A process that exits 0 when it is told to stop has not finished its work.
  const doubtMs = phase === 'Succeeded' && deletionGracePeriodSeconds === 0 ? TEARDOWN_MS : 0
  const wasStopped = (endedAt ?? 0) >= deletedAt - doubtMs
  const verdict = phase === 'Succeeded' && !disruption ? 'succeeded' : 'failed'
  const isOver = hasEnded(pod) && !wasStopped
  return {
    state: isOver ? verdict : 'active',
    reason: reason ?? disruption?.reason,
    message: message ?? disruption?.message,
    since: isOver && endedAt ? formatTime(endedAt) : undefined,
    conditions,
    claimsRunning: phase === 'Running',
    claimsPods: true,
    retriesLeft: isOver || pod.spec?.restartPolicy === 'Never' ? 0 : Number.POSITIVE_INFINITY,
    missedDeadline: isOver && ranPastDeadline(pod) ? pod.spec?.activeDeadlineSeconds : undefined,
    expires: false,
  }
}

/** What the scheduler and admission wrote. Nothing tells a node that was chosen from one that was asked for. */
function strip(copy: Pod): void {
  dropKeys(copy, ['spec'], ['nodeName', 'priority', 'preemptionPolicy', 'overhead', 'ephemeralContainers'])
  const {spec} = copy
  if (!spec?.volumes) return
  spec.volumes = spec.volumes.filter(({name}) => !TOKEN_VOLUME.test(name))
  for (const container of allContainers(spec))
    container.volumeMounts = container.volumeMounts?.filter(({name}) => !TOKEN_VOLUME.test(name))
}
