import {isRecord, valueAt} from '../../kubernetes/fields'
import type {Condition, FieldPath, KubeObject} from '../../kubernetes/objects'
import type {KindChecks} from '../checks/kind-checks'
import type {Controls} from '../controls'
import type {JobKind} from '../job-kind'
import {itemsAt} from '../loose-fields'

export type AppWrapper = KubeObject<
  {
    suspend?: boolean
    managedBy?: string
    components?: {template?: KubeObject; podSets?: {path?: string; replicas?: number}[]}[]
  },
  {phase?: string; resettingCount?: number; conditions?: Condition[]}
>

/** How a kind is read, how its manifest is checked, and how it is changed. */
export type KindRow = [adapter: JobKind, checks: KindChecks, controls: Controls]

export type RowFinder = (object: KubeObject) => KindRow | undefined

/** An object that the wrapper makes. */
export interface Component {
  /** The map in the wrapper itself, so an edit of it is an edit of the wrapper. */
  object: KubeObject
  path: FieldPath
}

export interface WrappedJob extends Component {
  kind: JobKind
  checks: KindChecks
  controls: Controls
  /** Goes before the names of its roles, where the wrapper holds several jobs. */
  prefix: string
}

/** Takes a manifest of any shape. */
export function componentsOf(wrapper: KubeObject): Component[] {
  return itemsAt(wrapper, ['spec', 'components']).flatMap(([place]) => {
    const path = ['spec', 'components', place, 'template']
    const object = valueAt(wrapper, path)
    const isObject =
      isRecord(object) &&
      typeof object.apiVersion === 'string' &&
      typeof object.kind === 'string' &&
      isRecord(object.metadata) &&
      ['string', 'undefined'].includes(typeof object.metadata.name)
    return isObject ? [{object: object as unknown as KubeObject, path}] : []
  })
}

export function wrappedJobs(wrapper: KubeObject, rowOf: RowFinder): WrappedJob[] {
  const jobs = componentsOf(wrapper).flatMap((component) => {
    const row = rowOf(component.object)
    return row ? [{...component, kind: row[0], checks: row[1], controls: row[2]}] : []
  })
  return jobs.map((job, place) => ({...job, prefix: jobs.length > 1 ? `${job.object.metadata.name ?? place}-` : ''}))
}
