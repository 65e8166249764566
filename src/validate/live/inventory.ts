import {atMost} from '../../base/parallel'
import {listOf, oneLine, sentence} from '../../base/phrases'
import type {ClusterUse} from '../../capacity/use'
import {type Finding, finding} from '../../contract/findings'
import {SUBDOMAIN} from '../../kinds/checks/names'
import type {Kinds} from '../../kinds/kinds'
import type {KubeObject, ResourceType} from '../../kube/api/objects'
import {CONFIG_MAP, type GroupKind, groupKindKey, isKind, pluralOf, SECRET} from '../../kube/api/resources'
import type {Cluster} from '../../kube/client/cluster'
import {ClusterError, hasStatus} from '../../kube/client/errors'
import {readClusterUse} from '../../observe/cluster-use'
import type {Supplies} from '../offline/supplies'

/** A side source that stays down must not hold up the submission. */
const READ_LIMIT_MS = 20_000

/** `unserved`: the cluster has no such kind. `undefined`: it could not be read, and a note will say so. */
export type Lookup<T> = T | 'absent' | 'unserved' | undefined

/** The cluster as the checks see it: with the submission's own objects in it, and each thing read once for all jobs. */
export class Inventory {
  private readonly answers = new Map<string, Promise<unknown>>()
  private readonly forbidden = new Set<string>()
  private readonly unreadable = new Set<string>()
  private readonly failures = new Map<string, string>()

  constructor(
    private readonly kinds: Kinds,
    readonly cluster: Cluster,
    readonly supplies: Supplies,
  ) {}

  async find<T extends KubeObject>(kind: GroupKind, namespace: string | undefined, name: string): Promise<Lookup<T>> {
    return (this.supplies.find(kind, namespace, name) as T | undefined) ?? this.findLive<T>(kind, namespace, name)
  }

  /** Of a Secret or a ConfigMap, only the keys are kept. */
  async findLive<T extends KubeObject>(
    kind: GroupKind,
    namespace: string | undefined,
    name: string,
  ): Promise<Lookup<T>> {
    // Whatever a job can name has a name of this form, and any other text must not become part of a URL.
    if (!SUBDOMAIN.pattern.test(name)) return 'absent'
    return this.read(kind, `get ${namespace} ${name}`, true, async (type) => {
      const object = await this.cluster.get<T>(type, type.namespaced ? namespace : undefined, name)
      return object ? withoutValues(object) : 'absent'
    })
  }

  /** `trim` keeps a long list small. It must be the same wherever one kind is listed. */
  async list<T extends KubeObject>(
    kind: GroupKind,
    namespace: string | undefined,
    {trim, isOptional = false}: {trim?: (object: T) => T; isOptional?: boolean} = {},
  ): Promise<T[] | undefined> {
    const live = await this.read(kind, `list ${namespace}`, !isOptional, async (type) => {
      return (await this.cluster.list<T>(type, {namespace: type.namespaced ? namespace : undefined, keep: trim})).items
    })
    if (live === undefined) return undefined
    return this.once(`with supplies ${groupKindKey(kind)} ${namespace}`, async () => {
      const own = this.supplies.objects.filter(
        (each) => isKind(each, kind) && (!each.metadata.namespace || each.metadata.namespace === namespace),
      ) as T[]
      const names = new Set(own.map(({metadata}) => metadata.name))
      return [...(live === 'unserved' ? [] : live).filter(({metadata}) => !names.has(metadata.name)), ...own]
    })
  }

  /** `undefined` where it cannot be read. The finding that needs it says so. */
  clusterUse(): Promise<ClusterUse | undefined> {
    return this.once('cluster use', () => atMost(READ_LIMIT_MS, readClusterUse(this.kinds, this.cluster)))
  }

  /** Does a piece of work once, however many jobs ask for it. */
  once<T>(key: string, work: () => Promise<T>): Promise<T> {
    const answer = (this.answers.get(key) as Promise<T> | undefined) ?? work()
    this.answers.set(key, answer)
    return answer
  }

  /** `action` completes "You may not". */
  noteForbidden(action: string): void {
    this.forbidden.add(action)
  }

  noteFailure(what: string, why: string): void {
    if (!this.failures.has(what)) this.failures.set(what, why)
  }

  /** The plurals of the kinds that may not be read. */
  get unread(): string[] {
    return [...this.unreadable].sort()
  }

  /** What was skipped, and why. */
  get notes(): Finding[] {
    const {unread} = this
    const denied = [...[...this.forbidden].sort(), ...(unread.length > 0 ? [`read ${listOf(unread, 20)}`] : [])]
    const limited = finding(
      'access-limited',
      `You may not ${denied.join(', or ')}, so the checks that need that were skipped.`,
    )
    return [
      ...(denied.length > 0 ? [limited] : []),
      ...[...this.failures].map(([what, why]) =>
        finding('cluster-error', `The check of ${what} was skipped: ${sentence(oneLine(why, 300))}`, {
          severity: 'info',
        }),
      ),
    ]
  }

  private read<T>(
    kind: GroupKind,
    key: string,
    isNoted: boolean,
    work: (type: ResourceType) => Promise<T>,
  ): Promise<T | 'unserved' | undefined> {
    const plural = pluralOf(kind.kind)
    const answer = this.once(`${groupKindKey(kind)} ${key}`, async () => {
      const type = await this.cluster.resolve(kind.group, kind.kind)
      return type ? inTime(work(type)) : ('unserved' as const)
    })
    return answer.catch((error: unknown) => {
      if (!(error instanceof ClusterError) || hasStatus(error, 401)) throw error
      if (isNoted && hasStatus(error, 403)) this.unreadable.add(plural)
      else if (isNoted) this.noteFailure(plural, (error as ClusterError).message)
      return undefined
    })
  }
}

function inTime<T>(work: Promise<T>): Promise<T> {
  let timer: NodeJS.Timeout | undefined
  const late = new Promise<never>((_, reject) => {
    timer = setTimeout(reject, READ_LIMIT_MS, new ClusterError(`no answer came in ${READ_LIMIT_MS / 1000}s`))
  })
  return Promise.race([work, late]).finally(() => clearTimeout(timer))
}

export function keysOf(object: KubeObject): string[] {
  const {data, stringData, binaryData} = object as unknown as Record<string, object | undefined>
  return Object.keys({...data, ...stringData, ...binaryData})
}

function withoutValues<T extends KubeObject>(object: T): T {
  if (!isKind(object, SECRET) && !isKind(object, CONFIG_MAP)) return object
  const {apiVersion, kind, metadata} = object
  const data = Object.fromEntries(keysOf(object).map((key) => [key, '']))
  return {apiVersion, kind, metadata: {name: metadata.name, namespace: metadata.namespace}, data} as unknown as T
}
