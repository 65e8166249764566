import {randomUUID} from 'node:crypto'
import {pause} from '../../base/cancellation'
import {formatTime} from '../../base/time'
import {CommandError, conflictError} from '../../contract/command-error'
import {EXIT} from '../../contract/exit-codes'
import {finding} from '../../contract/findings'
import {hintOf} from '../../contract/hints'
import type {JobDraft} from '../../draft/draft'
import {acceleratorsIn} from '../../kube/api/accelerators'
import {type Amounts, addAmounts} from '../../kube/api/amounts'
import {namespaceOf, uidOf} from '../../kube/api/metadata'
import type {KubeObject} from '../../kube/api/objects'
import {podRequests} from '../../kube/api/requests'
import {CONFIG_MAP} from '../../kube/api/resources'
import {hasStatus, isPassing} from '../../kube/client/errors'
import {backoff} from '../../kube/client/timeouts'
import {recordHolder} from '../../supervision/manifests'
import {type JobRecord, NO_RETRIES, RECORD_KEY, recordText, type Supervision} from '../../supervision/record'
import {recordedJob} from '../../supervision/recorded'
import {dismiss} from '../delete/dismiss'
import {asOwner} from '../delete/owners'
import {RecordFeed} from '../find/record-feed'
import {readRecord, withHealth} from '../find/records'
import {commandFor, referenceTo} from '../session/job-names'
import type {Session} from '../session/session'

/** This process may no longer act for the job. */
export class RecordLost extends CommandError {
  constructor(
    job: KubeObject,
    readonly how: 'deleted' | 'taken',
  ) {
    const what = how === 'deleted' ? 'has been deleted or replaced' : 'has been taken over by another process'
    super(EXIT.notFound, [finding('not-found', `${referenceTo(job)} ${what}.`)])
  }
}

type Opening = Pick<JobRecord, 'stage' | 'after' | 'mostAttempts' | 'kept' | 'uid' | 'place' | 'maxParallel'>

const MOST_TRIES = 5

/** Makes a job's record. One that has ended under the name gives way, since it may be that of another kind's job. */
export async function openRecord(
  session: Session,
  {object, kind}: JobDraft,
  opening: Opening,
  supervisor?: KubeObject,
): Promise<Supervision> {
  const cluster = await session.cluster()
  const accelerators = kind
    .templates(object)
    .reduce<Amounts>(
      (sum, {template, replicas}) =>
        addAmounts(sum, acceleratorsIn(podRequests(template.spec), template.spec), replicas),
      {},
    )
  const record: JobRecord = {
    ...opening,
    job: recordedJob(object),
    declaration: kind.declaration,
    accelerators,
    supervisor: supervisor?.metadata.name,
    writer: randomUUID(),
    writtenAt: formatTime(cluster.now()),
    retry: NO_RETRIES,
  }
  const holder = recordHolder(record)
  holder.metadata.ownerReferences = supervisor && [asOwner(supervisor, true)]
  for (let tries = 1; ; tries++) {
    try {
      return {record, holder: (await cluster.create(CONFIG_MAP, holder)).object}
    } catch (error) {
      if (!(hasStatus(error, 409) || isPassing(error)) || tries === MOST_TRIES) throw error
    }
    const found = await readRecord(session, object)
    const [there] = found ? await withHealth(session, [found]) : []
    const isOwn = supervisor ? there?.record.supervisor === record.supervisor : there?.record.writer === record.writer
    if (there && isOwn) return there
    if (there && !there.record.ending && !there.whyDown) throw nameTaken(there.record.job)
    if (there) await dismiss(session, there, 'keeps-objects')
    else await pause(backoff(tries), session.signal)
  }
}

function nameTaken(other: KubeObject): CommandError {
  return conflictError(
    `${referenceTo(other)} has a record under this name already, and a name has only one.`,
    hintOf('Give the job another name. To look at the other:', commandFor('describe', other)),
  )
}

/** The one process that may write a record. Each write fails unless that is still so, and so guards the step after it. */
export class RecordWriter {
  private readonly losing = new AbortController()
  private writes: Promise<unknown> = Promise.resolve()
  private readonly name = randomUUID()

  private constructor(
    private readonly session: Session,
    private current: Supervision,
  ) {}

  /** From now on, whoever wrote the record before is refused. */
  static async takeOver(session: Session, found: Supervision): Promise<RecordWriter> {
    const writer = new RecordWriter(session, found)
    await writer.commit({}, true)
    return writer
  }

  /** Has `lost` abort as soon as that is so, and not only at the next write, until the returned function is called. */
  async follow(): Promise<() => void> {
    const {session, current} = this
    // A watch may trail the writes, so it only prompts a look.
    return new RecordFeed(session, await session.cluster()).follow(current.holder, (now, isGone) => {
      if (isGone || now?.record.writer !== this.name) void this.write({}).catch(() => undefined)
    })
  }

  get supervision(): Supervision {
    return this.current
  }

  get record(): JobRecord {
    return this.current.record
  }

  /** It aborts with a `RecordLost`. */
  get lost(): AbortSignal {
    return this.losing.signal
  }

  /** Writes go one at a time, and sit out any outage. */
  write(change: Partial<JobRecord>): Promise<void> {
    const writing = this.writes.then(() => this.commit(change, false))
    this.writes = writing.catch(() => undefined)
    return writing
  }

  private async commit(change: Partial<JobRecord>, isTakingOver: boolean): Promise<void> {
    const cluster = await this.session.cluster()
    for (let failures = 0; ; failures++) {
      this.lost.throwIfAborted()
      const {holder} = this.current
      const record = {...this.record, ...change, writer: this.name, writtenAt: formatTime(cluster.now())}
      const {resourceVersion, name} = holder.metadata
      const patch = {metadata: {resourceVersion}, data: {[RECORD_KEY]: recordText(record)}}
      try {
        const {metadata} = await cluster.patch(CONFIG_MAP, namespaceOf(holder), name, patch)
        this.current = {record, holder: {...holder, metadata}}
        return
      } catch (error) {
        if (hasStatus(error, 404, 409)) await this.readAgain(isTakingOver).catch(unlessPassing)
        else unlessPassing(error)
      }
      await pause(failures === 0 ? 0 : backoff(failures), this.session.signal)
    }
  }

  private async readAgain(isTakingOver: boolean): Promise<void> {
    const {holder, record} = this.current
    const now = await readRecord(this.session, record.job)
    if (!now || uidOf(now.holder) !== uidOf(holder)) this.losing.abort(new RecordLost(record.job, 'deleted'))
    else if (isTakingOver || now.record.writer === this.name) this.current = now
    else this.losing.abort(new RecordLost(record.job, 'taken'))
    this.lost.throwIfAborted()
  }
}

function unlessPassing(error: unknown): void {
  if (!isPassing(error)) throw error
}
