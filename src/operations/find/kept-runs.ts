import {mapInParallel} from '../../base/parallel'
import {onFirstUse} from '../../base/remembered'
import {finding} from '../../contract/findings'
import {keptText} from '../../history/kept-text'
import {filesAmong, GRADE, type RunFile} from '../../history/run-files'
import {namespaceOf, uidOf} from '../../kube/api/metadata'
import {CONFIG_MAP} from '../../kube/api/resources'
import type {Cluster} from '../../kube/client/cluster'
import {isPart, runsOf} from '../../supervision/names'
import {type RunsHolder, unpack} from '../../supervision/packing'
import {isAttemptOf, type JobRecord, type Supervision} from '../../supervision/record'
import {learnRuns} from '../session/recall'
import {whereOf} from '../session/run-looks'
import type {Session} from '../session/session'
import {listRecords} from './records'

/**
 * Reads the runs that a job's supervisor has kept, so that `recall` and the history know them. They only add to what is
 * shown, so a failure to read them is none of the command's.
 */
export async function recallRuns(session: Session, supervision: Supervision, through?: Cluster): Promise<void> {
  const {record, holder} = supervision
  if (!record.supervisor || !record.uid) return
  const cluster = through ?? (await session.cluster())
  const name = runsOf(record)
  const runs = await cluster.get<RunsHolder>(CONFIG_MAP, namespaceOf(holder), name).catch(() => undefined)
  if (!runs || !isPart(runs, 'runs')) return
  const packed = runs.binaryData ?? {}
  const open = (file: RunFile): string | undefined => {
    const text = keptText(file, unpack(packed[file.name]), {record, where: whereOf(cluster), kinds: session.kinds})
    const message = `Some of configmap/${name} is damaged, or was written by a newer trainctl, so logs or curves of an attempt are missing.`
    if (!text) session.tell(finding('source-missing', message, {severity: 'warning'}))
    return text
  }
  // Whoever may write a ConfigMap must not add to the history of other jobs, nor say how a run was made here.
  const files = filesAmong(Object.keys(packed)).filter(
    ({uid, grade}) => isAttemptOf(record, uid) && grade !== GRADE.made,
  )
  learnRuns(
    session,
    uidOf(holder),
    files.map((file) => ({...file, text: onFirstUse(() => open(file))})),
  )
}

/** The UIDs of the attempts that a record tells of. */
export function attemptsIn({retry, uid}: JobRecord): string[] {
  return [...new Set([...retry.spent.map((each) => each.uid), uid])].flatMap((each) => each ?? [])
}

/** Reads the runs of the job that has an attempt with this ID. Unless a namespace was named, it may be in any. */
export async function recallRun(session: Session, cluster: Cluster, id: string): Promise<void> {
  for (const namespace of session.namespace ? [session.namespace] : [cluster.namespace, undefined]) {
    const records = await listRecords(session, cluster, namespace)
    const owners = records.filter(({record}) => attemptsIn(record).some((uid) => uid.startsWith(id)))
    await mapInParallel(owners, (each) => recallRuns(session, each, cluster))
    if (owners.length > 0) return
  }
}
