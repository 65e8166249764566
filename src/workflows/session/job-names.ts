import {kindOf} from '../../kinds/registry'
import {namespaceOf} from '../../kubernetes/metadata'
import type {KubeObject} from '../../kubernetes/objects'
import {count, listOf} from '../../text/phrases'
import {shellLine} from '../../text/shell'
import type {Session} from './session'

export function jobKey(job: KubeObject): string {
  return `${job.metadata.namespace} ${referenceTo(job)}`
}

/** `job/bert`, `configmap/settings`. */
export function referenceTo(object: Pick<KubeObject, 'apiVersion' | 'kind'> & {metadata: {name: string}}): string {
  return `${kindOf(object)?.id ?? object.kind.toLowerCase()}/${object.metadata.name}`
}

/** `trainctl VERB job/NAME -n NAMESPACE ...`, ready to paste. */
export function commandFor(session: Session, verb: string, job: KubeObject, ...more: string[]): string {
  return shellLine('trainctl', verb, referenceTo(job), '-n', namespaceOf(job), ...session.connectionFlags, ...more)
}

/** Puts what a command is about at the top of its output. Returns the subject: `job/bert`, or `3 jobs`. */
export async function announce(session: Session, jobs: KubeObject[]): Promise<string> {
  const [first] = jobs
  const subject = first && jobs.length === 1 ? referenceTo(first) : count(jobs.length, 'job')
  const {namespace, context} = await session.cluster()
  const namespaces = new Set(jobs.map(({metadata}) => metadata.namespace ?? namespace))
  session.reporter.heading(subject, listOf([...namespaces]), context)
  return subject
}
