import {uidOf} from '../../api/metadata'
import type {KubeObject} from '../../api/objects'
import type {Follower} from '../cluster'
import type {WatchEvent} from './watch'

export interface Mirrored<T> {
  id: string
  resourceVersion: string | undefined
  kept: T
}

/** What a follower has been told, so that lists and events become a consistent series of changes. */
export class Mirror<T extends KubeObject> {
  private entries = new Map<string, Mirrored<T>>()

  constructor(
    private readonly follower: Pick<Follower<T>, 'onList' | 'onChange'>,
    private readonly keep: (object: T) => T | undefined = (object) => object,
  ) {}

  entryFor(object: T): Mirrored<T> | undefined {
    const [id, {resourceVersion}] = [uidOf(object), object.metadata]
    const kept = this.keep(object)
    return kept && {id, resourceVersion, kept}
  }

  replace(entries: Array<Mirrored<T>>): void {
    this.entries = new Map(entries.map((entry) => [entry.id, entry]))
    this.follower.onList(entries.map(({kept}) => kept))
  }

  /** Tells the difference as changes, deletions first as a watch would. Returns whether there was any. */
  advanceTo(entries: Array<Mirrored<T>>): boolean {
    const before = this.entries
    this.entries = new Map(entries.map((entry) => [entry.id, entry]))
    const gone = [...before.values()].filter(({id}) => !this.entries.has(id))
    const changed = entries.filter(({id, resourceVersion}) => before.get(id)?.resourceVersion !== resourceVersion)
    for (const {kept} of gone) this.follower.onChange('DELETED', kept)
    for (const {id, kept} of changed) this.follower.onChange(before.has(id) ? 'MODIFIED' : 'ADDED', kept)
    return gone.length + changed.length > 0
  }

  apply({type, object}: WatchEvent<T>): void {
    if (type === 'BOOKMARK') return
    const id = uidOf(object)
    const known = this.entries.get(id)
    const entry = this.entryFor(object)
    if (entry && type !== 'DELETED') {
      this.entries.set(id, entry)
      this.follower.onChange(known ? 'MODIFIED' : 'ADDED', entry.kept)
      return
    }
    // An object that `keep` no longer wants leaves as one does that no longer matches a selector.
    const last = entry ?? known
    this.entries.delete(id)
    if (last) this.follower.onChange('DELETED', last.kept)
  }
}
