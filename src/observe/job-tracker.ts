import {uniqueBy} from '../base/groups'
import {sumOf} from '../base/sums'
import {type Assessment, assess} from '../diagnose/assess'
import {hasVerdict} from '../diagnose/phase'
import type {JobKind} from '../kinds/job-kind'
import {keysOnly} from '../kube/api/keys-only'
import {isTerminating, namespaceOf, uidOf} from '../kube/api/metadata'
import type {KubeObject} from '../kube/api/objects'
import {hasEnded} from '../kube/api/pods'
import {matches, type Query, queryFor, queryKey} from '../kube/api/query'
import {EVENT, type GroupKind, groupKindKey, POD, SECRET} from '../kube/api/resources'
import {Masker} from '../masking'
import {familyQueries, ownerQueries, snapshotOf} from '../snapshot/family'
import {type SavedEnding, withRemovedPods} from '../snapshot/saved-ending'
import {LOGS, type Snapshot, type SourceState} from '../snapshot/snapshot'
import {eventQueries, runsPlainly, WARNINGS} from './event-queries'
import {LogTails} from './log-tails'
import type {Observer} from './observer'
import {hasOutput, type PodSecrets} from './pod-secrets'
import {type ProgressOptions, ProgressWatch} from './progress-watch'
import type {Source} from './source'
import {VerdictLogs} from './verdict-logs'

export interface TrackerOptions {
  /** Without it, only the credentials in the job's spec are masked. */
  secrets?: PodSecrets
  /** From `--trust-controller`. */
  trustsController?: boolean
  /** What the history has of a job that had ended before this command. */
  recall?: (uid: string, which: 'any' | 'failed') => SavedEnding | undefined
  /** The job was looked for and had gone, so no limit may run out while the tracker finds that out again. */
  hasGone?: boolean
  /** The job's record in the cluster, as it is known now. */
  supervisionOf?: (job: KubeObject) => Snapshot['supervision']
  /** `family` reads pods and parts alone; `brief` adds events; `full` adds the logs and objects that rules ask for. */
  depth: 'family' | 'brief' | 'full'
  /** Without it, no progress is read. */
  progress?: ProgressOptions
  /** The last line of a job's log is not shown, so no Secret need be read for its sake. */
  hidesLastLine?: boolean
  reader?: Snapshot['reader']
  /** False leaves unanswered the rules that ask whether a Secret exists. */
  readsSecrets?: boolean
  /** Something has arrived that did not come through the observer. */
  onChange?: () => void
}

/** This is longer than polling takes to show a new job. */
const PROBE_MS = 5000

const WORST_FIRST: SourceState[] = ['forbidden', 'not-fetched', 'stale', 'partial', 'complete']

/** Knows one job, pinned to its UID: asks the observer for what an assessment needs, and remembers what has gone. */
export class JobTracker {
  readonly uid: string
  readonly logs: LogTails
  readonly progress: ProgressWatch | undefined
  private readonly masker: Masker
  /** It is set while Secrets are being read whose values the latest assessment may hold. */
  private learning: Promise<unknown> | undefined
  private lastMasked: Assessment | undefined
  private readonly verdictLogs: VerdictLogs
  private readonly namespace: string
  private readonly ownSource: Source | undefined
  private readonly gathered = new Set<Source>()
  private borrowed: {query: Query; source: Source}[] = []
  private sawFirst: Snapshot['sawFirst']
  private readonly hadEnded: boolean
  private recalled: {depth: TrackerOptions['depth']; found: SavedEnding | undefined} | undefined
  /** The server has been asked for the job, and did not have it. */
  private hasGone: boolean
  private readonly unsubscribe: (() => void) | undefined
  /** The source's lists may predate the job, so that one of them lacking it is no sign of deletion. */
  private readonly sourceIsOlder: boolean = false
  private probe: NodeJS.Timeout | undefined

  constructor(
    readonly observer: Observer,
    readonly kind: JobKind,
    private job: KubeObject,
    private options: TrackerOptions,
  ) {
    this.uid = uidOf(job)
    this.namespace = namespaceOf(job)
    this.masker = options.secrets?.masker ?? new Masker()
    const onChange = (): void => options.onChange?.()
    this.logs = new LogTails(observer.cluster, this.namespace, onChange)
    this.progress =
      options.progress && new ProgressWatch(observer, this.namespace, this.logs, options.progress, onChange)
    this.verdictLogs = new VerdictLogs(observer, this.logs)
    this.hasGone = options.hasGone ?? false
    this.hadEnded = this.hasVerdict(job)
    this.notice(job)
    // No object stands for a group of bare pods, so there is none to follow.
    if (observer.mode === 'once' || kind.noVerdict === 'bare-pods') return
    this.ownSource = this.gather(queryFor(kind, {name: job.metadata.name}))
    this.sourceIsOlder = this.ownSource.answered
    if (this.sourceIsOlder) this.probeLater()
    this.notice(observer.index.get(this.uid))
    this.unsubscribe = observer.subscribe((object) => this.notice(object))
  }

  /** Nothing that was asked for is still on its way. */
  get isSettled(): boolean {
    const isBusy = this.learning || this.awaitedProgress || this.logs.isBusy || this.verdictLogs.isBusy
    return !isBusy && this.sources().every(({answered}) => answered)
  }

  private get awaitedProgress(): Promise<void> | undefined {
    return this.progress?.isAwaited ? this.progress.pending : undefined
  }

  /** Until the job's Secrets have come, `assess` repeats an earlier answer. */
  get isLearning(): boolean {
    return this.learning !== undefined
  }

  get isFamilyRead(): boolean {
    return [...this.gathered].every(({answered}) => answered)
  }

  /** The job, its parts or its pods may have changed unseen. A side source that is down silences only its own rules. */
  get isStale(): boolean {
    return [this.kind, POD, ...this.kind.partKinds]
      .flatMap((kind) => this.sourcesOf(kind))
      .some(({state}) => state === 'stale')
  }

  get hasStaleSource(): boolean {
    return this.sources().some(({state}) => state === 'stale')
  }

  /** Why the job can no longer be followed. */
  get failure(): Error | undefined {
    if (this.ownSource?.error && this.ownSource.state !== 'stale') return this.ownSource.error
    return this.sourcesOf(POD).find(({state, error}) => state === 'not-fetched' && error)?.error
  }

  /** Judges what is known now, and asks for whatever more that shows to be needed. */
  assess(): Assessment {
    const assessment = assess(this.snapshot(), this.kind, this.observer.cluster.now(), this.masker)
    if (this.options.depth === 'full') {
      const allowed = assessment.wants.queries.filter(
        ({kind}) => kind !== SECRET.kind || this.options.readsSecrets !== false,
      )
      const queries = new Map(allowed.map((query) => [queryKey(query), query]))
      this.borrowed = [...queries.values()].map((query) => ({query, source: this.observer.borrow(query, this)}))
      this.observer.release(this, this.sources())
      this.logs.fetch(assessment.wants.logs)
    }
    if (this.options.depth !== 'family') this.verdictLogs.fetch(assessment)
    this.progress?.update(assessment)
    this.readSecrets(assessment)
    if (!this.learning) this.lastMasked = assessment
    return this.lastMasked ?? assessment
  }

  /** A wait reads them as the containers start, since they may be gone by the end. A look reads them only to quote. */
  private readSecrets({situation, diagnoses, report, wants}: Assessment): void {
    const {secrets, depth, hidesLastLine, onChange} = this.options
    const showsLine = !hidesLastLine && Boolean(report.progress?.lastLine)
    const mayQuote =
      (diagnoses.length > 0 || Boolean(report.statements?.length) || showsLine) && hasOutput(situation.snapshot)
    const willQuote = depth === 'full' && (this.observer.mode === 'live' || wants.logs.length > 0)
    this.learning = mayQuote || willQuote ? secrets?.readFor(this.observer.cluster, situation) : undefined
    if (this.learning) void this.learning.then(onChange)
    else if (mayQuote) secrets?.noteUnread()
  }

  /** From now on it also reads the logs and objects that rules ask for. */
  deepen(mostLogs: number): void {
    this.logs.limit = mostLogs
    this.options = {...this.options, depth: 'full'}
  }

  /** Assesses until the answer needs nothing more. */
  async settle(): Promise<Assessment> {
    this.snapshot()
    if (this.progress?.isAwaited) await this.readAhead()
    for (;;) {
      await Promise.all([
        this.observer.answers(this.sources()),
        this.logs.arrivals(),
        this.learning,
        this.awaitedProgress,
        this.verdictLogs.arrivals(),
      ])
      if (this.failure) throw this.failure
      const assessment = this.assess()
      if (this.isSettled) return assessment
    }
  }

  /** The job has succeeded, and its pods have nothing more to tell. */
  isLevel({situation: {ranks}, report}: Assessment): boolean {
    return report.phase === 'Succeeded' && ranks.length > 0 && ranks.every(({pod, helper}) => helper || hasEnded(pod))
  }

  /** The job's watch can run ahead of the others. Before a final report, this brings them level. */
  async catchUp({situation: {snapshot}}: Assessment): Promise<void> {
    const sources = [...this.sourcesOf(POD), ...(snapshot.gone && this.ownSource ? [this.ownSource] : [])]
    await Promise.allSettled(sources.map((source) => source.catchUp()))
  }

  /** Resolves when the logs that could disprove a success have been read, or their time is up. */
  async verdictLogsRead(): Promise<void> {
    this.assess()
    await this.verdictLogs.arrivals()
  }

  /** Reads everything anew. Afterwards what is known is either current, or known to be stale. */
  async refresh(freshMs?: number): Promise<void> {
    for (const source of this.sources()) source.renew(freshMs)
    await this.settle()
  }

  stop(): void {
    this.progress?.stop()
    clearTimeout(this.probe)
    this.probe = undefined
    this.unsubscribe?.()
    this.observer.release(this)
  }

  /** Events are the slowest list to come. Where they are unlikely to matter, the logs are read meanwhile. */
  private async readAhead(): Promise<void> {
    await this.observer.answers(this.sources().filter(({query}) => query.kind !== EVENT.kind))
    if (runsPlainly(snapshotOf(this.job, this.kind, this.observer.index), this.kind)) this.assess()
  }

  /** A new job can come and go between two lists, leaving no trace in its source. Only asking tells that from lag. */
  private probeLater(): void {
    if (this.hasGone || this.observer.index.get(this.uid)) return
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
    this.hasGone = live?.metadata.uid !== this.uid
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
    const mayTrail = this.options.depth === 'full' && this.observer.mode === 'once'
    for (const query of familyQueries(Object.assign(snapshot, {sources: this.sourceStates()}), this.kind)) {
      this.gather({...query, mayTrail: mayTrail && query.kind === POD.kind})
    }
    if (this.kind.ownsAnything) for (const query of ownerQueries(this.job, this.observer.index)) this.gather(query)
    if (this.options.depth !== 'family') this.gatherEvents(snapshot)
    const context = this.borrowed.flatMap(({query, source}) =>
      [...source.objects.values()].filter((each) => matches(each, query)),
    )
    return this.withRecalled({
      ...snapshot,
      gone: this.fate(),
      sawFirst: this.sawFirst,
      context: uniqueBy(context, uidOf).map(keysOnly),
      logs: this.progress?.logs ?? this.logs.lines,
      curves: this.progress?.curves,
      progressPattern: this.options.progress?.pattern,
      progressCheckedAt: this.progress?.checkedAt,
      reader: this.options.reader,
      supervision: this.options.supervisionOf?.(this.job),
      trustsController: this.options.trustsController,
      sources: this.sourceStates(),
      unread: this.unread(),
      unserved: this.sources()
        .filter(({isUnserved}) => isUnserved)
        .map(({query}) => groupKindKey(query)),
    })
  }

  /** A brief look asks the history only about a success whose pods have gone, since it may know better. */
  private withRecalled(live: Snapshot): Snapshot {
    const {depth, recall} = this.options
    if (!this.hadEnded || !recall || depth === 'family' || !this.isFamilyRead) return live
    const lacksPods = (): boolean => live.pods.length < sumOf(this.kind.roles(live), (role) => role.wanted)
    if (depth === 'brief' && !(this.kind.status(live).state === 'succeeded' && lacksPods())) return live
    if (this.recalled?.depth !== depth)
      this.recalled = {depth, found: recall(this.uid, depth === 'full' ? 'any' : 'failed')}
    return this.recalled.found ? withRemovedPods(live, this.recalled.found) : live
  }

  private gatherEvents(snapshot: Snapshot): void {
    const isCrowded = this.gather(WARNINGS).state === 'partial'
    const needs = {
      isLive: this.observer.mode === 'live',
      isBroad: this.observer.isBroad,
      isFull: this.options.depth === 'full',
      isFamilyRead: this.isFamilyRead,
      isCrowded,
      hadEnded: this.hadEnded,
      hasEnded: this.hasVerdict(snapshot.job),
    }
    for (const query of eventQueries(snapshot, this.kind, needs)) this.gather(query)
  }

  private fate(): Snapshot['gone'] {
    if (!this.ownSource?.answered || this.ownSource.objects.has(this.uid)) return undefined
    // A source that is reconnecting may yet replay how the job ended.
    const isAbsent = this.ownSource.state === 'complete' && (this.hasGone || !this.sourceIsOlder)
    if (!isAbsent && !this.observer.index.isDeleted(this.job)) return undefined
    const namesakes = this.observer.index.find(
      queryFor(this.kind, {namespace: this.namespace, name: this.job.metadata.name}),
    )
    return namesakes.some((each) => uidOf(each) !== this.uid) ? 'replaced' : 'deleted'
  }

  private sourceStates(): Snapshot['sources'] {
    const ofLogs = Object.keys(this.logs.unread).length > 0 ? 'partial' : 'complete'
    const sources: Snapshot['sources'] = {[LOGS]: this.logs.forbidden ? 'forbidden' : ofLogs}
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
    for (const {query, source} of this.borrowed) sources[queryKey(query)] = source.state
    return sources
  }

  private unread(): Snapshot['unread'] {
    const reasons = {...this.logs.unread}
    const note = (key: string, {state, error}: Source): void => {
      if (state === 'not-fetched' && error) reasons[key] = error.message
    }
    for (const source of this.gathered) note(groupKindKey(source.query), source)
    for (const {query, source} of this.borrowed) note(queryKey(query), source)
    return reasons
  }

  private gather(query: Query): Source {
    const source = this.observer.gather({namespace: this.namespace, ...query})
    this.gathered.add(source)
    return source
  }

  private sources(): Source[] {
    return [...this.gathered, ...this.borrowed.map(({source}) => source)]
  }

  private sourcesOf(kind: GroupKind): Source[] {
    return [...this.gathered].filter(({query}) => groupKindKey(query) === groupKindKey(kind))
  }
}
