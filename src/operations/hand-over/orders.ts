import type {Goal} from '../../goal/goal'
import type {Declaration} from '../../kinds/declared/declaration'
import type {KubeObject} from '../../kube/api/objects'
import type {Access} from '../../kube/client/cluster'
import type {Place} from '../../supervision/manifests'
import type {KeptObject} from '../../supervision/record'
import type {TerminationOptions} from '../delete/wait-terminated'
import type {NotifierOptions} from '../notify/notifier'
import type {RetryPolicy} from '../retry/next-attempt'

export type Cleanup = 'never' | 'on-abort' | 'always'

/** What a wait does besides following: the same on this machine and in a supervisor. */
export interface Conduct extends RetryPolicy, TerminationOptions {
  cleanup: Cleanup
  /** No more than this many of the jobs exist unfinished at a time. */
  maxParallel?: number
  deleteVolumes: boolean
  yes: boolean
}

export interface SupervisorOptions {
  image?: string
  /** An account that exists, in place of one of its own. */
  account?: string
  /** The file that holds the supervisor's bundle, packed with Brotli. */
  program: string
  goal: Goal
  progressPattern?: RegExp
  timeoutMs?: number
  notify?: NotifierOptions
  artifacts?: {claim: string; folder: string}
}

/** All that a supervisor is told. It runs the very program that wrote this, so the format needs no version. */
export interface Orders extends Place {
  /** The first attempts, as they are sent. `madeAs` is the UID of one that existed before the supervisor did. */
  jobs: {job: KubeObject; runtime?: KubeObject; madeAs?: string}[]
  /** Several of the jobs use these. */
  shared: KeptObject[]
  declarations: Declaration[]
  conduct: Conduct
  /** JSON has no infinity, so `never` is null. */
  goal: Omit<Goal, 'stuckAfterMs'> & {stuckAfterMs: number | null}
  progressPattern?: string
  trustsController: boolean
  /** `at` is by the server's clock. */
  timeout?: {at: number; limitMs: number}
  notify?: NotifierOptions
  /** The folder in the pod. */
  artifacts?: string
  /** With few pods, every log is followed, so that the last lines of a removed rank are known. */
  followsAllLogs: boolean
  /** It refuses the work unless its account may do these. */
  needs: Access[]
}
