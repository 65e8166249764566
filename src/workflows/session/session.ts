import type {Cluster} from '../../cluster/cluster'
import type {Ledger} from './ledger'
import type {Recorder} from './recorder'
import type {Reporter} from './reporter'

/** One run of one command: what its workflows share. */
export interface Session {
  /** Connects on first use. */
  cluster(): Promise<Cluster>
  /** A connection to the same cluster, with the same login, that `signal` does not cut: for tidying up after it. */
  lastResort(limitMs: number): Promise<Cluster>
  /** As given with `-n`. */
  namespace: string | undefined
  /** The flags that chose the cluster, to repeat in hints. */
  connectionFlags: string[]
  /** Aborted by a signal or by `--timeout`, with a `CommandError` as the reason. */
  signal: AbortSignal
  /** Aborted when nobody reads the output any more, or the result cannot be written. */
  outputClosed: AbortSignal
  reporter: Reporter
  ledger: Ledger
  history: Recorder
}
