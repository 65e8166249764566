import type {Cluster} from '../../cluster/cluster'
import {atMost} from '../../cluster/parallel'
import type {Sighting} from '../../history/record'
import {Masker} from '../../manifest/masker'

/** The most that the history may add to a command's end. */
const LAST_WRITES_MS = 400

/** Writes what a command sees of its jobs to the history, beside the command's own work. It never fails. */
export class Recorder {
  readonly isOn = !/^(off|0|false|no)$/i.test(process.env.TRAINCTL_HISTORY ?? '')
  /** Knows every credential that the command has come across. */
  readonly masker = new Masker()
  private readonly ending = new AbortController()
  private readonly writes: Promise<void>[] = []

  constructor(private readonly cluster: () => Promise<Cluster>) {}

  /** Aborts when the command ends. */
  get ended(): AbortSignal {
    return this.ending.signal
  }

  record(sighting: Sighting | Promise<Sighting>): Promise<void> {
    if (!this.isOn) return Promise.resolve()
    const write = async (): Promise<void> => {
      const [{recordOf}, {saveRun}, cluster, seen] = await Promise.all([
        import('../../history/record'),
        import('../../store/history'),
        this.cluster(),
        sighting,
      ])
      await saveRun(recordOf(seen, cluster, this.masker), seen.origin !== undefined)
    }
    const writing = write().catch(() => undefined)
    this.writes.push(writing)
    return writing
  }

  async finish(): Promise<void> {
    const tidy = async (): Promise<void> => (await import('../../store/history')).tidyHistory()
    if (this.writes.length > 0) await atMost(LAST_WRITES_MS, Promise.all(this.writes).then(tidy))
    this.ending.abort()
  }
}
