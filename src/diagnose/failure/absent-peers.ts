import {hintOf} from '../../contract/hints'
import {containerStartTime} from '../../kube/api/pods'
import {rankNames} from '../pod-wording'
import {isUp, type Rank} from '../ranks'
import type {Diagnosis, Situation} from '../situation'
import type {RankFailure} from './first-failure'

/** A new pod's name reaches every resolver within this time, even one that has cached its absence. */
const DNS_MS = 60_000

/** Why a rank finds no peer, as far as the pods show. `unstarted` are the peers that have never run. */
export function whyPeerIsAbsent(
  {phase, ranks, kubectl}: Situation,
  found: Diagnosis,
  {rank, log, at}: RankFailure,
  unstarted: Rank[],
): Partial<Diagnosis> {
  const isName = log?.error?.signature.id === 'peer-name'
  const {hostNetwork, dnsPolicy = 'ClusterFirst'} = rank.pod.spec ?? {}
  if (isName && hostNetwork && dnsPolicy === 'ClusterFirst')
    return {
      headline: `${found.headline}, since with hostNetwork it uses the node's DNS`,
      message: `${found.headline}. With hostNetwork, a pod uses the node's DNS, which knows no Service of the cluster.`,
      hint: 'Set dnsPolicy: ClusterFirstWithHostNet beside hostNetwork, then recreate the job from its manifest.',
      severity: phase === 'Failed' ? 'error' : 'warning',
      consequence: false,
    }
  if (phase === 'Failed') return {}
  if (unstarted.length > 0)
    return {
      headline: `${found.headline}, since ${rankNames(unstarted)} had not started`,
      hint: `It should get through once ${rankNames(unstarted)} can start, so look there.`,
    }
  const peers = ranks.filter((each) => each !== rank && isUp(each))
  if (!isName || peers.length === 0) return {}
  const isEarly = peers.some(({status}) => at - (containerStartTime(status) ?? 0) < DNS_MS)
  if (isEarly) return {hint: "A new pod's name takes some seconds to resolve, so a later try should get through."}
  const lead = "Its peers run, so check the name, the headless Service that must select them, and the cluster's DNS:"
  return {hint: hintOf(lead, kubectl('get', 'services'))}
}
