import {unlessAborted} from '../cluster/cancellation'
import type {Cluster} from '../cluster/cluster'
import {uidOf} from '../kubernetes/metadata'
import type {KubeObject} from '../kubernetes/objects'
import {type Query, queryKey} from '../kubernetes/query'
import {CONFIG_MAP, EVENT, groupKindKey, SECRET} from '../kubernetes/resources'
import {ObjectIndex} from '../lifecycle/object-index'
import {Feed} from './feed'

/** With more jobs than this, one list per kind and namespace is cheaper than a few per job. */
const MANY_JOBS = 8

/** One page. A crowded namespace has thousands of events about other things. */
const EVENT_LIMIT = 500

/** Reads queries from the cluster into one index, sharing each among all who ask for it. */
export class Observer {
  readonly index = new ObjectIndex()
  readonly isBroad: boolean
  private readonly feeds = new Map<string, {feed: Feed; holders: Set<object>}>()
  private readonly listeners = new Set<(object?: KubeObject) => void>()
  private established = false

  constructor(
    readonly cluster: Cluster,
    readonly mode: 'once' | 'live',
    /** How many jobs will be looked at, or that it is all of a namespace or of the cluster. */
    private readonly breadth: number | 'namespace' | 'cluster' = 1,
  ) {
    this.isBroad = typeof breadth !== 'number' || breadth > MANY_JOBS
  }

  /** A query whose objects go into the index. It lasts as long as the observer, so that nothing in the index freezes. */
  gather(query: Query): Feed {
    return this.open(query, this, true)
  }

  /** A query whose objects stay in its own feed, until `release`. */
  borrow(query: Query, holder: object): Feed {
    return this.open(query, holder, false)
  }

  release(holder: object, except: Feed[] = []): void {
    for (const [key, {feed, holders}] of this.feeds) {
      if (except.includes(feed) || !holders.delete(holder) || holders.size > 0) continue
      feed.stop()
      this.feeds.delete(key)
    }
  }

  /** Calls the listener with each object that changes, and with nothing when a feed's state does. */
  subscribe(listener: (object?: KubeObject) => void): () => void {
    this.listeners.add(listener)
    return () => this.listeners.delete(listener)
  }

  /** Resolves once each of the feeds has its first answer, and rejects if the command is cut short before that. */
  async answers(feeds: Feed[]): Promise<void> {
    const {signal = new AbortController().signal} = this.cluster
    let unsubscribe = (): void => {}
    const answered = new Promise<void>((resolve) => {
      const check = (object?: KubeObject): void => {
        if (!object && feeds.every((feed) => feed.answered)) resolve()
      }
      unsubscribe = this.subscribe(check)
      check()
    })
    await unlessAborted(answered, signal).finally(unsubscribe)
    signal.throwIfAborted()
  }

  /** The cluster has answered some other request, so from now on a failure to reach it is an outage to sit out. */
  assumeReachable(): void {
    this.established = true
  }

  /** Why what is known may be out of date. */
  get outage(): Error | undefined {
    return [...this.feeds.values()].find(({feed}) => feed.state === 'stale')?.feed.error
  }

  stop(): void {
    for (const {feed} of this.feeds.values()) feed.stop()
    this.listeners.clear()
  }

  private open(asked: Query, holder: object, indexed: boolean): Feed {
    const query = this.isBroad ? widen(asked, this.breadth === 'cluster') : asked
    const key = `${indexed} ${queryKey(query)}`
    const entry = this.feeds.get(key) ?? {feed: this.createFeed(query, indexed), holders: new Set<object>()}
    entry.holders.add(holder)
    this.feeds.set(key, entry)
    return entry.feed
  }

  private createFeed(query: Query, indexed: boolean): Feed {
    const live = this.mode === 'live'
    const limit = !live && !this.isBroad && groupKindKey(query) === groupKindKey(EVENT) ? EVENT_LIMIT : undefined
    const feed: Feed = new Feed(
      this.cluster,
      query,
      {live, limit, isEstablished: () => this.established},
      {
        onObject: (object, deleted) => {
          if (indexed) this.index.put(object)
          if (indexed && deleted) this.index.markDeleted(uidOf(object))
          for (const listener of this.listeners) listener(object)
        },
        onState: () => {
          this.established ||= feed.state === 'complete'
          for (const listener of this.listeners) listener()
        },
      },
    )
    return feed
  }
}

/** The same question for every job of the namespace at once. Other people's Secrets and settings are never listed. */
function widen(query: Query, everywhere: boolean): Query {
  if ([SECRET, CONFIG_MAP].some((kind) => groupKindKey(kind) === groupKindKey(query))) return query
  const {group, kind, namespace, labels = {}, fields = {}} = query
  return {
    group,
    kind,
    namespace: everywhere ? null : namespace,
    labels: Object.fromEntries(Object.keys(labels).map((key) => [key, null])),
    fields: Object.fromEntries(Object.entries(fields).filter(([path]) => !/\.(uid|name)$/.test(path))),
  }
}
