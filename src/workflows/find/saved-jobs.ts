import {usageError} from '../../contract/command-error'
import {finding} from '../../contract/findings'
import {hintOf} from '../../contract/hints'
import type {JobKind} from '../../kinds/job-kind'
import {KIND_IDS, kindAsJob} from '../../kinds/registry'
import {satisfies} from '../../kubernetes/label-selector'
import {type Backup, type BackupAddress, loadBackup, loadBackups} from '../../store/backups'
import {listOf} from '../../text/phrases'
import {parseTime} from '../../text/time'
import {commandFor, referenceTo} from '../session/job-names'
import type {Session} from '../session/session'
import type {Targets} from './find-jobs'
import type {JobReference} from './job-references'

const STALE_AFTER_MS = 24 * 3600_000

/** A job that an interrupted recreate left in its backup. */
export interface SavedJob {
  kind: JobKind
  backup: Backup
}

export async function savedJob(session: Session, {name, namespace, kind}: JobReference): Promise<SavedJob | undefined> {
  const ids = kind ? [kind.id] : KIND_IDS
  const backups = await Promise.all(
    ids.map(async (id) => loadBackup(await backupAddress(session, id, {namespace, name}))),
  )
  const saved = withKinds(backups.flatMap((each) => each ?? []))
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
  const backups = await loadBackups(
    cluster.server,
    allNamespaces ? undefined : (session.namespace ?? cluster.namespace),
  )
  const matching = withKinds(backups).filter(
    ({kind, backup}) =>
      satisfies(backup.job.metadata.labels ?? {}, selector) && (kinds?.some(({id}) => id === kind.id) ?? true),
  )
  return matching.filter(({backup: {job, savedAt}}) => {
    if (cluster.now() - (parseTime(savedAt) ?? 0) <= STALE_AFTER_MS) return true
    const message = `${referenceTo(job)} has a backup from a recreate that was interrupted at ${savedAt}. That is over a day ago, so the backup was left alone.`
    const hint = hintOf('To finish that recreate:', commandFor(session, 'recreate', job))
    session.ledger.add(finding('usage', message, {severity: 'info', hint}))
    return false
  })
}

function withKinds(backups: Backup[]): SavedJob[] {
  return backups.flatMap((backup) => {
    const kind = kindAsJob(backup.job)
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
