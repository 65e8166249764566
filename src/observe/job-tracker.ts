import {uniqueBy} from '../collections/groups'
import {sumOf} from '../collections/sums'
import type {JobKind} from '../kinds/job-kind'
import {keysOnly} from '../kubernetes/keys-only'
import {createdAt, isTerminating, namespaceOf, uidOf} from '../kubernetes/metadata'
import type {KubeObject, Pod} from '../kubernetes/objects'
import {hasEnded, isUntroubled} from '../kubernetes/pods'
import {matches, type Query, queryFor, queryKey} from '../kubernetes/query'
import {EVENT, type GroupKind, groupKindKey, isKind, POD, SECRET} from '../kubernetes/resources'
import {type Assessment, assess} from '../lifecycle/assess'
import {familyQueries, snapshotOf} from '../lifecycle/family'
import {LONG_TAIL_LINES} from '../lifecycle/logs/further-back'
import {hasVerdict} from '../lifecycle/phase'
import {LOGS, logRequest, type Snapshot, type SourceState} from '../lifecycle/snapshot'
import {Masker} from '../manifest/masker'
import {earliest, latest} from '../text/time'
import type {Feed} from './feed'
import {LogTails} from './log-tails'
import type {Observer} from './observer'
import {ProgressLogs} from './progress-logs'

export interface TrackerOptions {
  connectionFlags: string[]
  /** `family` reads pods and parts alone; `brief` adds events; `full` adds the logs and objects that rules ask for. */
  depth: 'family' | 'brief' | 'full'
  /** Which logs of a job that runs are read: `few` that show its progress, or `all`. A wait follows the few. */
  progress?: 'few' | 'all'
  progressPattern?: RegExp
  /** False leaves unanswered the rules that ask whether a Secret exists. */
  readsSecrets?: boolean
  /** Something has arrived that did not come through the observer. */
  onChange?: () => void
}

/** Longer than a feed that polls takes to show a new job. */
const PROBE_MS = 5000

/** Pods. A larger job is read in pages, to bound memory. */
const MOST_UNPAGED = 500

/** Each costs a request. */
const [MOST_HEARD, MOST_LAST_LINES] = [24, 256]

const WORST_FIRST: SourceState[] = ['forbidden', 'not-fetched', 'stale', 'partial', 'complete']

/** A pod that is younger than the rest by more may have taken another's place, which only events tell. */
const TOGETHER_MS = 10_000

function wereMadeTogether(pods: Pod[]): boolean {
  const times = pods.map(createdAt)
  return (latest(times) ?? 0) - (earliest(times) ?? 0) <= TOGETHER_MS
}

/** Knows one job, pinned to its UID: asks the observer for what an assessment needs, and remembers what has gone. */
export class JobTracker {
  readonly uid: string
  readonly logs: LogTails
  masker = new Masker()
  private readonly progressLogs: ProgressLogs
  private readonly namespace: string
  private readonly ownFeed: Feed | undefined
  private readonly gathered = new Set<Feed>()
  private borrowed: {query: Query; feed: Feed}[] = []
  private sawFirst: Snapshot['sawFirst']
  private wasMissed = false
  private isStopped = false
  /** The start of the last silence that other ranks' logs were read for. Once is enough. */
  private doubtedSilence: number | undefined
  private readonly unsubscribe: (() => void) | undefined
  /** The feed's lists may predate the job, so that one of them lacking it is no sign of deletion. */
  private readonly feedIsOlder: boolean = false
  private probe: NodeJS.Timeout | undefined

  constructor(
    readonly observer: Observer,
    readonly kind: JobKind,
    private job: KubeObject,
    private options: TrackerOptions,
  ) {
    this.uid = uidOf(job)
    this.namespace = namespaceOf(job)
    this.logs = new LogTails(observer.cluster, this.namespace, () => options.onChange?.())
    this.progressLogs = new ProgressLogs(observer.cluster, this.namespace, this.logs, options.progressPattern)
    this.notice(job)
    if (observer.mode === 'once') return
    this.ownFeed = this.gather(queryFor(kind, {name: job.metadata.name}))
    this.feedIsOlder = this.ownFeed.answered
    if (this.feedIsOlder) this.probeLater()
    this.notice(observer.index.get(this.uid))
    this.unsubscribe = observer.subscribe((object) => this.notice(object))
  }

  /** Nothing that was asked for is still on its way. */
  get isSettled(): boolean {
    return !this.logs.isBusy && this.feeds().every(({answered}) => answered)
  }

  get isFamilyRead(): boolean {
    return [...this.gathered].every(({answered}) => answered)
  }

  /** The job, its parts or its pods may have changed unseen. A side source that is down silences only its own rules. */
  get isStale(): boolean {
    return [this.kind, POD, ...this.kind.partKinds]
      .flatMap((kind) => this.feedsOf(kind))
      .some(({state}) => state === 'stale')
  }

  /** Why the job can no longer be followed. */
  get failure(): Error | undefined {
    if (this.ownFeed?.error && this.ownFeed.state !== 'stale') return this.ownFeed.error
    return this.feedsOf(POD).find(({state, error}) => state === 'not-fetched' && error)?.error
  }

  /** Judges what is known now, and asks for whatever more that shows to be needed. */
  assess(): Assessment {
    const assessment = assess(
      this.snapshot(),
      this.kind,
      this.observer.cluster.now(),
      this.options.connectionFlags,
      this.masker,
    )
    if (this.options.depth === 'full') {
      const allowed = assessment.wants.queries.filter(
        ({kind}) => kind !== SECRET.kind || this.options.readsSecrets !== false,
      )
      const queries = new Map(allowed.map((query) => [queryKey(query), query]))
      this.borrowed = [...queries.values()].map((query) => ({query, feed: this.observer.borrow(query, this)}))
      this.observer.release(this, this.feeds())
      this.logs.fetch(assessment.wants.logs)
    }
    if (this.options.progress) this.readProgress(assessment)
    return assessment
  }

  private readProgress({wants, situation: {progress, ranks}, diagnoses}: Assessment): void {
    // When a job seems stalled, more of its ranks are heard.
    const more = diagnoses.some(({code}) => code === 'stalled')
      ? progress.ranks.slice(0, MOST_HEARD).map(({log}) => log)
      : []
    if (this.observer.mode === 'live') {
      if (this.isStopped) return
      this.progressLogs.follow(wants.progress)
      if (more.length === 0 || this.doubtedSilence === progress.quietSince) return
      this.doubtedSilence = progress.quietSince
      return void this.logs.readAnew(more)
    }
    const all = this.options.progress === 'all' ? ranks.filter(({deleted}) => !deleted).slice(0, MOST_LAST_LINES) : []
    const ofAll = all.flatMap((rank) => logRequest(rank, rank.logContainer ?? rank.container, false) ?? [])
    this.logs.fetch([...wants.progress, ...more, ...ofAll])
  }

  /** Reads every running rank's log anew. False where a silence proves nothing, since the log that matters cannot be read. */
  async hearEveryRank({situation: {progress}}: Assessment): Promise<boolean> {
    const running = progress.ranks.filter(({log}) => !log.ended).map(({log}) => log)
    const lines = this.options.progressPattern && running.length <= MOST_HEARD ? LONG_TAIL_LINES : undefined
    const read = await this.logs.readAnew(running, lines)
    const lead = progress.lead?.log
    return lead && !lead.ended ? read.includes(lead) : read.length > 0
  }

  /** From now on it also reads the logs and objects that rules ask for. */
  deepen(mostLogs: number): void {
    this.logs.limit = mostLogs
    this.options = {...this.options, depth: 'full'}
  }

  /** Assesses until the answer needs nothing more. */
  async settle(): Promise<Assessment> {
    this.snapshot()
    for (;;) {
      await Promise.all([this.observer.answers(this.feeds()), this.logs.arrivals()])
      if (this.failure) throw this.failure
      const assessment = this.assess()
      if (this.isSettled) return assessment
    }
  }

  /** The job's watch can run ahead of its pods'. Before a final report, this brings them level. */
  async catchUp({situation: {snapshot, ranks}, report}: Assessment): Promise<void> {
    const isLevel =
      report.phase === 'Succeeded' && ranks.length > 0 && ranks.every(({pod, helper}) => helper || hasEnded(pod))
    if (isLevel || this.observer.isBroad) return
    const feeds = [...this.feedsOf(POD), ...(snapshot.gone && this.ownFeed ? [this.ownFeed] : [])]
    await Promise.allSettled(feeds.map((feed) => feed.catchUp()))
  }

  /** Reads everything anew. Afterwards what is known is either current, or known to be stale. */
  async refresh(): Promise<void> {
    for (const feed of this.feeds()) feed.renew()
    await this.settle()
  }

  stop(): void {
    this.isStopped = true
    this.progressLogs.follow([])
    clearTimeout(this.probe)
    this.probe = undefined
    this.unsubscribe?.()
    this.observer.release(this)
  }

  /** A new job can come and go between two lists, leaving no trace in its feed. Only asking tells that from lag. */
  private probeLater(): void {
    if (this.wasMissed || this.observer.index.get(this.uid)) return
    this.probe = setTimeout(async () => {
      await this.askForJob().catch(() => undefined)
      if (this.probe) this.probeLater()
    }, PROBE_MS)
  }

  private async askForJob(): Promise<void> {
    const {cluster, index} = this.observer
    const type = await cluster.resolve(this.kind.group, this.kind.kind)
    if (!type || index.get(this.uid)) return
    const live = await cluster.get(type, this.namespace, this.job.metadata.name)
    this.notice(live)
    this.wasMissed = live?.metadata.uid !== this.uid
    this.options.onChange?.()
  }

  private notice(object: KubeObject | undefined): void {
    if (!object || uidOf(object) !== this.uid) return
    if (Number(object.metadata.resourceVersion) < Number(this.job.metadata.resourceVersion)) return
    // Some controllers take a verdict back. The first one stands.
    if (this.sawFirst === 'verdict' && !this.hasVerdict(object)) return
    this.job = object
    if (this.hasVerdict(object) !== isTerminating(object))
      this.sawFirst ??= isTerminating(object) ? 'deletion' : 'verdict'
  }

  private hasVerdict(job: KubeObject): boolean {
    return hasVerdict(this.kind.status({job, parts: [], pods: []}))
  }

  private snapshot(): Snapshot {
    const snapshot = snapshotOf(this.job, this.kind, this.observer.index)
    const mayTrail = this.options.depth === 'full' && this.observer.mode === 'once' && this.isSmall(snapshot)
    for (const query of familyQueries(Object.assign(snapshot, {sources: this.sources()}), this.kind)) {
      this.gather({...query, mayTrail: mayTrail && query.kind === POD.kind})
    }
    if (this.options.depth !== 'family') this.gatherEvents(snapshot)
    const context = this.borrowed.flatMap(({query, feed}) =>
      [...feed.objects.values()].filter((each) => matches(each, query)),
    )
    return {
      ...snapshot,
      gone: this.fate(),
      sawFirst: this.sawFirst,
      context: uniqueBy(context, uidOf).map(keysOnly),
      logs: this.logs.lines,
      progressPattern: this.options.progressPattern,
      sources: this.sources(),
      unserved: this.feeds()
        .filter(({isUnserved}) => isUnserved)
        .map(({query}) => groupKindKey(query)),
    }
  }

  private isSmall(family: Snapshot): boolean {
    const wanted = sumOf(this.kind.roles(family), (role) => role.wanted)
    return wanted > 0 && wanted <= MOST_UNPAGED
  }

  /** The server cannot select events by label or owner, so the pods' share comes out of the namespace's warnings. */
  private gatherEvents({job, pods, parts}: Snapshot): void {
    const about = (uid: string): Query => queryFor(EVENT, {fields: {'involvedObject.uid': uid}})
    const warnings = this.gather(queryFor(EVENT, {fields: {type: 'Warning'}}))
    const isCrowded = warnings.state === 'partial'
    // Each query makes the server read every event of the namespace. A job that simply runs needs no Normal ones.
    const runsPlainly = (): boolean =>
      pods.length > 0 &&
      pods.every(isUntroubled) &&
      wereMadeTogether(pods) &&
      this.kind.status({job, parts, pods}).state === 'active'
    const needsOwn = this.observer.mode === 'live' || isCrowded || (this.isFamilyRead && !runsPlainly())
    if (needsOwn && (!this.observer.isBroad || (this.options.depth === 'full' && this.observer.mode === 'once'))) {
      const {replacesPods} = this.kind
      const replacer = replacesPods && parts.findLast((part) => isKind(part, replacesPods))
      for (const object of replacer ? [job, replacer] : [job]) this.gather(about(uidOf(object)))
    }
    if (!isCrowded) return
    const troubled =
      pods.find((pod) => pod.status?.phase === 'Pending') ?? pods.find((pod) => pod.status?.phase === 'Failed')
    const likeliest = troubled ?? pods[0] ?? parts.at(-1)
    if (likeliest) this.gather(about(uidOf(likeliest)))
  }

  private fate(): Snapshot['gone'] {
    if (!this.ownFeed?.answered || this.ownFeed.objects.has(this.uid)) return undefined
    // A feed that is reconnecting may yet replay how the job ended.
    const isAbsent = this.ownFeed.state === 'complete' && (this.wasMissed || !this.feedIsOlder)
    if (!isAbsent && !this.observer.index.isDeleted(this.job)) return undefined
    const namesakes = this.observer.index.find(
      queryFor(this.kind, {namespace: this.namespace, name: this.job.metadata.name}),
    )
    return namesakes.some((each) => uidOf(each) !== this.uid) ? 'replaced' : 'deleted'
  }

  private sources(): Snapshot['sources'] {
    const sources: Snapshot['sources'] = {[LOGS]: this.logs.forbidden ? 'forbidden' : 'complete'}
    for (const {query, state} of this.gathered) {
      const key = groupKindKey(query)
      sources[key] = WORST_FIRST.find((each) => each === state || each === sources[key]) ?? state
    }
    // A kind with no pod query yet has no pods yet, if everything on the way down to them could be read.
    sources[groupKindKey(POD)] ??= [...this.gathered].every(
      ({state, query}) => state === 'complete' || query.kind === EVENT.kind,
    )
      ? 'complete'
      : 'not-fetched'
    for (const {query, feed} of this.borrowed) sources[queryKey(query)] = feed.state
    return sources
  }

  private gather(query: Query): Feed {
    const feed = this.observer.gather({namespace: this.namespace, ...query})
    this.gathered.add(feed)
    return feed
  }

  private feeds(): Feed[] {
    return [...this.gathered, ...this.borrowed.map(({feed}) => feed)]
  }

  private feedsOf(kind: GroupKind): Feed[] {
    return [...this.gathered].filter(({query}) => groupKindKey(query) === groupKindKey(kind))
  }
}
