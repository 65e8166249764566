import {uidOf} from '../kube/api/metadata'
import {trimNode} from '../kube/api/nodes'
import type {KubeObject, Node, ResourceType} from '../kube/api/objects'
import {fieldSelectorOf, labelSelectorOf, type Query} from '../kube/api/query'
import {isKind, NODE} from '../kube/api/resources'
import type {Cluster, ListOptions} from '../kube/client/cluster'
import {hasStatus, isPassing} from '../kube/client/errors'
import type {SourceState} from '../snapshot/snapshot'
import {shareWith} from './sharing'

const RETRY_MS = 3000

/** Many jobs share a source, and their limits pass together. A list this recent serves them all. */
const FRESH_MS = 1000

/** A restarting API server refuses good credentials for a moment. */
const MOST_REFUSALS = 8

export interface SourceListener {
  onObject(object: KubeObject, deleted: boolean): void
  onState(): void
}

export interface SourceOptions {
  /** Go on watching after the first list. */
  live: boolean
  /** Read no more than this many. */
  limit?: number
  /** Whether the cluster has answered before, which makes a failure to start an outage to sit out. */
  isEstablished(): boolean
}

/** The objects that match one query, read once or kept current. */
export class Source {
  readonly objects = new Map<string, KubeObject>()
  state: SourceState = 'not-fetched'
  /** Why the state is not `complete`. */
  error: Error | undefined
  /** The first answer, good or bad, is in. */
  answered = false
  private type: ResourceType | undefined
  private latest: KubeObject | undefined
  private stopped = false
  private listedAt = Number.NEGATIVE_INFINITY
  private refusals = 0
  private isListing = false
  private lastCatchUp = Promise.resolve()
  private nextCatchUp: Promise<void> | undefined
  private cancel: (() => void) | undefined

  constructor(
    private readonly cluster: Cluster,
    readonly query: Query,
    private readonly options: SourceOptions,
    private readonly listener: SourceListener,
  ) {
    this.start()
  }

  get isUnserved(): boolean {
    return this.state === 'complete' && !this.type
  }

  stop(): void {
    this.stopped = true
    this.cancel?.()
  }

  /** Reads what is there now, ahead of a watch that may trail another. Deletions are left to the watch. */
  catchUp(): Promise<void> {
    // Jobs that share the source end together. A list that has yet to begin serves them all.
    this.nextCatchUp ??= this.lastCatchUp.then(() => {
      this.nextCatchUp = undefined
      return this.listAhead()
    })
    this.lastCatchUp = this.nextCatchUp.catch(() => undefined)
    return this.nextCatchUp
  }

  private async listAhead(): Promise<void> {
    if (!this.type || this.state !== 'complete') return
    const {items} = await this.cluster.list(this.type, this.selection(this.type))
    for (const object of items) this.listener.onObject(object, false)
  }

  /** A watch that has gone silent looks like one with nothing to tell. This starts afresh, to be `answered` again. */
  renew(freshMs = FRESH_MS): void {
    if (this.stopped || this.isListing || !this.type || (this.state !== 'complete' && this.state !== 'stale')) return
    if (this.state === 'complete' && performance.now() - this.listedAt < freshMs) return
    this.cancel?.()
    this.answered = false
    this.start()
  }

  private start(): void {
    this.isListing = true
    this.open().catch((error: Error) => this.fail(error))
  }

  private async open(): Promise<void> {
    const type = await this.cluster.resolve(this.query.group, this.query.kind)
    this.type = type
    if (this.stopped) return
    if (!type) return this.replaceAll([], 'complete')
    if (!this.options.live) return this.readOnce(type)
    this.cancel = this.cluster.follow(type, this.selection(type), {
      onList: (items) => this.replaceAll(items, 'complete'),
      onChange: (change, object) => this.update(object, change === 'DELETED'),
      onConnection: (lostBecause) => this.setState(lostBecause ? 'stale' : 'complete', lostBecause),
      onFailure: (error) => this.fail(error),
    })
  }

  private async readOnce(type: ResourceType): Promise<void> {
    const selection = this.selection(type)
    if (this.query.name !== undefined && (selection.namespace || !type.namespaced)) {
      const object = await this.cluster.get(type, selection.namespace, this.query.name)
      return this.replaceAll(object ? [object] : [], 'complete')
    }
    const {items, truncated} = await this.cluster.list(type, {
      ...selection,
      limit: this.options.limit,
      fromCache: this.query.mayTrail,
    })
    this.replaceAll(items, truncated ? 'partial' : 'complete')
  }

  private selection(type: ResourceType): ListOptions<KubeObject> {
    return {
      namespace: (type.namespaced && this.query.namespace) || undefined,
      labelSelector: labelSelectorOf(this.query) || undefined,
      fieldSelector: fieldSelectorOf(this.query) || undefined,
      keep: (object) => this.compact(object),
    }
  }

  private compact(object: KubeObject): KubeObject {
    const kept = isKind(object, NODE) ? trimNode(object as Node) : object
    this.latest = shareWith(this.objects.get(uidOf(object)) ?? this.latest, kept)
    return this.latest
  }

  private replaceAll(items: KubeObject[], state: SourceState): void {
    this.listedAt = performance.now()
    this.isListing = false
    this.refusals = 0
    const present = new Set(items.map(uidOf))
    for (const object of items) this.update(object, false)
    for (const [uid, object] of this.objects) if (!present.has(uid)) this.update(object, true)
    this.setState(state)
  }

  private update(object: KubeObject, deleted: boolean): void {
    if (deleted) this.objects.delete(uidOf(object))
    else this.objects.set(uidOf(object), object)
    this.listener.onObject(object, deleted)
  }

  private fail(error: Error): void {
    const isEarlyRefusal = this.isListing && hasStatus(error, 401) && ++this.refusals <= MOST_REFUSALS
    this.isListing = false
    const isOutage = isPassing(error) || isEarlyRefusal
    if (isOutage && this.options.live && this.options.isEstablished() && !this.stopped) {
      const timer = setTimeout(() => this.start(), RETRY_MS * (0.5 + Math.random()))
      this.cancel = () => clearTimeout(timer)
      this.setState('stale', error)
    } else this.setState(hasStatus(error, 403) ? 'forbidden' : 'not-fetched', error)
  }

  private setState(state: SourceState, error?: Error): void {
    this.state = state
    this.error = error
    this.answered = true
    this.listener.onState()
  }
}
