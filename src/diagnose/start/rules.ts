import {wholeOf} from '../../base/gist'
import {groupsOf} from '../../base/groups'
import {sentence} from '../../base/phrases'
import {earliest, parseTime} from '../../base/time'
import {isInFixedGroup} from '../peers'
import {explaining, placeOf, rankNames} from '../pod-wording'
import {isActive} from '../ranks'
import {type Diagnosis, diagnosis, type Situation} from '../situation'
import {blockersOf, type StartBlocker} from './blockers'
import {imagePull} from './image-pull'
import {missingReferences} from './missing-reference'
import {podCreateRejected} from './pod-create-rejected'
import {uncreatableContainers} from './uncreatable-containers'
import {unschedulable} from './unschedulable'

/** A pod that had waited less than this when the job failed, and less than half a deadline, was only starting. */
const STARTING_MS = 15_000

/** Everything that keeps pods from starting, or kept them until the job failed. */
export function startBlockers(situation: Situation): Diagnosis[] {
  const {phase, status, now} = situation
  const blockers = blockersOf(situation)
  const found = [
    ...missingReferences(situation, blockers),
    ...podCreateRejected(situation),
    ...imagePull(situation, blockers),
    ...volumeInUse(situation, blockers),
    ...uncreatableContainers(situation, blockers),
    ...unschedulable(situation, blockers),
  ]
  // A job that has its minimum of ranks can finish without the rest.
  if (phase === 'Running')
    return found.map((each) => (each.outlook === 'permanent' ? {...each, outlook: 'uncertain'} : each))
  if (phase !== 'Failed') return found
  const endedAt = parseTime(status.since) ?? now
  return found
    .filter(
      ({since = 0}) =>
        endedAt - since >= Math.min(STARTING_MS, (status.missedDeadline ?? Number.POSITIVE_INFINITY) * 500),
    )
    .map(({outlook, ...each}) => ({...each, severity: 'error'}))
}

const MULTI_ATTACH = /Multi-Attach error for volume "([^"]+)"/

/** A ReadWriteOnce volume is attached to one node at a time. */
function volumeInUse({ranks, roles}: Situation, blockers: StartBlocker[]): Diagnosis[] {
  const refused = blockers.filter(({message}) => MULTI_ATTACH.test(message))
  return groupsOf(refused, ({message}) => MULTI_ATTACH.exec(message)?.[1]).map((group) => {
    const [{rank, message}] = group
    const users = /used by pod\(s\) (.*?)( and \d+ pod.*)?$/.exec(message)?.[1]?.split(/,\s*/) ?? []
    const mounter = ranks.find(
      (each) =>
        isActive(each) && users.includes(each.pod.metadata.name) && each.pod.spec?.nodeName !== rank.pod.spec?.nodeName,
    )
    // A rank that can finish by itself lets go of the volume in the end.
    const isForGood = mounter !== undefined && (mounter.helper || isInFixedGroup(mounter, roles))
    const by = mounter ? `the job's own ${mounter.name} holds` : 'another pod holds'
    const headline = `${rankNames(group)} cannot attach a ReadWriteOnce volume that ${by} on another node`
    return diagnosis('volume-in-use', {
      headline,
      message: `${headline}. The cluster says: ${sentence(wholeOf(message))}`,
      hint: mounter
        ? 'Use a ReadWriteMany claim, give each rank a claim of its own, or keep the ranks on one node. Then recreate the job.'
        : 'It is attached once that pod has ended and its node has let go of the volume, which can take six minutes.',
      ...(isForGood && {severity: 'error', outlook: 'permanent', failure: 'workload'}),
      ...placeOf(rank),
      since: earliest(group.map(({since}) => since)),
      explains: explaining(group, /^Failed(AttachVolume|Mount)$/),
    })
  })
}
