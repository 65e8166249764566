import {type Fit, fitOf} from '../../capacity/fit'
import type {Problem} from '../../kinds/checks/kind-checks'
import type {JobKind} from '../../kinds/job-kind'
import {DEVICE_CLASS, type DeviceClass} from '../../kube/api/device-classes'
import {trimNode} from '../../kube/api/nodes'
import type {KubeObject, Node} from '../../kube/api/objects'
import {placementKey} from '../../kube/api/placement'
import {podRequests} from '../../kube/api/requests'
import {NAMESPACE, NODE, RESOURCE_QUOTA} from '../../kube/api/resources'
import {QUEUE_SYSTEMS, runsElsewhere} from '../../queues/registry'
import {type Review, reviewJob} from '../offline/review'
import type {Inventory} from './inventory'
import {misfitOf, misfitProblem} from './nodes'
import {probePod} from './pod-probe'
import {queueProblems, queueReports} from './queues'
import {missing, referenceProblems, type Wanted, wantedBy} from './references'
import {
  type ProbedPod,
  quotaInUse,
  quotaProblems,
  quotaProblemsFromRefusal,
  type ResourceQuota,
  specOf,
} from './resource-quota'
import {sharedClaimProblems} from './shared-claims'
import {injectionProblems} from './sidecar-injection'

export interface ClusterReport {
  pods: ProbedPod[]
  problems: Problem[]
  /** Whether it could start now, where that was asked. */
  fit?: Fit
}

export interface Circumstances {
  /** What this command makes for the job, besides its companions. */
  alsoMade: KubeObject[]
  /** The live job that this is a copy of. */
  original?: KubeObject
  /** The job as the server's dry run gave it back. */
  stored: Promise<KubeObject | undefined>
  /** Reads every pod of the cluster, to say whether the job could start now. */
  tellsFit?: {replacesJob: boolean}
}

/** All the offline rules for a job, with its runtime where it has one that can be read. */
export async function reviewWithRuntime(inventory: Inventory, form: Review, kind: JobKind): Promise<Review> {
  const need = kind.checks.runtimeOf?.(form.object)
  const runtime = need && (await inventory.find(need, form.object.metadata.namespace, need.name))
  return reviewJob(form, kind, typeof runtime === 'object' ? runtime : undefined)
}

/** trainctl's own checks of one job against the cluster, all at once. */
export async function checkInCluster(
  inventory: Inventory,
  review: Review,
  kind: JobKind,
  {alsoMade, stored, original, tellsFit}: Circumstances,
): Promise<ClusterReport> {
  const {object: job} = review
  const {namespace = ''} = job.metadata
  const checks = kind.checks
  const wanted = wantedBy(review, kind, alsoMade)
  // A webhook may have given the job a queue.
  const labelled = stored.then((copy) =>
    copy ? {...job, metadata: {...job.metadata, labels: copy.metadata.labels}} : job,
  )
  const [pods, references, quotas, nodes, home, queued, mayGainTolerations] = await Promise.all([
    Promise.all(review.pods.map(async (pod) => ({pod, probe: await probePod(inventory, job, pod)}))),
    referenceProblems(inventory, namespace, wanted),
    inventory.list<ResourceQuota>(RESOURCE_QUOTA, namespace),
    inventory.list<Node>(NODE, undefined, {trim: trimNode}),
    inventory.find(NAMESPACE, undefined, namespace),
    labelled.then((each) => queueProblems(inventory, {job: each, checks, pods: review.pods})),
    labelled.then((each) => QUEUE_SYSTEMS.some((system) => system.mayAddTolerations?.(each))),
  ])
  // Its pods are made in another cluster, so this one's objects, policies and nodes say nothing about them.
  if ([(await stored) ?? job, original].some((each) => each && runsElsewhere(each, kind))) {
    const runtime = await referenceProblems(inventory, namespace, [checks.runtimeOf?.(job) ?? []].flat())
    const unjudged = pods.map(({pod, probe}) => ({pod, probe: {...probe, denied: [], warnings: []}}))
    return {pods: unjudged, problems: [...runtime, ...queued]}
  }
  const made = pods.filter(({pod}) => pod.replicas > 0)
  const asksForDevices = made.some((each) => Object.keys(podRequests(specOf(each))).some((name) => name.includes('/')))
  const classes =
    nodes && asksForDevices ? await inventory.list<DeviceClass>(DEVICE_CLASS, undefined, {isOptional: true}) : []
  const misfits = await Promise.all(
    made.map(async (each) => {
      const spec = specOf(each)
      const misfit =
        nodes &&
        (await inventory.once(`fit ${mayGainTolerations} ${placementKey(spec)}`, async () =>
          misfitOf(spec, nodes, mayGainTolerations, classes),
        ))
      return misfit ? [misfitProblem(each, misfit)] : []
    }),
  )
  const problems = [
    ...references,
    ...(await unreadAndLacking(inventory, namespace, wanted, made)),
    ...(await sharedClaimProblems(inventory, namespace, made, nodes)),
    ...queued,
    ...(quotas
      ? quotaProblems(quotas, made, namespace, checks.gangSize?.(job))
      : made.flatMap((each) => quotaProblemsFromRefusal(each, namespace))),
    ...injectionProblems(typeof home === 'object' ? home : undefined, made),
    ...misfits.flat(),
  ]
  if (!tellsFit) return {pods, problems}
  const together = made.filter(({pod}) => !pod.runsAlone)
  const [queue, use] = await Promise.all([
    // The figures of a queue or a quota still count the job that this one replaces.
    tellsFit.replacesJob ? [] : queueReports(inventory, namespace, {job: await labelled, checks, pods: review.pods}),
    nodes && inventory.clusterUse(),
  ])
  const newJob = {
    name: `${kind.id}/${job.metadata.name}`,
    namespace,
    demands: together.map((each) => ({spec: specOf(each), count: each.pod.replicas})),
    mayGainTolerations,
    classes: classes ?? null,
    queue,
    overQuota: quotas && !tellsFit.replacesJob ? quotaInUse(quotas, together) : undefined,
  }
  return {pods, problems, fit: together.length > 0 ? fitOf(newJob, nodes, use) : undefined}
}

/** A pod's dry run shows that an account or a class is missing, even to someone who may not read those. */
async function unreadAndLacking(
  inventory: Inventory,
  namespace: string,
  wanted: Wanted[],
  pods: ProbedPod[],
): Promise<Problem[]> {
  const lacking = wanted.filter(({kind, name}) =>
    pods.some(
      ({pod: {template}, probe}) => probe.lacks.includes(kind) && Object.values(template.spec ?? {}).includes(name),
    ),
  )
  const problems = await Promise.all(
    lacking.map(async (need) =>
      (await inventory.find(need, namespace, need.name)) ? [] : [await missing(inventory, namespace, need)],
    ),
  )
  return problems.flat()
}
