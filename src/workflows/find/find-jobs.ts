import type {Selection} from '../../cluster/cluster'
import {hasStatus} from '../../cluster/errors'
import {uniqueBy} from '../../collections/groups'
import {clusterError, usageError} from '../../contract/command-error'
import {finding} from '../../contract/findings'
import {hintOf} from '../../contract/hints'
import type {JobKind} from '../../kinds/job-kind'
import {kindAsJob} from '../../kinds/registry'
import {uidOf} from '../../kubernetes/metadata'
import type {KubeObject, ResourceType} from '../../kubernetes/objects'
import {fieldSelectorOf, queryFor} from '../../kubernetes/query'
import type {LiveJob} from '../../observe/inspect'
import {listOf, sentence} from '../../text/phrases'
import {referenceTo} from '../session/job-names'
import type {Session} from '../session/session'
import type {JobReference} from './job-references'
import {noMatch, notFound} from './not-found'
import {enclosingJobOf} from './parts'
import {jobType, servedJobTypes} from './served-kinds'

/** The jobs that a command line points at: by name, or else all that match. */
export interface Targets {
  references: JobReference[]
  selector?: string
  kinds?: JobKind[]
  allNamespaces: boolean
}

/** A command that only shows jobs can do with some of them. One that gives a verdict or changes them cannot. */
type Purpose = 'show' | 'act'

/** At least one job, or exit 5. */
export async function findJobs(session: Session, targets: Targets, purpose: Purpose = 'act'): Promise<LiveJob[]> {
  const {found, missing} = await lookForJobs(session, targets, purpose)
  if (missing[0]) throw await notFound(session, missing[0], targets.allNamespaces)
  if (found.length > 0) return found
  throw await noMatch(session, targets)
}

export async function lookForJobs(
  session: Session,
  targets: Targets,
  purpose: Purpose = 'act',
): Promise<{found: LiveJob[]; missing: JobReference[]}> {
  if (targets.references.length === 0) return {found: await matchingJobs(session, targets, purpose), missing: []}
  const jobs = await Promise.all(targets.references.map((each) => findNamed(session, each, targets.allNamespaces)))
  return {
    found: uniqueBy(
      jobs.flatMap((each) => each ?? []),
      ({job}) => uidOf(job),
    ),
    missing: targets.references.filter((_, place) => !jobs[place]),
  }
}

async function matchingJobs(
  session: Session,
  {selector, kinds, allNamespaces}: Targets,
  purpose: Purpose,
): Promise<LiveJob[]> {
  const cluster = await session.cluster()
  const selection: Selection = {
    namespace: allNamespaces ? undefined : (session.namespace ?? cluster.namespace),
    labelSelector: selector,
  }
  try {
    const jobs = await acrossKinds(
      session,
      kinds,
      purpose === 'act' ? 'all' : 'most',
      async (type) => (await cluster.list(type, selection)).items,
    )
    return jobs.filter(({job}) => !enclosingJobOf(job))
  } catch (error) {
    if (!selector || !hasStatus(error, 400)) throw error
    throw usageError(
      `The selector is not valid: ${error.message}`,
      hintOf('Write it as kubectl takes it:', '-l sweep=lr,team!=infra'),
    )
  }
}

async function findNamed(
  session: Session,
  {name, kind, namespace}: JobReference,
  allNamespaces: boolean,
): Promise<LiveJob | undefined> {
  const cluster = await session.cluster()
  const namesakes = await acrossKinds(session, kind && [kind], 'one', async (type) => {
    if (allNamespaces && !namespace)
      return (await cluster.list(type, {fieldSelector: fieldSelectorOf(queryFor(type, {name}))})).items
    const job = await cluster.get(type, namespace ?? session.namespace ?? cluster.namespace, name)
    return job ? [job] : []
  })
  const wholes = namesakes.filter(({job}) => !enclosingJobOf(job))
  const matches = wholes.length > 0 ? wholes : namesakes
  if (matches.length < 2) return matches[0]
  const spellings = matches.map(({job}) => `${referenceTo(job)}${allNamespaces ? ` -n ${job.metadata.namespace}` : ''}`)
  throw usageError(
    `${matches.length} jobs are named ${name}: ${listOf(spellings, 10)}.`,
    `Say which one, as in ${spellings[0]}.`,
  )
}

/** Asks each kind. One that may not be read is passed over, unless that leaves none. */
async function acrossKinds(
  session: Session,
  kinds: JobKind[] | undefined,
  needs: 'all' | 'most' | 'one',
  read: (type: ResourceType) => Promise<KubeObject[]>,
): Promise<LiveJob[]> {
  const cluster = await session.cluster()
  const reads = new Map<ResourceType, Promise<KubeObject[]>>()
  const begin = (type: ResourceType): void => {
    const reading = read(type)
    // Its failure is taken up below.
    reading.catch(() => undefined)
    reads.set(type, reading)
  }
  const {types, errors} = kinds
    ? {types: await Promise.all(kinds.map((kind) => jobType(cluster, kind))), errors: []}
    : await servedJobTypes(cluster, begin)
  const answers = await Promise.allSettled(types.map((type) => reads.get(type) ?? read(type)))
  const failures = answers.flatMap((answer) => (answer.status === 'rejected' ? [answer.reason as Error] : []))
  const objects = answers.flatMap((answer) => (answer.status === 'fulfilled' ? answer.value : []))
  const fatal = [...failures, ...errors].find((error) => !hasStatus(error, 403))
  if (failures.length === types.length) throw fatal ?? failures[0]
  // A broken kind is survivable where a whole job turned up in another. It is never grounds for "no such job".
  if (fatal && objects.every(enclosingJobOf)) throw fatal
  const failedWith = (isMeant: (error: unknown) => boolean): string[] =>
    types
      .filter((_, place) => answers[place]?.status === 'rejected' && isMeant(answers[place].reason))
      .map(({plural, group}) => `${plural}.${group}`)
  if (fatal && needs !== 'one') {
    const cause = sentence([...failedWith((error) => error === fatal), fatal.message].join(': '))
    if (needs === 'all')
      throw clusterError(
        `Not every kind of job can be listed, so more jobs may match than were found. ${cause}`,
        'Try again, or name the jobs as KIND/NAME.',
      )
    session.ledger.add(finding('cluster-error', `Some kinds are left out: ${cause}`, {severity: 'warning'}))
  }
  const forbidden = failedWith((error) => hasStatus(error, 403))
  if (forbidden.length > 0 && (needs !== 'one' || objects.length === 0))
    session.ledger.add(finding('access-limited', `You may not read ${listOf(forbidden)}, so they were not searched.`))
  return objects.flatMap((job) => {
    const kind = kindAsJob(job)
    return kind ? [{kind, job}] : []
  })
}
