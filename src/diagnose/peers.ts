import type {Role} from '../kinds/job-kind'
import {containerNamed} from '../kube/api/pods'
import {settingsOf} from './pod-fields'
import type {Rank} from './ranks'

const RENDEZVOUS =
  /\b(MASTER_ADDR|PET_(MASTER_ADDR|RDZV_ENDPOINT)|TF_CONFIG|(JAX_)?COORDINATOR_ADDRESS|TPU_WORKER_HOSTNAMES)\b|--(master[-_]addr|rdzv[-_]endpoint|main_process_ip)\b/
/** torchrun with a range of nodes, or with restarts of its own, forms its group anew when a member changes. */
const REGROUPS = /(nnodes|NNODES)[= ]["']?\d+:\d+|(max[-_]restarts|MAX_RESTARTS)[= ]["']?[1-9]|TORCHFT_LIGHTHOUSE/

/** The rank trains in one group with its peers: none can finish without the others, or join once they have begun. */
export function isInFixedGroup(rank: Rank, roles: Role[]): boolean {
  return fixedGroupOf(rank, roles) === true
}

/** Returns nothing where the manifest does not tell, as when a script sets the group up. */
export function fixedGroupOf({pod, container, role}: Rank, roles: Role[]): boolean | undefined {
  const words = settingsOf(containerNamed(pod, container)).join(' ')
  if (REGROUPS.test(words)) return false
  return roles.find(({name}) => name === role)?.fixedGroup ?? (RENDEZVOUS.test(words) || undefined)
}
