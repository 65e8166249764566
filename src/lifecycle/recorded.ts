import type {JobKind} from '../kinds/job-kind'
import {jobKindsIn, kindOf} from '../kinds/registry'
import {ownerOf} from '../kubernetes/metadata'
import type {KubeObject} from '../kubernetes/objects'
import {groupKindKey, groupKindOf, isKind, POD} from '../kubernetes/resources'
import {snapshotOf} from './family'
import {ObjectIndex} from './object-index'
import type {Snapshot} from './snapshot'

export interface Subject {
  kind: JobKind
  snapshot: Snapshot
}

/**
 * One snapshot for each job among objects that someone else gathered, leaving out parts of another job.
 * A kind that is there at all is taken to be there in full.
 */
export function recordedSubjects(objects: KubeObject[], index = new ObjectIndex(objects)): Subject[] {
  const sources: Snapshot['sources'] = {}
  for (const object of objects) sources[groupKindKey(groupKindOf(object))] = 'complete'

  const kinds = jobKindsIn(objects)
  return objects.flatMap((job, place) => {
    const kind = kinds[place]
    if (!kind || isPartOfJobIn(job, index) || (isKind(job, POD) && ownerOf(job))) return []
    const snapshot = {...snapshotOf(job, kind, index), context: objects, sources: {...sources}}
    // No pods in the file means that there were none only where the job agrees.
    if (!kind.status(snapshot).claimsPods) snapshot.sources[groupKindKey(POD)] = 'complete'
    return [{kind, snapshot}]
  })
}

function isPartOfJobIn(object: KubeObject, index: ObjectIndex): boolean {
  const owner = ownerOf(object)
  return owner !== undefined && kindOf(owner) !== undefined && index.get(owner.uid) !== undefined
}
