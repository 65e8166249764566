import type {KubeObject} from '../../../kubernetes/objects'

/** Objects that a new job is to own. A launch takes each set through the same steps, whatever it holds. */
export interface OwnedObjects {
  /** As they are saved in a backup. */
  readonly objects: KubeObject[]
  /** Proves that they can be made, before anything is deleted. */
  check(): Promise<void>
  beforeCreate?(): Promise<void>
  afterCreate(job: KubeObject): Promise<void>
  /** After a create that failed or was cut short. */
  rollBack?(): Promise<void>
}
