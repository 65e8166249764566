import {usageError} from '../../contract/command-error'
import type {Finding} from '../../contract/findings'
import type {Kinds} from '../../kinds/kinds'
import {isNamespaceName} from '../../kube/api/metadata'
import type {Cluster, ConnectionOptions} from '../../kube/client/cluster'
import type {Connector} from '../../kube/client/connect'
import {PodSecrets} from '../../observe/pod-secrets'
import type {OperationEvent, Step, StepTitles} from './events'
import {Recorder} from './recorder'

export interface SessionOptions {
  kinds: Kinds
  connection?: Omit<ConnectionOptions, 'signal'>
  /** Without one, each manifest's namespace counts, and then the context's. */
  namespace?: string
  trustsController?: boolean
  keepsHistory?: boolean
  /** Nobody looks at its progress, so the figures of a job that simply trains may be some seconds old. */
  isUnwatched?: boolean
  /** Aborting it cuts the operation short and closes its connection. The reason should be a `CommandError`. */
  signal?: AbortSignal
  /** It aborts when nobody listens any more. That ends a wait or a stream, and never a change half way. */
  outputClosed?: AbortSignal
  /** It answers a question with yes or no, or with `undefined` where there is nobody to ask. */
  confirm?(question: string): Promise<boolean | undefined>
}

/** The context of one operation: its cluster, the way to stop it, and the stream of its events. Sessions share nothing. */
export class Session {
  readonly kinds: Kinds
  readonly namespace: string | undefined
  /** The user named a kubeconfig, a context or an identity, and took no default. */
  readonly isClusterChosen: boolean
  readonly isContextChosen: boolean
  readonly trustsController: boolean
  readonly isUnwatched: boolean
  readonly signal: AbortSignal
  readonly outputClosed: AbortSignal
  /** Its masker knows every credential that the operation has come across. */
  readonly secrets: PodSecrets
  readonly history: Recorder
  private readonly listeners: ((event: OperationEvent) => void)[] = []
  private readonly told: Finding[] = []
  private readonly answers = new Map<string, unknown>()
  private steps = 0
  private connector: Promise<Connector> | undefined
  private connected: Promise<Cluster> | undefined

  constructor(
    private readonly options: SessionOptions,
    private readonly whole?: Session,
  ) {
    const {namespace, connection: {kubeconfig, context, as, asUid, asGroups} = {}} = options
    if (namespace && !isNamespaceName(namespace))
      throw usageError(
        `"${namespace}" cannot be the name of a namespace.`,
        'A name has lower-case letters, digits and "-".',
      )
    this.secrets = whole?.secrets ?? new PodSecrets((finding) => this.tell(finding))
    this.kinds = options.kinds
    this.namespace = namespace || undefined
    this.isClusterChosen = Boolean(kubeconfig || context || as || asUid || asGroups?.length)
    this.isContextChosen = Boolean(context)
    this.trustsController = options.trustsController ?? false
    this.isUnwatched = options.isUnwatched ?? false
    this.signal = options.signal ?? new AbortController().signal
    this.outputClosed = options.outputClosed ?? new AbortController().signal
    this.history = new Recorder(this, options.keepsHistory ?? false)
    this.listen((event) => this.history.hear(event))
  }

  /** A session for a part of the work, with the same login and masker. Its events and its connection are its own. */
  part(signal: AbortSignal, namespace = this.namespace): Session {
    return new Session({...this.options, keepsHistory: false, signal, namespace}, this)
  }

  /** Connects on first use. */
  cluster(): Promise<Cluster> {
    this.connected ??= this.connect(this.signal)
    return this.connected
  }

  /** Connects to the same cluster, with the same login, for tidying up. `signal` does not cut this connection. */
  lastResort(limitMs: number): Promise<Cluster> {
    return this.connect(AbortSignal.timeout(limitMs))
  }

  /** Connects for work that the user did not ask for. A login that could prompt fails instead. */
  unattended(limitMs: number): Promise<Cluster> {
    return this.connect(AbortSignal.timeout(limitMs), true)
  }

  /** Does a piece of work once in the whole operation. The key starts with what the work is. */
  once<T>(key: string, work: () => T): T {
    if (!this.answers.has(key)) this.answers.set(key, work())
    return this.answers.get(key) as T
  }

  async confirm(question: string): Promise<boolean | undefined> {
    return this.options.confirm?.(question)
  }

  listen(listener: (event: OperationEvent) => void): void {
    this.listeners.push(listener)
  }

  emit(event: OperationEvent): void {
    for (const listener of this.listeners) listener(event)
  }

  say(text: string, subject?: string): void {
    this.emit({type: 'note', text, subject})
  }

  /** Emits a finding, unless an earlier one in the same file has the same message and line, or passes `saysTheSame`. */
  tell(finding: Finding, saysTheSame: (earlier: Finding) => boolean = () => false): void {
    const isRepeatOf = (earlier: Finding): boolean =>
      earlier.file === finding.file &&
      ((earlier.message === finding.message && earlier.line === finding.line) || saysTheSame(earlier))
    if (this.told.some(isRepeatOf)) return
    this.told.push(finding)
    this.emit({type: 'finding', finding})
  }

  /** Does the work between the events of a step's start and end. */
  async step<T>(titles: StepTitles, work: (step: Step) => Promise<T>): Promise<T> {
    const step = {...titles, id: ++this.steps}
    const note: Step['note'] = (text, worthLogging = false) => this.emit({type: 'step-noted', step, text, worthLogging})
    let hasFailed = true
    this.emit({type: 'step-started', step})
    try {
      const value = await work({note})
      hasFailed = false
      return value
    } finally {
      this.emit({type: 'step-ended', step, hasFailed})
    }
  }

  private async connect(cutBy: AbortSignal, isUnattended = false): Promise<Cluster> {
    if (this.whole) return this.whole.connect(cutBy, isUnattended)
    const {connection = {}} = this.options
    this.connector ??= import('../../kube/client/connect').then(({connectorFor}) => connectorFor(connection))
    return (await this.connector)(cutBy, isUnattended)
  }
}
