import {pause} from '../../base/cancellation'
import {groupsOf} from '../../base/groups'
import {mapInParallel} from '../../base/parallel'
import {CommandError} from '../../contract/command-error'
import {EXIT} from '../../contract/exit-codes'
import {finding} from '../../contract/findings'
import {hintOf, joinHints} from '../../contract/hints'
import type {Assessment} from '../../diagnose/assess'
import {isMadeFrom} from '../../draft/draft'
import {namespaceOf, uidOf} from '../../kube/api/metadata'
import type {KubeObject, ResourceType} from '../../kube/api/objects'
import {BATCH_JOB, CONFIG_MAP} from '../../kube/api/resources'
import type {Cluster, WriteOptions} from '../../kube/client/cluster'
import {hasStatus, isPassing} from '../../kube/client/errors'
import {backoff} from '../../kube/client/timeouts'
import {Changes} from '../../observe/changes'
import type {Observer} from '../../observe/observer'
import {READY} from '../../supervision/manifests'
import type {Stage, Supervision} from '../../supervision/record'
import {asOwner} from '../delete/owners'
import type {RecordFeed} from '../find/record-feed'
import {namesakeOf, typeOf} from '../find/served-kinds'
import type {Step} from '../session/events'
import {commandFor, referenceTo} from '../session/job-names'
import type {Session} from '../session/session'
import {track} from '../session/tracking'
import {openRecord} from './record-writer'
import type {SupervisorPlan} from './supervisor-plan'

/** How long a start may take: with nothing known to be wrong, with an error, and with one that will not pass. */
const [START_MS, ERROR_MS, BLOCKED_MS] = [600_000, 30_000, 15_000]
const [TAKE_OVER_MS, TAKE_OVER_EACH_MS] = [120_000, 200]
const MOST_TRIES = 5

export type Served = SupervisorPlan['charges'][number]

/** A supervisor from the side of the command that makes it. Until it has a job, it goes by itself after a while. */
export class NewSupervisor {
  private made: KubeObject | undefined
  private readonly opened = new Map<Served, Supervision>()

  constructor(
    private readonly session: Session,
    readonly plan: SupervisorPlan,
  ) {}

  get job(): KubeObject {
    return this.made ?? this.plan.job
  }

  /** The Job comes first and owns the rest, so a command that is killed here leaves nothing for good. */
  async start(observer: Observer, step: Step): Promise<void> {
    const cluster = await this.session.cluster()
    const {job, orders, runs, means} = this.plan
    this.made = await create(cluster, job)
    const [owner] = await Promise.all([
      create(cluster, orders, this.made),
      mapInParallel(runs, (each) => create(cluster, each, this.made)),
    ])
    // A binding is refused while its Role is missing. Nothing waits for the program, which is a large upload.
    await mapInParallel(
      groupsOf(means, (each) => (each.kind === 'RoleBinding' ? 'Role' : each.kind)),
      (inOrder) => mapInParallel(inOrder, (each) => create(cluster, each, owner, {skipsEcho: true}), 1),
    )
    await this.awaitReady(observer, step)
  }

  async open(charge: Served, stage: Stage): Promise<Supervision> {
    const {draft, opening} = charge
    const opened = await openRecord(this.session, draft, {...opening, stage, uid: draft.madeAs}, this.job)
    this.opened.set(charge, opened)
    return opened
  }

  /** Returns once the supervisor has written the record itself, which it does when it needs this command no more. */
  async awaitTakeOver(charge: Served, feed: RecordFeed): Promise<Supervision> {
    const opened = this.opened.get(charge)
    const changes = new Changes(this.session.signal)
    let now = opened
    const unfollow =
      opened &&
      feed.follow(opened.holder, (latest, isGone) => {
        now = isGone ? undefined : latest
        changes.notify(true)
      })
    try {
      const giveUpAt = Date.now() + TAKE_OVER_MS + TAKE_OVER_EACH_MS * this.opened.size
      for (; now && Date.now() < giveUpAt; await changes.next(1000))
        if (now.record.writer !== opened?.record.writer && now.record.stage !== 'launching') return now
    } finally {
      unfollow?.()
    }
    const {object} = charge.draft
    const why = now ? 'has not taken it over in time' : 'has been deleted'
    const hint = hintOf('To see how it stands:', commandFor('describe', object))
    const message = `${referenceTo(object)} may be unsupervised: its supervisor ${why}.`
    throw new CommandError(EXIT.cluster, [finding('supervisor-failed', message, {hint})])
  }

  /** Takes back the jobs that have not been made. The supervisor stays for any other. If this fails too, it sees to it. */
  async callOff(cluster: Cluster): Promise<void> {
    const remove = async (type: ResourceType, object: KubeObject | undefined): Promise<unknown> =>
      object &&
      cluster.delete(type, namespaceOf(object), object.metadata.name, {uid: uidOf(object), propagation: 'Background'})
    const unmade = await mapInParallel([...this.opened], async ([{draft}, {record, holder}]) => {
      if (record.stage === 'waiting') return []
      const live = await namesakeOf(cluster, draft.object)
      return live && isMadeFrom(live, draft) ? [] : [holder]
    })
    const {namespace, name} = this.plan.job.metadata
    if (unmade.flat().length < this.opened.size) await mapInParallel(unmade.flat(), (each) => remove(CONFIG_MAP, each))
    else await remove(BATCH_JOB, this.made ?? (await cluster.get(BATCH_JOB, namespace, name)))
  }

  private async awaitReady(observer: Observer, step: Step): Promise<void> {
    const {session, job} = this
    const changes = new Changes(session.signal)
    const unsubscribe = observer.subscribe((object) => changes.notify(isReady(object)))
    // Its Secrets are packed, so reading them back would teach the masker nothing.
    const unread = {readsSecrets: false, secrets: undefined}
    const tracker = track(session, observer, {kind: session.kinds.asOwner(job), job}, 'full', unread)
    const startedAt = Date.now()
    let [errorSince, told] = [Number.POSITIVE_INFINITY, '']
    try {
      for (; ; await changes.next(1000)) {
        const look = await tracker.settle()
        const {summary, findings, pods, phase} = look.report
        if (isReady(look.situation.snapshot.job)) return step.note('')
        const [cause] = findings
        const now = Date.now()
        errorSince = cause?.severity === 'error' ? Math.min(errorSince, now) : Number.POSITIVE_INFINITY
        const hasCrashed =
          look.verdict !== undefined || phase === 'Terminating' || pods.some(({restarts}) => restarts > 0)
        const isBlocked = now - errorSince >= (cause?.outlook === 'permanent' ? BLOCKED_MS : ERROR_MS)
        if (hasCrashed || isBlocked || now - startedAt >= START_MS) throw didNotStart(look)
        const isNews = now - startedAt >= BLOCKED_MS && cause !== undefined && cause.code !== told
        if (isNews) told = cause.code
        step.note(`the supervisor is ${phase}: ${summary}`, isNews)
      }
    } finally {
      unsubscribe()
      tracker.stop()
    }
  }
}

function isReady(job: KubeObject | undefined): boolean {
  return Boolean(job?.metadata.annotations?.[READY])
}

function didNotStart({report, diagnoses: [cause]}: Assessment): CommandError {
  const message = `The supervisor did not start, so no job was made or changed. ${cause?.message ?? `${report.summary}.`}`
  const hint = joinHints(
    cause?.code === 'image-pull'
      ? 'Name an image of Node 20.3 or later that the cluster can pull, with --supervisor-image.'
      : 'Mend that and run the command again, or leave out --supervise.',
  )
  const {details, excerpt} = cause ?? {}
  return new CommandError(EXIT.cluster, [finding('supervisor-failed', message, {hint, details, excerpt})])
}

/** The names are this supervisor's alone, so one that is taken shows that a create whose reply was lost has landed. */
async function create(
  cluster: Cluster,
  object: KubeObject,
  owner?: KubeObject,
  options?: WriteOptions,
): Promise<KubeObject> {
  const type = await typeOf(cluster, object)
  const owned = {...object, metadata: {...object.metadata, ownerReferences: owner && [asOwner(owner, true)]}}
  for (let tries = 1; ; tries++) {
    try {
      return (await cluster.create(type, owned, options)).object
    } catch (error) {
      if (!(isPassing(error) || hasStatus(error, 409)) || tries === MOST_TRIES) throw error
      const there = await cluster.get(type, namespaceOf(object), object.metadata.name).catch(() => undefined)
      if (there) return there
      await pause(backoff(tries), cluster.signal)
    }
  }
}
