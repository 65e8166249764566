import {mapInParallel} from '../../../base/parallel'
import type {Assessment} from '../../../diagnose/assess'
import {awaitedJobOf, awaits} from '../../../draft/awaiting'
import type {JobDraft} from '../../../draft/draft'
import {isDependent, isShared, ownerless, ownersOf} from '../../../draft/ownership'
import {usesIn} from '../../../draft/uses'
import type {JobKind} from '../../../kinds/job-kind'
import {isTerminating} from '../../../kube/api/metadata'
import type {KubeObject} from '../../../kube/api/objects'
import {CONFIG_MAP, SECRET, SERVICE} from '../../../kube/api/resources'
import {hasStatus} from '../../../kube/client/errors'
import {holdsName, type Supervision} from '../../../supervision/record'
import {type Backup, loadBackup} from '../../find/backup-files'
import {namesakesOf} from '../../find/namesakes'
import {absentJob, assessAbsent} from '../../find/recorded-jobs'
import {readRecords, withHealth} from '../../find/records'
import {backupAddress} from '../../find/saved-jobs'
import {jobKey} from '../../session/job-names'
import type {Session} from '../../session/session'
import {inspectJobs} from '../../session/tracking'
import {coreTypeOf} from '../owned/own'

/** What came before a job under its name. */
export interface Predecessor {
  /** The job that has the name now. */
  readonly existing?: Assessment
  /** Left by an interrupted recreate. */
  readonly backup?: Backup
  /** The record under the name, of whatever age. */
  readonly supervision?: Supervision
  /** The job that has the name waits to be made, so `existing` is only what its record says. */
  readonly isAbsent?: boolean
}

export interface Named {
  kind: string
  name: string
}

/** The one reader of old jobs, their backups and what they own. It asks for nothing twice, so it serves one plan. */
export class Predecessors {
  private readonly jobs = new Map<string, Assessment>()
  private readonly objects = new Map<string, Promise<KubeObject[] | 'forbidden'>>()
  private readonly copies = new Map<KubeObject, KubeObject>()

  /** `own-attempt`: the old job is the caller's own, so any record under its name is too. */
  constructor(
    private readonly session: Session,
    private readonly whose: 'anyone' | 'own-attempt' = 'anyone',
  ) {}

  async inspect(live: Parameters<typeof inspectJobs>[1]): Promise<Assessment[]> {
    const assessments = await inspectJobs(this.session, live, 'family')
    for (const each of assessments) this.jobs.set(jobKey(each.situation.snapshot.job), each)
    return assessments
  }

  /** A plain submit takes up a backup too, which may hold the only copy of a Secret. A damaged one does not stop it. */
  async of(drafts: JobDraft[], isRecreate: boolean): Promise<Predecessor[]> {
    const unread = drafts.filter(({object}) => !this.jobs.has(jobKey(object)))
    const [namesakes, records] = await Promise.all([
      namesakesOf(await this.session.cluster(), unread),
      this.whose === 'anyone' ? recordsOf(this.session, drafts) : undefined,
    ])
    await this.inspect(unread.flatMap(({kind}, place) => (namesakes[place] ? {kind, job: namesakes[place]} : [])))
    return mapInParallel(drafts, async ({kind, object}) => {
      const loading = this.backupOf(kind, object)
      const backup = await (isRecreate ? loading : loading.catch(() => undefined))
      const existing = this.jobs.get(jobKey(object))
      const supervision = records?.get(jobKey(object))
      const isThere = existing && !isTerminating(existing.situation.snapshot.job)
      if (isThere || isRecreate || !supervision || !holdsName(supervision)) return {existing, backup, supervision}
      const absent = await assessAbsent(this.session, absentJob(this.session, supervision))
      return {existing: absent, backup, supervision, isAbsent: true}
    })
  }

  async backupOf(kind: JobKind, job: KubeObject): Promise<Backup | undefined> {
    return loadBackup(await backupAddress(this.session, kind.id, job.metadata))
  }

  /** Those of the named objects and of the Services that have or await an owner, leaving out what the job's controller made. */
  async ownedAround<T extends Named>(
    job: KubeObject,
    kind: JobKind,
    named: T[],
  ): Promise<{objects: KubeObject[]; forbidden: T[]}> {
    const cluster = await this.session.cluster()
    const {namespace} = job.metadata
    const keep = (object: KubeObject): KubeObject | undefined =>
      ownersOf(object).length > 0 || awaitedJobOf(object) ? object : undefined
    const listing = this.once(
      `${namespace} Service`,
      async () => (await cluster.list(SERVICE, {namespace, keep})).items,
    )
    const readOne = async (each: T): Promise<KubeObject[] | 'forbidden'> => {
      if (each.kind === SERVICE.kind && (await listing) !== 'forbidden') return []
      return this.once(`${namespace} ${each.kind} ${each.name}`, async () => {
        const object = await cluster.get(coreTypeOf(each), namespace, each.name)
        return object && keep(object) ? [object] : []
      })
    }
    const [services, found] = await Promise.all([listing, mapInParallel(named, readOne)])
    return {
      objects: [...found, services]
        .flatMap((each) => (each === 'forbidden' ? [] : each))
        .filter(
          (each) => !isDependent(each, job, kind) && (awaits(each, job) || !awaitedJobOf(each) || isShared(each)),
        ),
      forbidden: named.filter((_, place) => found[place] === 'forbidden'),
    }
  }

  /** The same for the Secrets and ConfigMaps that the job itself names. */
  async ownedAmongUsed(job: KubeObject, kind: JobKind): Promise<KubeObject[]> {
    const named = usesIn(job).filter((use) => use.kind === SECRET.kind || use.kind === CONFIG_MAP.kind)
    return (await this.ownedAround(job, kind, named)).objects
  }

  /** One copy serves all the jobs, since a thousand of them would not fit in memory. */
  sharedCopyOf(object: KubeObject, job: KubeObject): KubeObject {
    const copy = this.copies.get(object) ?? ownerless(object, job)
    this.copies.set(object, copy)
    return copy
  }

  private once(key: string, read: () => Promise<KubeObject[]>): Promise<KubeObject[] | 'forbidden'> {
    const reading =
      this.objects.get(key) ??
      read().catch((error: unknown): 'forbidden' => {
        if (!hasStatus(error, 403)) throw error
        return 'forbidden'
      })
    this.objects.set(key, reading)
    return reading
  }
}

async function recordsOf(session: Session, drafts: JobDraft[]): Promise<Map<string, Supervision>> {
  const references = drafts.map(({kind, object: {metadata}}) => ({
    kind,
    name: metadata.name,
    namespace: metadata.namespace,
  }))
  const read = await withHealth(session, await readRecords(session, {references, allNamespaces: false}))
  return new Map(read.map((each) => [jobKey(each.record.job), each]))
}
