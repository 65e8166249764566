import {parseTime} from '../../base/time'
import type {JobDraft} from '../../draft/draft'
import {isOfSubmission} from '../../draft/identity'
import {firstSeen} from '../../kube/api/events'
import {createdAt, uidOf} from '../../kube/api/metadata'
import type {KubeEvent} from '../../kube/api/objects'
import {fieldSelectorOf, queryFor} from '../../kube/api/query'
import {EVENT, isKind} from '../../kube/api/resources'
import type {Cluster} from '../../kube/client/cluster'
import {unlessForbidden} from '../../kube/client/errors'
import type {LiveJob} from '../../observe/inspect'
import {attemptNumber, isAttemptOf, type Supervision} from '../../supervision/record'
import {namesakeOf} from '../find/served-kinds'

/** It stands for an attempt of which only the UID is left. The wait tells of that as of any job that has gone. */
export function goneAttempt({kind, object}: JobDraft, uid: string | undefined): LiveJob {
  return {kind, job: {...object, metadata: {...object.metadata, uid}}, hasGone: true}
}

/**
 * The attempt that is due, if it was made while no supervisor looked. Once it has gone, only its events tell.
 * Those of the record's own second may be an earlier job's, so they count only within `slackMs`.
 */
export async function unseenAttempt(
  cluster: Cluster,
  first: JobDraft,
  {record, holder}: Supervision,
  slackMs = 0,
): Promise<LiveJob | undefined> {
  const {namespace, name} = first.object.metadata
  const fieldSelector = fieldSelectorOf(queryFor(EVENT, {fields: {'involvedObject.name': name}}))
  const events = await cluster.list<KubeEvent>(EVENT, {namespace, fieldSelector}).catch(unlessForbidden)
  const since = Math.max(createdAt(holder), parseTime(record.retry.spent[0]?.createdAt) ?? 0) - slackMs
  const uid = events?.items
    .filter((event) => isKind(event.involvedObject, first.kind) && firstSeen(event) > since)
    .map(({involvedObject}) => involvedObject.uid)
    .find((each) => each && !isAttemptOf(record, each))
  if (!uid) return undefined
  const live = await namesakeOf(cluster, first.object)
  if (live && isOfSubmission(live, first.object, attemptNumber(record))) return {kind: first.kind, job: live}
  // An event has no submission id, and a rival's job must not be retried or cleaned up.
  return live && uidOf(live) === uid ? undefined : goneAttempt(first, uid)
}
