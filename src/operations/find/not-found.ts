import {listOf} from '../../base/phrases'
import {didYouMean, nearestOrLonger} from '../../base/suggestions'
import {type CommandError, notFoundError} from '../../contract/command-error'
import {type Hint, hintOf, joinHints, kubectl} from '../../contract/hints'
import {NAMESPACE} from '../../kube/api/resources'
import {holdsName, type JobRecord} from '../../supervision/record'
import {commandFor, referenceTo} from '../session/job-names'
import type {Session} from '../session/session'
import type {Targets} from './find-jobs'
import type {JobReference} from './job-references'
import {readRecords} from './records'
import {readableJobs, servedJobTypes} from './served-kinds'

export async function noMatch(
  session: Session,
  {selector, allNamespaces}: Targets,
  phases?: string[],
): Promise<CommandError> {
  const place = await placeOf(session, session.namespace, allNamespaces)
  const message = `No ${phases ? `${phases.join(' or ')} ` : ''}job ${place.words} matches ${selector}.`
  return notFoundError(message, joinHints(await settingsHint(session, {verb: 'list'}, allNamespaces), listHint(place)))
}

export async function notFound(
  session: Session,
  {name, kind, namespace}: JobReference,
  allNamespaces = false,
): Promise<CommandError> {
  const where = namespace ?? session.namespace
  const place = await placeOf(session, where, allNamespaces)
  const message = `There is no ${kind ? `${kind.id}/${name}` : `job named ${name}`} ${place.words}.`
  if (kind?.noVerdict && !kind.declaration) {
    const listed = kind.noVerdict === 'bare-pods' ? ['pods', '--show-labels'] : [kind.id]
    const scope = allNamespaces || place.isMissing ? ['-A'] : ['-n', place.namespace]
    return notFoundError(message, hintOf('To see what is there:', kubectl('get', ...listed, ...scope)))
  }
  const record = allNamespaces ? undefined : await unmadeRecordOf(session, {name, kind, namespace: where})
  if (record) return unmadeError(record)
  const there = namespace ? undefined : await settingsHint(session, {verb: 'describe', job: name}, allNamespaces)
  const hint = /\.(ya?ml|json)$/.test(name)
    ? `To name a file, use -f ${name}.`
    : listHint(place, await suggestion(session, name, place))
  const {run} = (await (await import('./runs')).lastRunOf(session, {name, kind, namespace: where})) ?? {}
  const saved =
    run && hintOf('The history has its last run:', `trainctl describe --run ${run.id}`, `trainctl logs --run ${run.id}`)
  return notFoundError(message, joinHints(there, saved, hint))
}

/** The record of a job that is yet to be made under the name. It only adds to an error, so it may fail. */
async function unmadeRecordOf(session: Session, reference: JobReference): Promise<JobRecord | undefined> {
  const [found] = await readRecords(session, {references: [reference], allNamespaces: false}).catch(() => [])
  return found && holdsName(found) ? found.record : undefined
}

function unmadeError({job, retry, after}: JobRecord): CommandError {
  const awaited = listOf(after.filter(({hasSucceeded}) => !hasSucceeded).map(({name}) => name))
  const state =
    retry.reasons.length > 0
      ? 'is between two attempts'
      : `is Waiting${awaited && ` for ${awaited}`}, and has not been made yet`
  return notFoundError(`${referenceTo(job)} ${state}.`, hintOf('To follow it:', commandFor('watch', job)))
}

/** Only `run` reads `.trainctl.yaml`, so the other commands may look where it has put nothing. */
async function settingsHint(
  session: Session,
  look: {verb: string; job?: string},
  allNamespaces: boolean,
): Promise<Hint | undefined> {
  if (allNamespaces || session.namespace) return undefined
  const {readSettingsFile} = await import('../../draft/run/settings-file')
  const read = await readSettingsFile(session.kinds, process.cwd(), undefined).catch(() => undefined)
  const namespace = read?.settings.namespace
  if (!namespace || namespace === (await session.cluster()).namespace) return undefined
  return hintOf(`${read?.file} names namespace ${namespace}, and only run reads it. To look there:`, {
    ...look,
    namespace,
  })
}

/** Where a job was looked for. */
interface Place {
  namespace: string
  isMissing: boolean
  words: string
}

async function placeOf(session: Session, given: string | undefined, allNamespaces: boolean): Promise<Place> {
  const cluster = await session.cluster()
  const namespace = given ?? cluster.namespace
  const isMissing = !allNamespaces && !(await cluster.get(NAMESPACE, undefined, namespace).catch(() => 'unread'))
  const which = allNamespaces ? 'any namespace' : `namespace ${namespace}${isMissing ? ', which does not exist' : ''}`
  return {namespace, isMissing, words: `in ${which} (context ${cluster.context})`}
}

function listHint({namespace, isMissing}: Place, meant?: string): Hint {
  return isMissing
    ? hintOf('To see the jobs of every namespace:', {verb: 'list', more: ['-A']})
    : hintOf(didYouMean(meant, 'To see the jobs there, or with -A everywhere:'), {verb: 'list', namespace})
}

async function suggestion(session: Session, name: string, {namespace, isMissing}: Place): Promise<string | undefined> {
  if (isMissing) return undefined
  const {kinds} = session
  const cluster = await session.cluster()
  const jobs = await readableJobs(kinds, cluster, (await servedJobTypes(kinds, cluster)).types, {namespace, limit: 500})
  const names = jobs.map((job) => job.metadata.name)
  const meant = nearestOrLonger(name, names)
  const job = jobs.find((each) => each.metadata.name === meant)
  return job && referenceTo(job)
}
