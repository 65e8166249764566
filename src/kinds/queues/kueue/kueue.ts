import {uidOf} from '../../../kubernetes/metadata'
import {type Query, queryFor} from '../../../kubernetes/query'
import {groupKindKey} from '../../../kubernetes/resources'
import type {JobKind} from '../../job-kind'
import type {Admission, QueueSystem, Surroundings} from '../queue-system'
import {admissionOf, bearsAdmission, canBeManaged, isSuspended} from './admission'
import {JOB_UID_LABEL, MULTI_KUEUE, QUEUE_LABEL, WORKLOAD} from './api'
import {problems} from './checks'
import {clusterProblems} from './cluster-checks'
import {queues} from './queues'
import {restore} from './restore'
import {switchTo} from './switch'
import {prebuiltName, workloadOf} from './workloads'

export const kueue: QueueSystem = {
  queries,
  admission(family, kind): Admission | undefined {
    const admission = admissionOf(family, kind)
    return admission && {state: admission.state, queue: admission.queue, since: admission.since}
  },
  restore,
  // A predecessor's Workload has neither the job's name nor a label with it.
  predecessorQueries: (manifest) =>
    manifest.metadata.labels?.[QUEUE_LABEL] !== undefined && canBeManaged(manifest) ? [queryFor(WORKLOAD)] : [],
  isAboutAdmission: ({involvedObject}) => involvedObject.kind === WORKLOAD.kind,
  switchTo,
  problems,
  webhooks: /kueue/,
  dispatcher: MULTI_KUEUE,
  clusterProblems,
  queues,
  queueOf: ({job}) => job.metadata.labels?.[QUEUE_LABEL],
  mayAddTolerations: (manifest) => manifest.metadata.labels?.[QUEUE_LABEL] !== undefined,
}

function queries(family: Surroundings, kind: JobKind): Query[] {
  const {job} = family
  const workload = workloadOf(family)
  const isLabelled = job.metadata.labels?.[QUEUE_LABEL] !== undefined
  // Kueue can be set to hold jobs that name no queue, so being suspended is a sign too.
  if (!canBeManaged(job) || !(isLabelled || workload || isSuspended(job) || bearsAdmission(job, kind))) return []
  const name = prebuiltName(job)
  if (name) return [queryFor(WORKLOAD, {name})]
  const byLabel = queryFor(WORKLOAD, {labels: {[JOB_UID_LABEL]: uidOf(job)}})
  // One that lacks the label shows only among all the Workloads of the namespace.
  const labelFails = workload
    ? workload.metadata.labels?.[JOB_UID_LABEL] === undefined
    : isLabelled && family.sources?.[groupKindKey(WORKLOAD)] === 'complete'
  return labelFails ? [byLabel, queryFor(WORKLOAD)] : [byLabel]
}
