// What probes have seen inside a job's pods, as sources of a snapshot.
import type {TopReport} from '../contract/result'

export interface Frame {
  name: string
  file: string
  /** As its package names it: `torch/distributed/distributed_c10d.py`. */
  shortFile: string
  line: number
}

export interface ProcessSample {
  pid: number
  parent: number
  /** Of its program. */
  name: string
  /** R runs, S sleeps, D waits for a device, T is stopped, Z has died. */
  state: string
  /** Where in the kernel its main thread waits. */
  waitChannel?: string
  /** How often its main thread has begun to wait. */
  switches?: number
  role?: string
  globalRank?: number
  localRank?: number
  /** Its environment has this pod's host name. */
  isHere?: boolean
  /** Of its main thread, innermost first. */
  stack?: Frame[]
}

export interface PodSample {
  processes: ProcessSample[]
  hasPySpy: boolean
  /** The node's Yama setting. */
  ptraceScope?: number
  /** What py-spy said when it gave no stack. */
  refusal?: string
}

/** Why each pod that gave no answer gave none, by its UID. */
export type NoAnswers = Record<string, string>

export interface StackSamples {
  /** By pod UID, oldest first. */
  pods: Record<string, PodSample[]>
  unanswered: NoAnswers
  /** The job's log shows that it still makes progress. */
  isAdvancing: boolean
  /** A longer look has shown that no process works, however often one wakes. */
  isStill?: boolean
}

export interface UsageSamples {
  reports: TopReport[]
  unanswered: NoAnswers
}
