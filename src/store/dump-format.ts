import type {Snapshot} from '../lifecycle/snapshot'

export const DUMP_FORMAT = 'trainctl-dump'
export const DUMP_VERSION = 1
export const DUMP_FILE = 'dump.json'

export interface Dump {
  savedAt: string
  snapshots: Snapshot[]
}
