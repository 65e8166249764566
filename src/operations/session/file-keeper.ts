import {filesMountOf} from '../../draft/files/files-mount'
import {withFiles} from '../../draft/files/shipped-files'
import {saveShipment, shipmentIdOf} from '../../history/store/shipments'
import type {Created, Submitting} from './events'

/** Gives the history the files that one submission ships, once however many jobs have them. */
export class FileKeeper {
  private readonly kept = new Set<string>()

  constructor(private readonly submitting: Submitting) {}

  async keep({job, kind, owned}: Pick<Created, 'job' | 'kind' | 'owned'>): Promise<void> {
    const [id, mount] = [shipmentIdOf(job), filesMountOf(job, kind)]
    if (!id || !mount || this.kept.has(id)) return
    this.kept.add(id)
    const {contentIn} = await import('../../history/store/unpack')
    await saveShipment(id, () => contentIn(mount, owned))
  }

  /** No event has the files of a job that a supervisor will make. */
  async keepHeldBack(): Promise<void> {
    const {draft, files: local} = this.submitting
    if (!local || this.kept.size > 0) return
    const {jobs} = withFiles({...draft, jobs: draft.jobs.slice(0, 1)}, local)
    for (const {object, kind, files} of jobs) await this.keep({job: object, kind, owned: files?.objects ?? []})
  }
}
