/** Why an autoscaler adds no node. One message lists every pool, so the reason of a pool that would suit comes first. */
// biome-ignore format: one row per reason
const REFUSALS: [RegExp, string][] = [
  [/exceed limits for (nodepool|provisioner)|max node group size reached|max (total nodes|cluster .{0,60}limit)/i, 'A node pool is at its limit. The job waits for other pods to end, unless an administrator raises that limit.'],
  [/quota.{0,40}exceeded|(Vcpu|Instance)LimitExceeded/i, "The cloud account's quota allows no further node. Ask an administrator to have it raised."],
  [/out of resources|InsufficientInstanceCapacity|RESOURCE_POOL_EXHAUSTED|in backoff after failed scale-up/i, 'The last try gave no node. The autoscaler tries again, and allowing more zones or machine types improves the odds.'],
  [/no instance type|wouldn't fit if a new node|didn't trigger scale-up.*Insufficient/i, 'No node that the autoscaler knows how to add would hold the pod. Ask for what a pool offers, or ask an administrator to check the pool: one with no nodes must declare its GPUs to the autoscaler.'],
]

export function autoscalerAdviceOn(words: string): string | undefined {
  return REFUSALS.find(([pattern]) => pattern.test(words))?.[1]
}

/** The cluster autoscaler or Karpenter says that it is adding a node for the pod. */
export function promisesNode({reason}: {reason?: string}): boolean {
  return reason === 'TriggeredScaleUp' || reason === 'Nominated'
}
