import {groupsOf} from '../../base/groups'
import {listOf} from '../../base/phrases'
import {earliest} from '../../base/time'
import {createdAt} from '../../kube/api/metadata'
import {ADMISSION_GATE} from '../../queues/kueue/api'
import {gatesOf} from '../pod-fields'
import {rankNames} from '../pod-wording'
import {isActive} from '../ranks'
import {type Diagnosis, diagnosis, type Situation} from '../situation'
import {withPatience} from './patience'

/** The queue rules know what these gates mean. */
const QUEUE_GATE = /^kueue\.x-k8s\.io\/|volcano\.sh\//

/** Gates that trainctl does not know. Holding pods back is what they are for, so this is only a note. */
export function foreignGates(situation: Situation): Diagnosis[] {
  const {ranks, phase} = situation
  // The queue rules do not speak of a job that runs.
  const isTold = (gate: string): boolean => QUEUE_GATE.test(gate) && !(phase === 'Running' && gate === ADMISSION_GATE)
  const gated = ranks.filter(isActive).flatMap((rank) => {
    const gates = gatesOf(rank.pod).filter((name) => !isTold(name))
    return gates.length > 0 ? [{rank, gates: `scheduling ${gates[1] ? 'gates' : 'gate'} ${listOf(gates)}`}] : []
  })
  return groupsOf(gated, ({gates}) => gates).map((group) => {
    const [{rank, gates}] = group
    const headline = `${rankNames(group)} ${group[1] ? 'are' : 'is'} held by ${gates}`
    const since = earliest(group.map((each) => createdAt(each.rank.pod)))
    const note = diagnosis('unschedulable', {
      severity: 'info',
      headline,
      message: `${headline}. No scheduler looks at a pod until whatever set its gates removes them.`,
      hint: "A gate's name tells which controller set it. If this lasts, ask an administrator what that one waits for.",
      pod: rank.pod.metadata.name,
      since,
    })
    return withPatience(situation, since, note)
  })
}
