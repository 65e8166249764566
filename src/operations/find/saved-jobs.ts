import {listOf} from '../../base/phrases'
import {parseTime} from '../../base/time'
import {usageError} from '../../contract/command-error'
import {finding} from '../../contract/findings'
import {hintOf} from '../../contract/hints'
import type {JobKind} from '../../kinds/job-kind'
import type {Kinds} from '../../kinds/kinds'
import {satisfies} from '../../kube/api/label-selector'
import {groupKindKey, groupKindOf} from '../../kube/api/resources'
import {commandFor, referenceTo} from '../session/job-names'
import type {Session} from '../session/session'
import {type Backup, type BackupAddress, backupFile, backupsIn, backupsNamed, loadBackup} from './backup-files'
import {loadBackups, ownAmong} from './backup-places'
import type {Targets} from './find-jobs'
import type {JobReference} from './job-references'

const STALE_AFTER_MS = 24 * 3600_000

/** A job that an interrupted recreate left in its backup. */
export interface SavedJob {
  kind: JobKind
  backup: Backup
}

export async function savedJob(session: Session, {name, namespace, kind}: JobReference): Promise<SavedJob | undefined> {
  const ids = kind ? [kind.id] : session.kinds.ids
  const backups = await Promise.all(
    ids.map(async (id) => loadBackup(await backupAddress(session, id, {namespace, name}))),
  )
  const saved = withKinds(
    session.kinds,
    backups.flatMap((each) => each ?? []),
  )
  if (saved.length === 0 && !kind) tellOfUndeclared(session, await backupsOfAnyKind(session, {name, namespace}))
  if (saved.length < 2) return saved[0]
  const spellings = saved.map(({backup}) => referenceTo(backup.job))
  throw usageError(`There are backups of ${listOf(spellings)}.`, `Say which one, as in ${spellings[0]}.`)
}

/** An old backup is more likely abandoned than awaited, so a selector only names it. */
export async function savedJobsMatching(
  session: Session,
  {selector = '', kinds, allNamespaces}: Targets,
): Promise<SavedJob[]> {
  const cluster = await session.cluster()
  const backups = await loadBackups(session, allNamespaces ? undefined : (session.namespace ?? cluster.namespace))
  const labelled = backups.filter(({job}) => satisfies(job.metadata.labels ?? {}, selector))
  if (!kinds) tellOfUndeclared(session, labelled)
  const matching = withKinds(session.kinds, labelled).filter(({kind}) => kinds?.some(({id}) => id === kind.id) ?? true)
  return matching.filter(({backup: {job, savedAt}}) => {
    if (cluster.now() - (parseTime(savedAt) ?? 0) <= STALE_AFTER_MS) return true
    const message = `${referenceTo(job)} has a backup from a recreate that was interrupted at ${savedAt}. That is over a day ago, so the backup was left alone.`
    const hint = hintOf('To finish that recreate:', commandFor('recreate', job))
    session.tell(finding('backup-ignored', message, {severity: 'info', hint}))
    return false
  })
}

/** One that cannot be read may be another job's, so it stops nothing. */
async function backupsOfAnyKind(session: Session, {name, namespace}: JobReference): Promise<Backup[]> {
  const cluster = await session.cluster()
  const all = await backupsIn(cluster.server, namespace ?? session.namespace ?? cluster.namespace)
  const own = await ownAmong(
    session,
    all.filter(({file}) => file.endsWith(`.${name}.json`)),
  )
  const backups = await Promise.all(own.map((each) => loadBackup(each).catch(() => undefined)))
  return backups.flatMap((backup) => (backup?.job.metadata.name === name ? backup : []))
}

function tellOfUndeclared(session: Session, backups: Backup[]): void {
  for (const {job} of backups.filter((backup) => !session.kinds.asJob(backup.job))) {
    const message = `${referenceTo(job)} has a backup from an interrupted recreate. The kind ${groupKindKey(groupKindOf(job))} is not declared here, so the backup was left alone.`
    const hint = 'Declare the kind in ~/.config/trainctl/kinds.yaml, or set TRAINCTL_KINDS, and run the command again.'
    session.tell(finding('backup-ignored', message, {hint}))
  }
}

function withKinds(kinds: Kinds, backups: Backup[]): SavedJob[] {
  return backups.flatMap((backup) => {
    const kind = kinds.asJob(backup.job)
    return kind ? {kind, backup} : []
  })
}

/** Where the job's backup is. If this cluster has none, it is a place that holds none, and nothing is sent. */
export async function backupAddress(
  session: Session,
  kindId: string,
  {namespace, name}: {namespace?: string; name: string},
): Promise<BackupAddress> {
  const cluster = await session.cluster()
  const {server, identity} = cluster
  const file = backupFile(namespace ?? session.namespace ?? cluster.namespace, kindId, name)
  const [found] = await ownAmong(session, await backupsNamed(server, file))
  return found ?? {server, owner: {id: identity.id}, file}
}
