import {uidOf} from '../kubernetes/metadata'
import type {Masker} from '../manifest/masker'
import type {Snapshot} from './snapshot'

/**
 * The snapshot with the job's credentials gone from its logs and messages. Rules and views cut what they quote, and
 * the half of a token that a cut leaves could no longer be found.
 */
export function maskedSnapshot(snapshot: Snapshot, masker: Masker): Snapshot {
  const {job, parts, pods, deletedPods, events, logs} = snapshot
  // A runtime or a webhook adds to the pods' settings. A job may have thousands, and few of them are quoted.
  const quoted = new Set(Object.keys(logs).map((key) => key.split('/')[0]))
  masker.learn(job)
  for (const [place, pod] of [...pods, ...deletedPods].entries())
    if (place === 0 || quoted.has(uidOf(pod))) masker.learn(pod)
  const all = <T extends object>(objects: T[]): T[] => objects.map((each) => masker.evidence(each))
  return {
    ...snapshot,
    job: masker.evidence(job),
    parts: all(parts),
    pods: all(pods),
    deletedPods: all(deletedPods),
    events: all(events),
    logs: Object.fromEntries(Object.entries(logs).map(([key, lines]) => [key, masker.evidence(lines)])),
  }
}
