import {usageError} from '../../contract/command-error'
import {hintOf} from '../../contract/hints'
import {kindOf} from '../../kinds/registry'
import {ownerOf} from '../../kubernetes/metadata'
import type {KubeObject} from '../../kubernetes/objects'
import type {LiveJob} from '../../observe/inspect'
import {shellLine} from '../../text/shell'
import {referenceTo} from '../session/job-names'
import type {Session} from '../session/session'

/** The job that this one is a part of. A Pod is a part of whatever controls it. */
export function enclosingJobOf(job: KubeObject): string | undefined {
  const owner = ownerOf(job)
  return owner && (kindOf(owner) || !kindOf(job)) ? referenceTo({...owner, metadata: owner}) : undefined
}

/** A part belongs to its owner's controller, which would undo the change or fail of it. */
export function refuseParts(session: Session, verb: string, jobs: LiveJob[]): void {
  for (const {job} of jobs) {
    const parent = enclosingJobOf(job)
    if (!parent) continue
    const line = shellLine('trainctl', verb, parent, '-n', job.metadata.namespace ?? '', ...session.connectionFlags)
    throw usageError(
      `${referenceTo(job)} is a part of ${parent}, so trainctl will not ${verb} it alone.`,
      kindOf(ownerOf(job) ?? job) ? hintOf('Use its owner:', line) : 'Change its owner with kubectl.',
    )
  }
}
