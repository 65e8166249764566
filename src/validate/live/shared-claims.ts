import {groupsOf} from '../../base/groups'
import {sumOf} from '../../base/sums'
import type {Problem} from '../../kinds/checks/kind-checks'
import {reachOf} from '../../kube/api/claims'
import type {Container, KubeObject, Node} from '../../kube/api/objects'
import {fitOnOneNode, HOST_LABEL} from '../../kube/api/placement'
import {VOLUME_CLAIM} from '../../kube/api/resources'
import type {Inventory} from './inventory'
import {type ProbedPod, specOf} from './resource-quota'

/** Pods that run together, and mount a claim that cannot serve them all. */
export async function sharedClaimProblems(
  inventory: Inventory,
  namespace: string,
  pods: ProbedPod[],
  nodes: Node[] | undefined,
): Promise<Problem[]> {
  const mounts = pods
    .filter(({pod}) => !pod.runsAlone && !pod.independent)
    .flatMap((user) =>
      (user.pod.template.spec?.volumes ?? []).flatMap(({persistentVolumeClaim: {claimName} = {}}, place) =>
        claimName ? {user, claimName, place} : [],
      ),
    )
  const problems = groupsOf(mounts, ({claimName}) => claimName).map(async (group): Promise<Problem[]> => {
    const [{user, claimName, place}] = group
    const users = [...new Set(group.map((each) => each.user))]
    const claim = podsIn(users) > 1 && (await inventory.find(VOLUME_CLAIM, namespace, claimName))
    const problem = typeof claim === 'object' && sharingProblem(claim, users, nodes)
    const path = user.pod.place(['spec', 'volumes', place, 'persistentVolumeClaim', 'claimName'])
    return problem ? [{...problem, path}] : []
  })
  return (await Promise.all(problems)).flat()
}

function podsIn(users: ProbedPod[]): number {
  return sumOf(users, ({pod}) => pod.replicas)
}

export function sharingProblem(
  claim: KubeObject,
  users: ProbedPod[],
  nodes: Node[] | undefined,
): Omit<Problem, 'path'> | undefined {
  const reach = reachOf(claim)
  const demands = users.map((each) => ({spec: specOf(each), count: each.pod.replicas}))
  const mayShareNode = !nodes || fitOnOneNode(demands, nodes)
  const staysTogether =
    nodes?.length === 1 ||
    demands.every(
      ({spec}) =>
        spec?.nodeName ||
        spec?.nodeSelector?.[HOST_LABEL] ||
        spec?.affinity?.podAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.some(
          ({topologyKey}) => topologyKey === HOST_LABEL,
        ),
    )
  if (reach === 'any' || (reach !== 'one-pod' && mayShareNode && staysTogether)) return undefined
  const [subject, all] = [`Claim ${claim.metadata.name}`, `the ${podsIn(users)} pods that mount it`]
  // Pods that need not meet can take turns, and a pool that has no node yet may bring a large one.
  const mustMeet = users.some(({pod}) => pod.template.spec?.containers?.some(namesLeader))
  const isTooLarge = !mayShareNode && demands.every((each) => fitOnOneNode([{...each, count: 1}], nodes ?? []))
  return {
    code: 'volume-in-use',
    severity: mustMeet && (reach === 'one-pod' || (reach === 'one-node' && isTooLarge)) ? 'error' : 'warning',
    message:
      reach === 'one-pod'
        ? `${subject} is ReadWriteOncePod, so only one of ${all} can start.`
        : `${subject} is ReadWriteOnce, so it serves one node at a time, and ${all} ${isTooLarge ? 'do not fit on one' : 'may land on several'}.`,
    hint: 'Use a ReadWriteMany claim, or a single pod.',
  }
}

function namesLeader({env = []}: Container): boolean {
  return env.some(({name}) => name === 'MASTER_ADDR')
}
