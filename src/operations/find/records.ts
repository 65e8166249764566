import {mapInParallel} from '../../base/parallel'
import {parseTime} from '../../base/time'
import {clusterError} from '../../contract/command-error'
import {finding} from '../../contract/findings'
import {hintOf, kubectl} from '../../contract/hints'
import type {Assessment} from '../../diagnose/assess'
import {troubleOf} from '../../diagnose/summary'
import {isWholeRecord} from '../../history/shapes'
import {valueAt} from '../../kube/api/fields'
import {satisfies} from '../../kube/api/label-selector'
import {createdAt, isTerminating, namespaceOf} from '../../kube/api/metadata'
import type {KubeObject} from '../../kube/api/objects'
import {BATCH_JOB, CONFIG_MAP, type GroupKind, isKind} from '../../kube/api/resources'
import type {Cluster} from '../../kube/client/cluster'
import {unlessForbidden} from '../../kube/client/errors'
import {inspect} from '../../observe/inspect'
import {isPart, recordName, SUPERVISION} from '../../supervision/names'
import {parseRecord, RECORD_KEY, type Supervision} from '../../supervision/record'
import type {Session} from '../session/session'
import type {Targets} from './find-jobs'

/** A command that waits on `--after` writes its record this often, and is taken for gone after a few such times. */
export const RENEW_MS = 20_000
const ABANDONED_MS = 90_000

/** A new supervisor with nothing wrong has this long to start. */
const STARTING_MS = 60_000

/** With more supervisors than this, one list is cheaper than a request for each. */
const MOST_ASKED = 2

export const SUPERVISOR_DELETED = 'its supervisor has been deleted'

type ConfigMap = KubeObject & {data?: Record<string, string>}

/** The records of the jobs that the targets point at. An account that may not read them finds none. */
export async function readRecords(session: Session, targets: Targets): Promise<Supervision[]> {
  const cluster = await session.cluster()
  const {references, allNamespaces} = targets
  const home = allNamespaces ? undefined : (session.namespace ?? cluster.namespace)
  const named = async (): Promise<Supervision[]> => {
    const holders = await mapInParallel(references, async ({name, spelling, namespace = home}) =>
      spelling ? undefined : cluster.get(CONFIG_MAP, namespace, recordName(name)).catch(unlessForbidden),
    )
    return holders.flatMap((holder) => (holder && supervisionIn(session, holder)) ?? [])
  }
  const all = await (references.length > 0 && !allNamespaces ? named() : listRecords(session, cluster, home))
  return all.filter((each) => isTargeted(each, targets))
}

/** The records of a namespace, or with none given, of all. */
export async function listRecords(
  session: Session,
  cluster: Cluster,
  namespace: string | undefined,
): Promise<Supervision[]> {
  const listing = await cluster
    .list(CONFIG_MAP, {namespace, labelSelector: `${SUPERVISION}=record`})
    .catch(unlessForbidden)
  return (listing?.items ?? []).flatMap((holder) => supervisionIn(session, holder) ?? [])
}

export function isTargeted({record: {job}}: Supervision, {references, selector, kinds}: Targets): boolean {
  const isOfKind = (kind: GroupKind): boolean => isKind(job, kind)
  if (references.length > 0)
    return references.some(
      ({name, kind, spelling}) => name === job.metadata.name && !spelling && (!kind || isOfKind(kind)),
    )
  return (!selector || satisfies(job.metadata.labels ?? {}, selector)) && (kinds?.some(isOfKind) ?? true)
}

/** The record under a job's name, whichever kind of job it tells of. */
export async function readRecord(session: Session, {metadata}: KubeObject): Promise<Supervision | undefined> {
  const cluster = await session.cluster()
  const holder = await cluster.get(CONFIG_MAP, metadata.namespace, recordName(metadata.name)).catch(unlessForbidden)
  return holder && supervisionIn(session, holder)
}

export function supervisionIn(session: Session, object: KubeObject): Supervision | undefined {
  const {data, ...holder} = object as ConfigMap
  if (!isPart(holder, 'record') || isTerminating(holder)) return undefined
  const record = parseRecord(data?.[RECORD_KEY] ?? '')
  if (record !== 'unreadable' && isWholeRecord(record)) {
    // Whoever may write a ConfigMap must not point a command at another namespace.
    const job = {...record.job, metadata: {...record.job.metadata, namespace: namespaceOf(holder)}}
    return recordName(job.metadata.name) === holder.metadata.name ? {record: {...record, job}, holder} : undefined
  }
  const {name} = holder.metadata
  const message = `The record configmap/${name} is damaged, or was written by a newer trainctl, so only its job's present attempt is seen.`
  const remove = kubectl('delete', 'configmap', name, '-n', namespaceOf(holder))
  const hint = hintOf('Try the newest trainctl that you have. To stop its supervisor:', remove)
  session.tell(finding('source-missing', message, {severity: 'warning', hint}))
  return undefined
}

/** Adds to each record that has not ended why nobody is at work on it, if that is so. */
export async function withHealth(session: Session, all: Supervision[], through?: Cluster): Promise<Supervision[]> {
  if (all.every(({record}) => record.ending)) return all
  const cluster = through ?? (await session.cluster())
  const kind = session.kinds.asJob({apiVersion: 'batch/v1', kind: BATCH_JOB.kind})
  if (!kind) throw clusterError('A supervisor is a batch Job, and that kind is not known.')
  const jobs = await supervisorsOf(cluster, all)
  // A Job's own count of ready pods settles nearly every case, with no further request.
  const doubtful = (jobs ?? []).filter((job) => isTerminating(job) || !valueAt(job, ['status', 'ready']))
  const looks = await inspect(
    cluster,
    doubtful.map((job) => ({kind, job})),
    {depth: 'full', readsSecrets: false},
  )
  const reasonOf = ({record: {supervisor, writtenAt}, holder}: Supervision): string | undefined => {
    if (!supervisor) {
      const isAbandoned = cluster.now() - (parseTime(writtenAt) ?? 0) > ABANDONED_MS
      return isAbandoned ? `the command that waits to make it was last heard of at ${writtenAt}` : undefined
    }
    const job = jobs?.find((each) => each.metadata.name === supervisor && namespaceOf(each) === namespaceOf(holder))
    if (!job) return jobs && SUPERVISOR_DELETED
    const look = looks[doubtful.indexOf(job)]
    return look && !isStarting(look) ? whyDown(look) : undefined
  }
  return all.map((each) => (each.record.ending ? each : {...each, whyDown: reasonOf(each)}))
}

/** The Jobs of the supervisors that should be at work. There is no answer for an account that may not read them. */
async function supervisorsOf(cluster: Cluster, all: Supervision[]): Promise<KubeObject[] | undefined> {
  const wanted = all.flatMap(({record: {supervisor, ending}, holder}) =>
    supervisor && !ending ? {name: supervisor, namespace: namespaceOf(holder)} : [],
  )
  const [only, another] = new Set(wanted.map(({namespace}) => namespace))
  const selection = {namespace: another ? undefined : only, labelSelector: `${SUPERVISION}=supervisor`}
  const reading =
    wanted.length > MOST_ASKED
      ? cluster
          .list(BATCH_JOB, selection)
          .then(({items}) => items.filter(({metadata}) => wanted.some(({name}) => name === metadata.name)))
      : Promise.all(wanted.map(({name, namespace}) => cluster.get(BATCH_JOB, namespace, name)))
  return (await reading.catch(unlessForbidden))?.flatMap((job) => job ?? [])
}

function isStarting({report, diagnoses, situation}: Assessment): boolean {
  return (
    report.phase === 'Pending' &&
    !troubleOf(diagnoses) &&
    situation.now - createdAt(situation.snapshot.job) < STARTING_MS
  )
}

/** Judges a supervisor as any other Job. */
function whyDown({report, diagnoses, ready}: Assessment): string | undefined {
  if (report.phase === 'Terminating') return SUPERVISOR_DELETED
  if (report.phase === 'Running' && ready.up > 0) return undefined
  const why = (troubleOf(diagnoses) ?? diagnoses[0])?.headline ?? report.summary
  return `its supervisor, job/${report.name}, is ${report.phase} (${why})`
}
