import {hintOf, kubectl} from '../../contract/hints'
import type {ResourceType} from '../api/objects'
import type {GroupKind} from '../api/resources'
import {targetName} from './auth/target'
import {BUILT_IN_TYPES} from './built-in-types'
import {ClusterError, isDeclined} from './errors'
import {pathOf} from './http/paths'
import type {Requester} from './http/requester'

interface AggregatedVersion {
  version: string
  freshness?: string
  resources?: Array<{resource: string; scope: string; responseKind?: {kind: string}; shortNames?: string[]}>
}

/** `items` in the aggregated form, `groups` from a server that lacks it. */
interface GroupList {
  kind: string
  items?: Array<{metadata: {name: string}; versions?: AggregatedVersion[]}>
  groups?: Array<{name: string; versions: Array<{version: string}>; preferredVersion?: {version: string}}>
}

interface ResourceList {
  kind: string
  resources?: Array<{name: string; kind: string; namespaced: boolean; shortNames?: string[]}>
}

/** `types` is absent where that version must be asked itself. */
interface ServedVersion {
  version: string
  types?: ServedType[]
}

type ServedType = ResourceType & {shortNames?: string[]}

/** A kind in one version, with the names that kubectl takes for it. */
export interface ServedKind extends GroupKind {
  plural: string
  versions: string[]
  shortNames: string[]
}

const ACCEPT_AGGREGATED = ['v2', 'v2beta1']
  .map((version) => `application/json;g=apidiscovery.k8s.io;v=${version};as=APIGroupDiscoveryList`)
  .concat('application/json')
  .join(',')

function fromAggregated(group: string, {version, freshness, resources = []}: AggregatedVersion): ServedVersion {
  if (freshness === 'Stale') return {version}
  const types = resources.flatMap(({resource: plural, scope, responseKind, shortNames}) => {
    const kind = responseKind?.kind
    return kind ? {group, version, kind, plural, namespaced: scope === 'Namespaced', shortNames} : []
  })
  return {version, types}
}

/** The preferred version comes first. */
function versionsOf(group: string, {items, groups}: GroupList): ServedVersion[] {
  const aggregated = items?.find(({metadata}) => metadata.name === group)
  if (aggregated) return (aggregated.versions ?? []).map((version) => fromAggregated(group, version))
  const legacy = groups?.find(({name}) => name === group)
  const names = [legacy?.preferredVersion ?? [], legacy?.versions ?? []].flat().map(({version}) => version)
  return [...new Set(names)].map((version) => ({version}))
}

/** Finds out how kinds are served, asking for each document at most once. */
export class Discovery {
  private readonly documents = new Map<string, Promise<unknown>>()

  constructor(private readonly requester: Requester) {}

  async resolve(group: string, kind: string, version?: string): Promise<ResourceType | undefined> {
    const builtIn = BUILT_IN_TYPES.find((type) => type.group === group && type.kind === kind)
    if (builtIn && (!version || version === builtIn.version)) return builtIn

    const served = group ? versionsOf(group, await this.document(['apis'], ACCEPT_AGGREGATED)) : [{version: 'v1'}]
    let broken: ClusterError | undefined
    for (const candidate of served.filter((each) => !version || each.version === version)) {
      try {
        const types = candidate.types ?? (await this.typesIn(group, candidate.version))
        const found = types.find((type) => type.kind === kind)
        if (found) return found
      } catch (error) {
        if (!isDeclined(error)) throw error
        if (error.status === 404) continue
        broken ??= new ClusterError(
          `Cannot tell whether ${targetName(this.requester.transport.target)} serves ${kind}: ` +
            `the API ${group ? `${group}/` : ''}${candidate.version} is failing (${error.message})`,
          hintOf('Look for an unavailable one in:', kubectl('get', 'apiservices')),
        )
      }
    }
    if (broken) throw broken
    return undefined
  }

  /** Every kind outside the core group. A group whose API is failing is left out, as kubectl leaves it out. */
  async servedKinds(): Promise<ServedKind[]> {
    const list = await this.document<GroupList>(['apis'], ACCEPT_AGGREGATED)
    const groups = list.items?.map(({metadata}) => metadata.name) ?? list.groups?.map(({name}) => name) ?? []
    const unlessFailing = (error: unknown): ServedType[] => {
      if (isDeclined(error)) return []
      throw error
    }
    const types = await Promise.all(
      groups.flatMap((group) =>
        versionsOf(group, list).map((each) => each.types ?? this.typesIn(group, each.version).catch(unlessFailing)),
      ),
    )
    return types.flat().map(({group, version, kind, plural, shortNames = []}) => ({
      group,
      kind,
      plural,
      versions: [version],
      shortNames,
    }))
  }

  private async typesIn(group: string, version: string): Promise<ServedType[]> {
    const {resources} = await this.document<ResourceList>(group ? ['apis', group, version] : ['api', version])
    return (resources ?? [])
      .filter(({name}) => !name.includes('/'))
      .map(({name, kind, namespaced, shortNames}) => ({group, version, kind, plural: name, namespaced, shortNames}))
  }

  private document<T extends {kind: string}>(segments: string[], accept = 'application/json'): Promise<T> {
    const path = pathOf(segments)
    const known = this.documents.get(path)
    if (known) return known as Promise<T>
    const accepts = ({kind}: Partial<T>): boolean => /^API\w+List$/.test(kind ?? '')
    const document = this.requester
      .json<T>({method: 'GET', path, headers: {Accept: accept}, accepts}, {repeat: 'freely'})
      .then(({value}) => value)
    this.documents.set(path, document)
    document.catch(() => this.documents.delete(path))
    return document
  }
}
