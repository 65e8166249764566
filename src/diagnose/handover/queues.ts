// The states in which a job waits for its queue to act. Waiting its turn is none of them.
import {listOf, oneLine} from '../../base/phrases'
import {formatClock, latest, parseTime} from '../../base/time'
import {hintOf} from '../../contract/hints'
import type {Turn} from '../../kinds/hand-over'
import {createdAt, isTerminating} from '../../kube/api/metadata'
import {queryFor} from '../../kube/api/query'
import {VOLCANO_GROUP} from '../../queues/gangs/api'
import {podGroups, volcanoGroupOf} from '../../queues/gangs/pod-groups'
import {admissionOf, type KueueAdmission} from '../../queues/kueue/admission'
import {ADMISSION_GATE, TOPOLOGY_GATE, WORKLOAD} from '../../queues/kueue/api'
import {holds, holdsQuota, prebuiltName, workloadOf} from '../../queues/kueue/workloads'
import {sourceState} from '../../snapshot/snapshot'
import {isUnderWay} from '../phase'
import {gatesOf} from '../pod-fields'
import {rankNames} from '../pod-wording'
import {volcanoBlocker} from '../queue/gangs/volcano-queue'
import {kueueBlocker, missingPriorityClass} from '../queue/kueue/kueue-findings'
import {queueEntryOf} from '../queue/kueue/queue-entry'
import {isActive, type Rank} from '../ranks'
import type {Situation} from '../situation'

function inKueue({snapshot, kind, phase}: Situation): KueueAdmission | undefined {
  const admission = phase === 'Queued' ? admissionOf(snapshot, kind) : undefined
  return admission?.state === 'waiting' ? admission : undefined
}

/** Kueue raises no event when it cannot make a Workload. */
export function noWorkload(situation: Situation): Turn | undefined {
  const {snapshot, command} = situation
  const admission = inKueue(situation)
  if (!admission || admission.workload || sourceState(snapshot, WORKLOAD) !== 'complete') return undefined
  const entry = queueEntryOf(situation, admission)
  if (kueueBlocker(situation, entry) ?? missingPriorityClass(situation, entry)) return undefined
  return {
    headline: `Kueue has not put it in queue ${entry.queue}`,
    state: `The job is suspended for queue ${entry.queue}, and Kueue has made no Workload for it. Kueue may be down or may not manage this kind or namespace, or a priority class that the job names may be missing.`,
    hint: hintOf(`Ask the cluster's administrator. If Kueue is not meant to manage the job:`, command('resume')),
    since: parseTime(entry.since) ?? createdAt(snapshot.job),
  }
}

/** Kueue may write nothing on a job that has others ahead of it. */
export function notTried(situation: Situation): Turn | undefined {
  const admission = inKueue(situation)
  const workload = admission?.workload
  if (!workload || workload.status?.conditions?.length) return undefined
  const entry = queueEntryOf(situation, admission)
  const waiting = entry.clusterQueue?.status?.pendingWorkloads
  if (waiting === undefined || waiting > 1 || entry.words || kueueBlocker(situation, entry)) return undefined
  return {
    headline: `Kueue has not looked at it, though no other job waits in queue ${entry.queue}`,
    since: createdAt(workload),
  }
}

function reservation(situation: Situation) {
  const {workload, queue} = inKueue(situation) ?? {}
  const reserved = holds(workload, 'Evicted') ? undefined : holds(workload, 'QuotaReserved')
  if (!reserved) return undefined
  const checks = workload?.status?.admissionChecks ?? []
  const since = latest([reserved, ...checks].map(({lastTransitionTime}) => parseTime(lastTransitionTime)))
  return {queue, checks, since, open: checks.filter(({state}) => state !== 'Ready')}
}

/** A check that says what it waits for may take days, as one that asks a cloud for nodes does. */
export function checkSilent(situation: Situation): Turn | undefined {
  const {open = [], queue, since} = reservation(situation) ?? {}
  // Kueue itself writes the words that follow an eviction.
  const silent = open.filter(({message}) => !message || message.startsWith('Reset to Pending'))
  // MultiKueue's check says nothing while the job waits its turn in other clusters.
  const waitsElsewhere = situation.status.managedBy || open.some(({name}) => /multi-?kueue/i.test(name))
  if (silent.length === 0 || silent.length < open.length || waitsElsewhere) return undefined
  const checks = `admission check ${listOf(silent.map(({name}) => name))}`
  return {
    who: `the controller of ${checks}`,
    headline: `has its quota in queue ${queue}, and ${checks} has not answered`,
    state: `The job has its quota in queue ${queue}, and waits for ${checks}, which has said nothing.`,
    since,
  }
}

export function notAdmitted(situation: Situation): Turn | undefined {
  const found = reservation(situation)
  if (!found || found.open.length > 0) return undefined
  const headline = `it has its quota in queue ${found.queue} and no check is open, yet Kueue has not admitted it`
  return {headline, since: found.since}
}

export function notResumed({status, admission, phase}: Situation): Turn | undefined {
  if (phase !== 'Pending' || status.state !== 'suspended' || status.managedBy) return undefined
  return {
    headline: `queue ${admission?.queue} has admitted it, and it is still suspended`,
    state: `Queue ${admission?.queue} has admitted the job and holds quota for it, yet the job is still suspended.`,
    hint: "Ask an administrator what the queue's controller logs about it. A webhook may refuse the change, or a tool that syncs the manifest may undo it.",
    since: parseTime(admission?.since),
  }
}

/** The topology's gate has a rule of its own. */
export function notUngated({snapshot, admission, phase, ranks}: Situation): Turn | undefined {
  if (phase !== 'Pending' || admission?.state !== 'admitted') return undefined
  const gated = ranks.filter((rank) => awaitsAdmission(rank) && !gatesOf(rank.pod).includes(TOPOLOGY_GATE))
  if (!gated[0] || !workloadOf(snapshot)) return undefined
  return {
    headline: `queue ${admission.queue} has admitted it, and gate ${ADMISSION_GATE} still holds ${rankNames(gated)}`,
    pod: gated[0].pod.metadata.name,
    since: latest([parseTime(admission.since), ...gated.map(({pod}) => createdAt(pod))]),
  }
}

/** Each group of pods, as of a LeaderWorkerSet, needs a Workload of its own, whatever the other groups have. */
export function groupNotQueued({phase, ranks, lookUp}: Situation): Turn | undefined {
  const gated = isUnderWay(phase) ? ranks.filter(awaitsAdmission) : []
  const name = gated[0] && prebuiltName(gated[0].pod)
  if (!name || lookUp(queryFor(WORKLOAD, {name}))?.length !== 0) return undefined
  const group = gated.filter(({pod}) => prebuiltName(pod) === name)
  return {
    headline: `gate ${ADMISSION_GATE} holds ${rankNames(gated)}, and Kueue has made no Workload ${name}`,
    state: `Workload ${name} does not exist, so no queue can admit ${rankNames(group)}, however much quota is free.`,
    pod: group[0]?.pod.metadata.name,
    since: latest(group.map(({pod}) => createdAt(pod))),
  }
}

function awaitsAdmission(rank: Rank): boolean {
  return isActive(rank) && gatesOf(rank.pod).includes(ADMISSION_GATE)
}

/** The quota stays held while pods shut down, and a pod that will not go has a finding of its own. */
export function evictionUnfinished(situation: Situation): Turn | undefined {
  const {snapshot, status, ranks} = situation
  const {workload, eviction, queue} = inKueue(situation) ?? {}
  if (!workload || !eviction || !holdsQuota(workload) || snapshot.pods.some(isTerminating)) return undefined
  const isSuspended = status.state === 'suspended'
  if (isSuspended && ranks.some(isActive)) return undefined
  const undone = isSuspended ? 'has neither freed its quota nor queued it again' : 'has not stopped it'
  const left = snapshot.deletedPods.map(({metadata}) => parseTime(metadata.deletionTimestamp))
  return {
    headline: `Kueue evicted it, and ${undone}`,
    state: `Kueue evicted the job (${oneLine(eviction.reason)}), and ${undone}. Workload ${workload.metadata.name} still holds its quota in queue ${queue}, so it cannot be admitted again.`,
    hint: unwedge(situation),
    since: latest([parseTime(eviction.time), ...left]),
  }
}

export function notRequeued(situation: Situation): Turn | undefined {
  const admission = inKueue(situation)
  const workload = admission?.workload
  const since = parseTime(workload?.status?.requeueState?.requeueAt)
  if (!workload || since === undefined || holdsQuota(workload) || holds(workload, 'Requeued')) return undefined
  // Older releases have no Requeued condition. There, a word on quota shows that the job is back in the queue.
  const isKeptOut = workload.status?.conditions?.some(({type}) => type === 'Requeued')
  const entry = queueEntryOf(situation, admission)
  if ((!isKeptOut && entry.words) || kueueBlocker(situation, entry)) return undefined
  return {
    headline: `Kueue has not put it back in queue ${entry.queue}, which was due at ${formatClock(since)}`,
    hint: unwedge(situation),
    since,
  }
}

function unwedge({command}: Situation): Turn['hint'] {
  return hintOf(
    'Ask an administrator what Kueue logs about it. If Kueue runs, a new job gets a new place:',
    command('recreate'),
  )
}

function isInVolcano(situation: Situation): boolean {
  const {snapshot, kind, phase} = situation
  const isWaiting = phase === 'Queued' && podGroups.admission(snapshot, kind)?.state === 'waiting'
  return isWaiting && !volcanoBlocker(situation)
}

export function noGroup(situation: Situation): Turn | undefined {
  const {snapshot, kind, status} = situation
  if (!isInVolcano(situation) || volcanoGroupOf(snapshot, kind)) return undefined
  if (sourceState(snapshot, VOLCANO_GROUP) !== 'complete') return undefined
  return {
    headline: "Volcano's controller has made no PodGroup for it",
    state: 'The job has no PodGroup, so its queue cannot admit it.',
    hint: "Ask the cluster's administrator whether volcano-controllers is running.",
    since: parseTime(status.since) ?? createdAt(snapshot.job),
  }
}

export function groupUnseen(situation: Situation): Turn | undefined {
  const {snapshot, kind, eventsAbout} = situation
  const group = isInVolcano(situation) ? volcanoGroupOf(snapshot, kind) : undefined
  if (!group || group.status?.phase || group.status?.conditions?.length || eventsAbout(group).length > 0)
    return undefined
  return {
    headline: "Volcano's scheduler has not looked at it",
    state: `Nothing is written on PodGroup ${group.metadata.name}.`,
    hint: "Ask the cluster's administrator whether volcano-scheduler is running.",
    since: createdAt(group),
  }
}
