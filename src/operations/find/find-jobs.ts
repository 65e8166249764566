import {uniqueBy} from '../../base/groups'
import {compareNaturally, listOf, sentence} from '../../base/phrases'
import {CommandError, clusterError, usageError} from '../../contract/command-error'
import {EXIT} from '../../contract/exit-codes'
import {finding} from '../../contract/findings'
import {hintOf} from '../../contract/hints'
import type {JobKind} from '../../kinds/job-kind'
import {inNamespace, uidOf} from '../../kube/api/metadata'
import type {KubeObject, ResourceType} from '../../kube/api/objects'
import {fieldSelectorOf, queryFor} from '../../kube/api/query'
import {groupKindKey, isKind} from '../../kube/api/resources'
import type {Selection} from '../../kube/client/cluster'
import {hasStatus} from '../../kube/client/errors'
import type {LiveJob} from '../../observe/inspect'
import {jobKey, referenceTo} from '../session/job-names'
import type {Session} from '../session/session'
import type {JobReference} from './job-references'
import {noMatch, notFound} from './not-found'
import {groupsCalled, groupsWith, otherKind} from './other-kinds'
import {enclosingJobOf, wholesAmong} from './parts'
import {jobType, servedJobTypes} from './served-kinds'

/** The jobs that a command line points at: by name, or else all that match. */
export interface Targets {
  references: JobReference[]
  selector?: string
  kinds?: JobKind[]
  allNamespaces: boolean
  /** Where no job has the name or matches the selector, a group of bare pods may. */
  takesGroups?: boolean
}

/** A command that only shows jobs can do with some of them. One that gives a verdict or changes them cannot. */
export type Purpose = 'show' | 'act'

export interface Search<Job> {
  found: Job[]
  missing: JobReference[]
}

/** Finds at least one job, or else ends the command with exit 5. */
export async function findJobs(session: Session, targets: Targets): Promise<LiveJob[]> {
  return requireFound(session, targets, await lookForJobs(session, targets))
}

export async function requireFound<Job>(
  session: Session,
  targets: Targets,
  {found, missing}: Search<Job>,
): Promise<Job[]> {
  if (missing[0]) throw await notFound(session, missing[0], targets.allNamespaces)
  if (found.length > 0) return found
  throw await noMatch(session, targets)
}

/** Jobs that were named stay in the order of the command line. Any others come by name. */
export function inOrder<Job extends LiveJob>(jobs: Job[], {references}: Targets): Job[] {
  return references.length > 0 ? jobs : jobs.toSorted((a, b) => compareNaturally(jobKey(a.job), jobKey(b.job)))
}

export async function lookForJobs(
  session: Session,
  targets: Targets,
  purpose: Purpose = 'act',
): Promise<Search<LiveJob>> {
  if (targets.references.length === 0) {
    const {selector, kinds, takesGroups} = targets
    const found = inOrder(await matchingJobs(session, targets, purpose), targets)
    if (found.length > 0 || !selector || kinds || !takesGroups) return {found, missing: []}
    return {found: await groupsWith(session, selector, await namespaceToSearch(session, targets)), missing: []}
  }
  const references = await Promise.all(
    targets.references.map(async (each) =>
      each.spelling ? {...each, kind: await otherKind(session, each.spelling)} : each,
    ),
  )
  const jobs = await Promise.all(references.map((each) => findNamed(session, each, targets)))
  const [first, ...rest] = references
  // `deploy web` names two jobs wherever there is one called `deploy`.
  const mayBeKind = first && !jobs[0] && rest.length > 0 && targets.takesGroups && references.every(({kind}) => !kind)
  const kind = mayBeKind && (await otherKind(session, first.name).catch(unlessUsage))
  if (kind) return lookForJobs(session, {...targets, references: rest.map((each) => ({...each, kind}))}, purpose)
  return {
    found: uniqueBy(
      jobs.flatMap((each) => each ?? []),
      ({job}) => uidOf(job),
    ),
    missing: references.filter((_, place) => !jobs[place]),
  }
}

function unlessUsage(error: unknown): undefined {
  if (!(error instanceof CommandError && error.exitCode === EXIT.invalid)) throw error
}

async function namespaceToSearch(session: Session, {allNamespaces}: Targets): Promise<string | undefined> {
  return allNamespaces ? undefined : (session.namespace ?? (await session.cluster()).namespace)
}

async function matchingJobs(session: Session, targets: Targets, purpose: Purpose): Promise<LiveJob[]> {
  const {selector, kinds} = targets
  const cluster = await session.cluster()
  const selection: Selection = {
    namespace: await namespaceToSearch(session, targets),
    labelSelector: selector,
  }
  try {
    const jobs = await acrossKinds(
      session,
      kinds,
      purpose === 'act' ? 'all' : 'most',
      async (type) => (await cluster.list(type, selection)).items,
    )
    const isCautious = purpose === 'act' && !kinds && !targets.takesGroups
    return wholesAmong(session.kinds, isCautious ? withoutShipped(session, jobs) : jobs)
  } catch (error) {
    if (!selector || !hasStatus(error, 400)) throw error
    throw usageError(
      `The selector is not valid: ${error.message}`,
      hintOf('Write it as kubectl takes it:', '-l sweep=lr,team!=infra'),
    )
  }
}

/** A label that jobs have is often on the RayCluster that serves them, or on the Workflow that runs this command. */
function withoutShipped(session: Session, jobs: LiveJob[]): LiveJob[] {
  const left = wholesAmong(session.kinds, jobs).filter(({kind}) => kind.isShipped)
  const names = listOf(left.map(({job}) => referenceTo(job)))
  if (left[0]) session.say(`Left out ${names}. To include that kind, name it before -l, as in "${left[0].kind.id} -l".`)
  return jobs.filter(({kind}) => !kind.isShipped)
}

async function findNamed(session: Session, reference: JobReference, targets: Targets): Promise<LiveJob | undefined> {
  const {name, kind} = reference
  const {allNamespaces, takesGroups} = targets
  const namespace = reference.namespace ?? (await namespaceToSearch(session, targets))
  const isGroup = kind?.noVerdict === 'bare-pods'
  let matches = isGroup ? [] : await jobsNamed(session, reference, allNamespaces)
  if (matches.length === 0 && takesGroups && (isGroup || !kind)) matches = await groupsCalled(session, name, namespace)
  if (matches.length === 0 && isGroup) matches = await groupsWith(session, name, namespace)
  if (matches.length < 2) return matches[0]
  const spellings = matches.map(({job}) => `${referenceTo(job)}${allNamespaces ? ` -n ${job.metadata.namespace}` : ''}`)
  throw usageError(
    `${matches.length} jobs are named ${name}: ${listOf(spellings, 10)}.`,
    `Say which one, as in ${spellings[0]}.`,
  )
}

async function jobsNamed(
  session: Session,
  {name, kind, namespace}: JobReference,
  allNamespaces: boolean,
): Promise<LiveJob[]> {
  const cluster = await session.cluster()
  const place = namespace ?? session.namespace ?? cluster.namespace
  const namesakes = await acrossKinds(session, kind && [kind], 'one', async (type) => {
    if (allNamespaces && !namespace && type.namespaced)
      return (await cluster.list(type, {fieldSelector: fieldSelectorOf(queryFor(type, {name}))})).items
    const job = await cluster.get(type, type.namespaced ? place : undefined, name)
    if (!job) return []
    // An owner that is in no namespace is looked at with its pods in this one.
    return [type.namespaced ? job : inNamespace(job, place)]
  })
  const wholes = namesakes.filter(({job}) => !enclosingJobOf(session.kinds, job))
  return [wholes.filter((each) => !each.kind.isShipped), wholes].find(({length}) => length > 0) ?? namesakes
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
    : await servedJobTypes(session.kinds, cluster, begin)
  const answers = await Promise.allSettled(types.map((type) => reads.get(type) ?? read(type)))
  const failures = answers.flatMap((answer) => (answer.status === 'rejected' ? [answer.reason as Error] : []))
  const objects = answers.flatMap((answer) => (answer.status === 'fulfilled' ? answer.value : []))
  const fatal = [...failures, ...errors].find((error) => !hasStatus(error, 403))
  if (failures.length === types.length) throw fatal ?? failures[0]
  // A broken kind is survivable where a whole job turned up in another. It is never grounds for "no such job".
  if (fatal && objects.every((job) => enclosingJobOf(session.kinds, job))) throw fatal
  const failedWith = (isMeant: (error: unknown, type: ResourceType) => boolean): string[] =>
    types
      .filter((type, place) => answers[place]?.status === 'rejected' && isMeant(answers[place].reason, type))
      .map(({plural, group}) => `${plural}.${group}`)
  if (fatal && needs !== 'one') {
    const cause = sentence([...failedWith((error) => error === fatal), fatal.message].join(': '))
    if (needs === 'all')
      throw clusterError(
        `Not every kind of job can be listed, so more jobs may match than were found. ${cause}`,
        'Try again, or name the jobs as KIND/NAME.',
      )
    session.tell(finding('cluster-error', `Some kinds are left out: ${cause}`, {severity: 'warning'}))
  }
  // Few who train may read Argo's or Spark's objects, and they have not asked for them.
  const unasked = new Set(kinds ? [] : session.kinds.all.filter(({isShipped}) => isShipped).map(groupKindKey))
  const forbidden = failedWith((error, type) => hasStatus(error, 403) && !unasked.has(groupKindKey(type)))
  if (forbidden.length > 0 && (needs !== 'one' || objects.length === 0))
    session.tell(finding('access-limited', `You may not read ${listOf(forbidden)}, so they were not searched.`))
  return objects.flatMap((job) => {
    const kind = session.kinds.asJob(job) ?? kinds?.find((each) => isKind(job, each))
    return kind ? [{kind, job}] : []
  })
}
