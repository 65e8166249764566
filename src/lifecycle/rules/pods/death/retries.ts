import {containerNamed, containerStartTime, containerStatus} from '../../../../kubernetes/pods'
import {count} from '../../../../text/phrases'
import {isActive, isStranded, type Rank, runningContainers} from '../../../ranks'
import type {Diagnosis, Situation} from '../../../situation'
import {podCreateRejected} from '../start/pod-create-rejected'
import type {Suspect} from './first-failure'
import {LONG_RUN_MS, runLength} from './incidents'
import type {Incident} from './pod-failure'

const HOPELESS_AFTER = 5
/** A rank that exits sooner than this, and only once, has not sat out a rendezvous. */
const RENDEZVOUS_MS = 60_000
/** A controller that is about to give its verdict has done so by then. */
const VERDICT_MS = 30_000
/** Manifests spell "no limit" as the largest 32-bit number. */
const AS_GOOD_AS_UNLIMITED = 1_000_000
const PER_INDEX_FAILURES = 'batch.kubernetes.io/job-index-failure-count'

/** Under the pod's restartPolicy Never, the controller counts only failed pods, and this pod never fails. */
function restartsByOwnRule({rank: {pod}, container, run}: Incident): boolean {
  const {restartPolicy, restartPolicyRules = []} = containerNamed(pod, container) ?? {}
  if (!run || pod.spec?.restartPolicy !== 'Never') return false
  const rule = restartPolicyRules.find(
    ({exitCodes}) => (exitCodes?.operator === 'In') === (exitCodes?.values ?? []).includes(run.exitCode),
  )
  // Whatever restarts a whole pod in place, as JobSet does, keeps a count of its own.
  return rule ? rule.action === 'Restart' : restartPolicy === 'OnFailure' || restartPolicy === 'Always'
}

function hasNoRetryLimit({status}: Situation, incident: Incident): boolean {
  const {rank} = incident
  if (restartsByOwnRule(incident)) return true
  return status.retriesLeft >= AS_GOOD_AS_UNLIMITED && rank.pod.metadata.annotations?.[PER_INDEX_FAILURES] === undefined
}

/** How grave a failure is, and whether waiting helps. It must not change as the kubelet goes round its states. */
export function weightOf(
  situation: Situation,
  lead: Suspect,
): Pick<Diagnosis, 'severity' | 'outlook' | 'consequence'> & {isLoop: boolean} {
  const {rank, container, failures, likeFailures, disruption} = lead
  const status = containerStatus(rank.pod, container)
  const restarts = status?.restartCount ?? 0
  const isLoop =
    !disruption && (status?.state?.waiting?.reason === 'CrashLoopBackOff' || (restarts > 0 && failures > 1))
  // A rank may crash for no other reason than that a peer is not there yet.
  const lacksPeer = lead.suspectedAs === 'unclear' && container === rank.container && isPeerAbsent(situation)
  const mayAwaitPeer = lead.suspectedAs === 'victim' || lacksPeer
  // Whatever keeps the peer away then comes first. A shell's 126 or 127 is the rank's own doing.
  const consequence =
    lacksPeer &&
    ![126, 127].includes(lead.run?.exitCode ?? 0) &&
    (isLoop || failures > 1 || runLength(lead) >= RENDEZVOUS_MS)
  if (situation.phase === 'Failed') return {isLoop, consequence, severity: 'error', outlook: undefined}
  if (situation.status.doomed && situation.now - lead.at >= VERDICT_MS)
    return {isLoop, severity: 'error', outlook: 'permanent'}
  const isHopeless =
    !disruption &&
    !mayAwaitPeer &&
    likeFailures >= HOPELESS_AFTER &&
    runLength(lead) < LONG_RUN_MS &&
    hasNoRetryLimit(situation, lead)
  const isGrave = isLoop || failures > 1 || disruption?.sort === 'node-lost' || situation.status.retriesLeft === 0
  return {
    isLoop,
    consequence,
    severity: isGrave && !mayAwaitPeer ? 'error' : 'warning',
    outlook: isHopeless ? 'permanent' : 'uncertain',
  }
}

/** A rank has a pod that never started, or was refused one. */
function isPeerAbsent(situation: Situation): boolean {
  return situation.ranks.some(hasNeverStarted) || podCreateRejected(situation).length > 0
}

export function hasNeverStarted(rank: Rank): boolean {
  return isActive(rank) && !rank.status?.lastState?.terminated && containerStartTime(rank.status) === undefined
}

export function retriesOf(situation: Situation, lead: Suspect): string {
  const {phase, status} = situation
  if (phase === 'Failed' || !lead.run) return ''
  if (isStranded(lead.rank))
    return `Nothing retries it while container ${runningContainers(lead.rank)[0]} keeps the pod running.`
  if (hasNoRetryLimit(situation, lead)) return 'The job has no retry limit, so it will not fail by itself.'
  const {retriesLeft} = status
  return retriesLeft > 0 && retriesLeft < AS_GOOD_AS_UNLIMITED
    ? `The job survives ${count(retriesLeft, 'more failure')}.`
    : ''
}
