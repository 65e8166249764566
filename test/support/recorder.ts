import {eventually} from './eventually'
import {api, type Json} from './test-cluster'

export interface Change {
  type: 'ADDED' | 'MODIFIED' | 'DELETED'
  kind: string
  name: string
  uid: string
  /** One etcd numbers the changes of every kind, so this orders pods against jobs. */
  version: number
  object: Json
}

/** Keeps every change to some collections, in the API server's own order. */
export class Recorder {
  private readonly recorded: Change[] = []
  private readonly present = new Map<string, Map<string, number>>()
  private readonly stopping = new AbortController()
  private failure?: unknown

  static async start(paths: string[]) {
    const recorder = new Recorder()
    for (const path of paths) {
      const list = await api.get(path)
      recorder.present.set(path, versionsOf(list))
      recorder.follow(path, list.metadata.resourceVersion).catch((error) => {
        recorder.failure = error
      })
    }
    return recorder
  }

  /** Everything since the start, once the watches have caught up with the server. */
  async changes() {
    for (const [path, present] of this.present) {
      await eventually(`the watch of ${path} to catch up`, async () => {
        if (this.failure) throw this.failure
        const listed = versionsOf(await api.get(path))
        return listed.size === present.size && [...listed].every(([uid, version]) => present.get(uid) === version)
      })
    }
    return this.recorded.toSorted((a, b) => a.version - b.version)
  }

  stop() {
    this.stopping.abort()
  }

  private async follow(path: string, from: string) {
    for (let latest = from; !this.stopping.signal.aborted; ) {
      for await (const {type, object} of api.watch(path, latest, this.stopping.signal)) {
        const {name, uid, resourceVersion} = object.metadata
        const version = Number(resourceVersion)
        latest = resourceVersion
        this.recorded.push({type: type as Change['type'], kind: object.kind, name, uid, version, object})
        if (type === 'DELETED') this.present.get(path)?.delete(uid)
        else this.present.get(path)?.set(uid, version)
      }
    }
  }
}

function versionsOf(list: Json) {
  return new Map<string, number>(list.items.map(({metadata}: Json) => [metadata.uid, Number(metadata.resourceVersion)]))
}
