import type {Duplex, Readable} from 'node:stream'
import {childController} from '../../base/cancellation'
import type {KubeObject, ResourceType} from '../api/objects'
import {builtIn} from '../api/resources'
import {ACCESS_REVIEWS} from './built-in-types'
import type {
  Access,
  AttachOptions,
  Cluster,
  ContainerAddress,
  DeleteOptions,
  ExecOptions,
  Follower,
  JoinOptions,
  Listing,
  ListOptions,
  LogOptions,
  Selection,
  WriteOptions,
  Written,
} from './cluster'
import {Discovery, type ServedKind} from './discovery'
import {ApiError, ConnectionError, hasStatus, isDeclined} from './errors'
import {collectionOf, objectAt, pathOf, podPart, type UrlQuery} from './http/paths'
import type {Repeat, Requester, RetryPolicy} from './http/requester'
import type {Request} from './http/transport'
import {type ClusterIdentity, identityOf} from './identity'
import {Following} from './watch/following'
import {listPages, tidy} from './watch/listing'
import {replay} from './watch/watch'

const FIELD_MANAGER = 'trainctl'
const METADATA_ONLY = 'application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json'
const USER_REVIEWS = builtIn('authentication.k8s.io', 'SelfSubjectReview', false)

function withBody(method: Request['method'], path: string, body: object, contentType = 'application/json'): Request {
  return {method, path, body: JSON.stringify(body), headers: {'Content-Type': contentType}}
}

function strictly({dryRun}: WriteOptions): UrlQuery {
  return {fieldManager: FIELD_MANAGER, fieldValidation: 'Strict', dryRun: dryRun && 'All'}
}

/** A `Cluster` behind a real API server. */
export class ApiCluster implements Cluster {
  readonly server: string
  readonly context: string
  readonly identity: ClusterIdentity
  readonly namespace: string
  readonly signal: AbortSignal
  private readonly discovery: Discovery
  private ownName: Promise<string | undefined> | undefined

  constructor(
    private readonly requester: Requester,
    readonly close: () => void,
  ) {
    const {target} = requester.transport
    this.server = target.server
    this.context = target.context
    this.identity = identityOf(target)
    this.namespace = target.namespace
    this.signal = requester.signal
    this.discovery = new Discovery(requester)
  }

  now(): number {
    return this.requester.transport.clock.now()
  }

  resolve(group: string, kind: string, version?: string): Promise<ResourceType | undefined> {
    return this.discovery.resolve(group, kind, version)
  }

  servedKinds(): Promise<ServedKind[]> {
    return this.discovery.servedKinds()
  }

  async get<T extends KubeObject>(
    type: ResourceType,
    namespace: string | undefined,
    name: string,
  ): Promise<T | undefined> {
    try {
      return (await this.object<T>(type, {method: 'GET', path: pathOf(objectAt(type, namespace, name))})).object
    } catch (error) {
      if (hasStatus(error, 404)) return undefined
      throw error
    }
  }

  async list<T extends KubeObject, Kept = T>(
    type: ResourceType,
    options: ListOptions<T, Kept>,
  ): Promise<Listing<Kept>> {
    const {keep = (object: unknown): Kept => object as Kept} = options
    const {items, truncated} = await listPages(this.requester, type, options, keep, {repeat: 'freely'})
    return {items, truncated}
  }

  follow<T extends KubeObject>(
    type: ResourceType,
    options: Omit<ListOptions<T>, 'limit'>,
    follower: Follower<T>,
  ): () => void {
    const following = new Following(this.requester, type, options, follower)
    following.start()
    return () => following.stop()
  }

  async mark<T extends KubeObject>(type: ResourceType, selection: Selection): Promise<() => Promise<T[]>> {
    const {resourceVersion} = await listPages(this.requester, type, selection, () => undefined, {repeat: 'freely'})
    return () => replay<T>(this.requester, {...selection, type, resourceVersion})
  }

  async getPath<T>(segments: string[], query?: Record<string, string>): Promise<T> {
    return (await this.requester.json<T>({method: 'GET', path: pathOf(segments, query)}, {repeat: 'freely'})).value
  }

  async allows({verb, type, subresource, namespace, name}: Access): Promise<boolean | undefined> {
    const resourceAttributes = {verb, group: type.group, resource: type.plural, subresource, namespace, name}
    const request = withBody('POST', pathOf(collectionOf(ACCESS_REVIEWS, undefined)), {spec: {resourceAttributes}})
    try {
      type Review = {status?: {allowed?: boolean; denied?: boolean; evaluationError?: string}}
      const {status} = (await this.requester.json<Review>(request, {repeat: 'freely'})).value
      return !status?.allowed && !status?.denied && status?.evaluationError ? undefined : status?.allowed
    } catch (error) {
      if (isDeclined(error)) return undefined
      throw error
    }
  }

  user(): Promise<string | undefined> {
    this.ownName ??= this.reviewUser().catch((error: unknown) => {
      if (isDeclined(error)) return undefined
      // A lost connection is no answer, so a later call asks again.
      this.ownName = undefined
      throw error
    })
    return this.ownName
  }

  async create<T extends KubeObject>(type: ResourceType, object: T, options: WriteOptions = {}): Promise<Written<T>> {
    const path = pathOf(collectionOf(type, object.metadata.namespace || this.namespace), strictly(options))
    const request = withBody('POST', path, object)
    if (options.skipsEcho) request.headers = {...request.headers, Accept: METADATA_ONLY}
    return this.object(type, request, options.dryRun ? 'freely' : 'if-unsent')
  }

  async apply<T extends KubeObject>(type: ResourceType, object: T, options: WriteOptions = {}): Promise<Written<T>> {
    const path = pathOf(
      objectAt(type, object.metadata.namespace || this.namespace, object.metadata.name),
      strictly(options),
    )
    return this.object(type, withBody('PATCH', path, object, 'application/apply-patch+yaml'))
  }

  async patch<T extends KubeObject>(
    type: ResourceType,
    namespace: string | undefined,
    name: string,
    patch: object,
  ): Promise<T> {
    const path = pathOf(objectAt(type, namespace, name), {fieldManager: FIELD_MANAGER})
    try {
      return (await this.object<T>(type, withBody('PATCH', path, patch, 'application/merge-patch+json'))).object
    } catch (error) {
      // The server takes another incarnation's UID for an attempt to change the field. It is a conflict, as in a delete.
      if (!hasStatus(error, 422) || !error.details.causes?.some(({field}) => field === 'metadata.uid')) throw error
      throw new ApiError(
        409,
        'Conflict',
        `${type.kind} "${name}" has been replaced by another of that name`,
        error.details,
      )
    }
  }

  async delete(
    type: ResourceType,
    namespace: string | undefined,
    name: string,
    options: DeleteOptions,
  ): Promise<boolean> {
    const request = withBody('DELETE', pathOf(objectAt(type, namespace, name)), {
      apiVersion: 'v1',
      kind: 'DeleteOptions',
      // The precondition is what makes a repeat safe. An empty one matches nothing, where an absent one would match all.
      preconditions: {uid: options.uid ?? ''},
      propagationPolicy: options.propagation,
      gracePeriodSeconds: options.gracePeriodSeconds,
      dryRun: options.dryRun ? ['All'] : undefined,
    })
    let replyLost = false
    const onRetry = (error: Error): void => {
      replyLost ||= error instanceof ConnectionError && error.mayHaveLanded
    }
    try {
      await this.requester.json<KubeObject>(
        {...request, accepts: ({kind}) => Boolean(kind)},
        {repeat: 'freely', onRetry},
      )
      return true
    } catch (error) {
      if (hasStatus(error, 404)) return replyLost
      throw error
    }
  }

  async openLog({namespace, pod, container}: ContainerAddress, {signal, ...options}: LogOptions): Promise<Readable> {
    const {previous, tailLines, sinceTime, sinceSeconds, limitBytes, follow, isBrief} = options
    const query = {container, timestamps: true, previous, tailLines, sinceTime, sinceSeconds, limitBytes, follow}
    const request: Request = {method: 'GET', path: pathOf(podPart(namespace, pod, 'log'), query)}
    const reading = childController(this.signal, signal)
    try {
      const policy: RetryPolicy = {repeat: 'freely', signal: reading.signal, isBrief}
      const {body} = await this.requester.run(policy, (exchange) =>
        this.requester.transport.open(request, exchange, follow ? Infinity : this.requester.stallMs),
      )
      return body.once('close', () => reading.abort())
    } catch (error) {
      reading.abort()
      throw error
    }
  }

  async exec(address: ContainerAddress, options: ExecOptions): Promise<number> {
    return (await import('./pods/pod-streams')).converse(this.requester, address, options)
  }

  async attach(address: ContainerAddress, options: AttachOptions): Promise<void> {
    return (await import('./pods/pod-streams')).attachToPod(this.requester, address, options)
  }

  async join(address: ContainerAddress, options: JoinOptions): Promise<void> {
    await (await import('./pods/pod-streams')).converse(this.requester, address, options)
  }

  async openPort(namespace: string, pod: string, port: number): Promise<Duplex> {
    return (await import('./pods/pod-streams')).openPort(this.requester, namespace, pod, port)
  }

  private async reviewUser(): Promise<string | undefined> {
    type Review = {status?: {userInfo?: {username?: string}}}
    const request = withBody('POST', pathOf(collectionOf(USER_REVIEWS, undefined)), {})
    return (await this.requester.json<Review>(request, {repeat: 'freely'})).value.status?.userInfo?.username
  }

  private async object<T extends KubeObject>(
    type: ResourceType,
    request: Request,
    repeat: Repeat = 'freely',
  ): Promise<Written<T>> {
    const accepts = ({metadata}: Partial<T>): boolean => Boolean(metadata?.name)
    const {value, warnings} = await this.requester.json<T>({...request, accepts}, {repeat})
    return {object: tidy(value, type), warnings}
  }
}
