/** One model of one accelerator. Null stands for what the account may not read. */
export interface CapacityReport {
  resource: string
  /** As the nodes' labels name it; null where they do not. */
  type: string | null
  total: number | null
  free: number | null
  freeOnOneNode: number | null
  unusable: {node: string; amount: number; why: string}[] | null
}

export interface NodeReport {
  name: string
  resource: string
  type: string | null
  total: number
  free: number | null
  /** Why it is unusable. */
  why: string | null
  taints: string[]
}

export interface HolderReport {
  namespace: string
  /** `pytorchjob/bert`. */
  name: string
  accelerators: Record<string, number>
  since: string | null
  /** Set for a job that has ended while its pods go on. */
  ended: 'succeeded' | 'failed' | null
  endedAt: string | null
}

/** One resource of one queue. Null stands for what is not known, and for a limit that is not set. */
export interface QueueReport {
  system: 'Kueue' | 'Volcano' | 'ResourceQuota'
  name: string
  resource: string | null
  flavor: string | null
  limit: number | null
  used: number | null
  canBorrow: number | null
  waiting: number | null
}

/** What `capacity --json` adds to the result. */
export interface CapacityResult {
  capacity: CapacityReport[]
  holders: HolderReport[]
  queues: QueueReport[]
  nodes: NodeReport[]
}
