import type {Assessment} from '../diagnose/assess'
import type {JobKind} from '../kinds/job-kind'
import type {KubeObject} from '../kube/api/objects'
import type {Cluster} from '../kube/client/cluster'
import {JobTracker, type TrackerOptions} from './job-tracker'
import {Observer} from './observer'

export interface LiveJob {
  kind: JobKind
  job: KubeObject
  /** It was looked for and had gone, and `job` only stands for it. */
  hasGone?: boolean
}

/** Assesses jobs once, as they are now. */
export function inspect(cluster: Cluster, jobs: LiveJob[], options: TrackerOptions): Promise<Assessment[]> {
  const observer = new Observer(cluster, 'once', jobs.length)
  return Promise.all(jobs.map(({kind, job}) => new JobTracker(observer, kind, job, options).settle()))
}
