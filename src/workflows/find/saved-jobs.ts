import {usageError} from '../../contract/command-error'
import type {JobKind} from '../../kinds/job-kind'
import {JOB_KINDS, kindOf} from '../../kinds/registry'
import {satisfies} from '../../kubernetes/label-selector'
import {type Backup, type BackupAddress, loadBackup, loadBackups} from '../../store/backups'
import {listOf} from '../../text/phrases'
import {referenceTo} from '../session/job-names'
import type {Session} from '../session/session'
import type {Targets} from './find-jobs'
import type {JobReference} from './job-references'

/** A job that an interrupted recreate left in its backup. */
export interface SavedJob {
  kind: JobKind
  backup: Backup
}

export async function savedJob(session: Session, {name, namespace, kind}: JobReference): Promise<SavedJob | undefined> {
  const ids = kind ? [kind.id] : [...new Set(JOB_KINDS.map(({id}) => id))]
  const backups = await Promise.all(
    ids.map(async (id) => loadBackup(await backupAddress(session, id, {namespace, name}))),
  )
  const saved = withKinds(backups.flatMap((each) => each ?? []))
  if (saved.length < 2) return saved[0]
  const spellings = saved.map(({backup}) => referenceTo(backup.job))
  throw usageError(`There are backups of ${listOf(spellings)}.`, `Say which one, as in ${spellings[0]}.`)
}

export async function savedJobsMatching(
  session: Session,
  {selector = '', kinds, allNamespaces}: Targets,
): Promise<SavedJob[]> {
  const cluster = await session.cluster()
  const backups = await loadBackups(
    cluster.server,
    allNamespaces ? undefined : (session.namespace ?? cluster.namespace),
  )
  return withKinds(backups).filter(
    ({kind, backup}) =>
      satisfies(backup.job.metadata.labels ?? {}, selector) && (kinds?.some(({id}) => id === kind.id) ?? true),
  )
}

function withKinds(backups: Backup[]): SavedJob[] {
  return backups.flatMap((backup) => {
    const kind = kindOf(backup.job)
    return kind ? {kind, backup} : []
  })
}

export async function backupAddress(
  session: Session,
  kindId: string,
  {namespace, name}: {namespace?: string; name: string},
): Promise<BackupAddress> {
  const cluster = await session.cluster()
  return {server: cluster.server, namespace: namespace ?? session.namespace ?? cluster.namespace, kindId, name}
}
