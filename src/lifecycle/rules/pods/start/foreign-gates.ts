import {groupsOf} from '../../../../collections/groups'
import {createdAt} from '../../../../kubernetes/metadata'
import {listOf} from '../../../../text/phrases'
import {earliest} from '../../../../text/time'
import {isActive} from '../../../ranks'
import {type Diagnosis, diagnosis, type Situation} from '../../../situation'
import {rankNames} from '../wording'

/** The queue rules know what these gates mean. */
const QUEUE_GATE = /^kueue\.x-k8s\.io\/|volcano\.sh\//

/** Gates that trainctl does not know. Holding pods back is what they are for, so this is only a note. */
export function foreignGates({ranks}: Situation): Diagnosis[] {
  const gated = ranks.filter(isActive).flatMap((rank) => {
    const gates = (rank.pod.spec?.schedulingGates ?? []).map(({name}) => name).filter((name) => !QUEUE_GATE.test(name))
    return gates.length > 0 ? [{rank, gates: `scheduling ${gates[1] ? 'gates' : 'gate'} ${listOf(gates)}`}] : []
  })
  return groupsOf(gated, ({gates}) => gates).map((group) => {
    const [{rank, gates}] = group
    const headline = `${rankNames(group)} ${group[1] ? 'are' : 'is'} held by ${gates}`
    return diagnosis('unschedulable', {
      severity: 'info',
      headline,
      message: `${headline}. No scheduler looks at a pod until whatever set its gates removes them.`,
      pod: rank.pod.metadata.name,
      since: earliest(group.map((each) => createdAt(each.rank.pod))),
    })
  })
}
