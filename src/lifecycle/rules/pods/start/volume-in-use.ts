import {groupsOf} from '../../../../collections/groups'
import {oneLine, sentence} from '../../../../text/phrases'
import {earliest} from '../../../../text/time'
import {isInFixedGroup} from '../../../peers'
import {isActive} from '../../../ranks'
import {type Diagnosis, diagnosis, type Situation} from '../../../situation'
import {explaining, placeOf, rankNames} from '../wording'
import type {Complaint} from './complaints'

const MULTI_ATTACH = /Multi-Attach error for volume "([^"]+)"/

/** A ReadWriteOnce volume is attached to one node at a time. */
export function volumeInUse({ranks, roles}: Situation, complaints: Complaint[]): Diagnosis[] {
  const refused = complaints.filter(({message}) => MULTI_ATTACH.test(message))
  return groupsOf(refused, ({message}) => MULTI_ATTACH.exec(message)?.[1]).map((group) => {
    const [{rank, message}] = group
    const users = /used by pod\(s\) (.*?)( and \d+ pod.*)?$/.exec(message)?.[1]?.split(/,\s*/) ?? []
    const holder = ranks.find(
      (each) =>
        isActive(each) && users.includes(each.pod.metadata.name) && each.pod.spec?.nodeName !== rank.pod.spec?.nodeName,
    )
    // A rank that can finish by itself lets go of the volume in the end.
    const isForGood = holder !== undefined && (holder.helper || isInFixedGroup(holder, roles))
    const by = holder ? `the job's own ${holder.name} holds` : 'another pod holds'
    const headline = `${rankNames(group)} cannot attach a ReadWriteOnce volume that ${by} on another node`
    return diagnosis('volume-in-use', {
      headline,
      message: `${headline}. The cluster says: ${sentence(oneLine(message))}`,
      hint: holder
        ? 'Use a ReadWriteMany claim, give each rank a claim of its own, or keep the ranks on one node. Then recreate the job.'
        : 'It is attached once that pod has ended and its node has let go of the volume, which can take six minutes.',
      ...(isForGood && {severity: 'error', outlook: 'permanent', failure: 'workload'}),
      ...placeOf(rank),
      since: earliest(group.map(({since}) => since)),
      explains: explaining(group, /^Failed(AttachVolume|Mount)$/),
    })
  })
}
