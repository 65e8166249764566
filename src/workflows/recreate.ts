import {usageError} from '../contract/command-error'
import type {JobKind} from '../kinds/job-kind'
import {JOB_KINDS, kindOf} from '../kinds/registry'
import {isTerminating, uidOf} from '../kubernetes/metadata'
import type {KubeObject} from '../kubernetes/objects'
import type {Assessment} from '../lifecycle/assess'
import {unlocated} from '../manifest/manifest'
import {inspect} from '../observe/inspect'
import {type Backup, loadBackup} from '../store/backups'
import type {Draft, DraftOptions, JobDraft} from '../submission/draft'
import {freshCopy} from '../submission/fresh-copy'
import {manifestHash, originHash, stamped} from '../submission/identity'
import {listOf} from '../text/phrases'
import {lookForJobs, notFound, parentOf, refuseParts, type Targets} from './find-jobs'
import type {JobReference} from './job-references'
import {backupAddress} from './launch-plan'
import {referenceTo, type Session} from './session'

/** The replacements for jobs named on the command line: copies of the live ones, or what an interrupted run saved. */
export async function draftFromNames(session: Session, targets: Targets, edit: DraftOptions['edit']): Promise<Draft> {
  const {found, missing} = await lookForJobs(session, targets)
  // An owner that was deleted a moment ago leaves parts of its name behind, and they are not what is meant.
  const parts = found.filter(({job}) => parentOf(job))
  const unseen: JobReference[] = [
    ...missing,
    ...parts.map(({job: {metadata}}) => ({name: metadata.name, namespace: metadata.namespace})),
  ]
  const saved = await Promise.all(unseen.map((reference) => savedJob(session, reference)))
  const lost = missing.find((_, place) => !saved[place])
  if (lost) throw await notFound(session, lost, targets.allNamespaces)
  refuseParts(
    session,
    'recreate',
    parts.filter((_, place) => !saved[missing.length + place]).map(({job}) => job),
  )
  const wholes = found.filter((each) => !parts.includes(each))
  const live = await inspect(await session.cluster(), wholes, {
    connectionFlags: session.connectionFlags,
    depth: 'family',
  })
  const draft = await draftFromLive(session, live, edit)
  for (const each of saved) if (each) addSaved(draft, each.kind, each.backup, edit)
  return draft
}

export async function draftFromLive(session: Session, live: Assessment[], edit: DraftOptions['edit']): Promise<Draft> {
  const draft: Draft = {jobs: [], companions: [], notes: []}
  for (const {
    situation: {kind, snapshot},
  } of live) {
    const backup = await loadBackup(await backupAddress(session, kind.id, snapshot.job.metadata))
    if (backup && backup.oldUid === uidOf(snapshot.job) && isTerminating(snapshot.job)) {
      addSaved(draft, kind, backup, edit)
      continue
    }
    const {job, notes} = freshCopy(snapshot, kind)
    draft.notes.push(...notes)
    draft.jobs.push(edited(kind, job, originHash(snapshot.job), uidOf(snapshot.job), edit))
  }
  return draft
}

function addSaved(draft: Draft, kind: JobKind, backup: Backup, edit: DraftOptions['edit']): void {
  draft.jobs.push(edited(kind, backup.job, originHash(backup.job), backup.oldUid, edit))
  draft.companions.push(...backup.companions.map(unlocated))
}

/** An unchanged copy keeps its manifest's hash, so that `--if-exists attach` still knows it. */
function edited(
  kind: JobKind,
  copy: KubeObject,
  hash: string | undefined,
  replaces: string,
  edit: DraftOptions['edit'],
): JobDraft {
  const job = structuredClone(copy)
  edit?.(job, kind)
  const isUnchanged = manifestHash(job) === manifestHash(copy)
  const isRenamed = job.metadata.name !== copy.metadata.name
  return {
    ...unlocated(stamped(job, (isUnchanged && hash) || manifestHash(job))),
    kind,
    carried: [],
    replaces: isRenamed ? undefined : replaces,
  }
}

async function savedJob(
  session: Session,
  {name, namespace, kind}: JobReference,
): Promise<{kind: JobKind; backup: Backup} | undefined> {
  const ids = kind ? [kind.id] : [...new Set(JOB_KINDS.map(({id}) => id))]
  const backups = await Promise.all(
    ids.map(async (id) => loadBackup(await backupAddress(session, id, {namespace, name}))),
  )
  const [backup, ...others] = backups.flatMap((each) => each ?? [])
  if (backup && others.length > 0) {
    const spellings = [backup, ...others].map(({job}) => referenceTo(job))
    throw usageError(`There are backups of ${listOf(spellings)}.`, `Say which one, as in ${spellings[0]}.`)
  }
  const savedKind = backup && kindOf(backup.job)
  return savedKind && {kind: savedKind, backup}
}
