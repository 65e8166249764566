import {childController, LONGEST_TIMER_MS, pause, unlessAborted} from '../../base/cancellation'
import {formatDuration} from '../../base/duration'
import {mapInParallel} from '../../base/parallel'
import {Turns} from '../../base/turns'
import {clusterError, timeoutError} from '../../contract/command-error'
import {combineExitCodes, EXIT} from '../../contract/exit-codes'
import type {Finding} from '../../contract/findings'
import type {JobDraft} from '../../draft/draft'
import type {Cluster} from '../../kube/client/cluster'
import {unlessForbidden} from '../../kube/client/errors'
import {unlocated} from '../../manifest/manifest'
import type {LiveJob} from '../../observe/inspect'
import {MANY_JOBS, Observer} from '../../observe/observer'
import {runsOf} from '../../supervision/names'
import {releaseKept, removeKept} from '../delete/kept-objects'
import type {Orders} from '../hand-over/orders'
import {RecordLost, RecordWriter} from '../hand-over/record-writer'
import {asCommandError} from '../session/command-errors'
import type {JobsResult} from '../session/results'
import type {Session} from '../session/session'
import type {LogsOfWait} from '../wait/job-wait'
import {awaitPrerequisites} from '../wait/prerequisites'
import {samplerFor, type WaitOptions} from '../wait/wait'
import {type Assignment, assignments} from './assignment'
import type {Post} from './journal'
import {OwnJob} from './own-job'
import {RunKeeper} from './run-keeper'
import {Shift} from './shift'

export interface SuperviseRequest {
  orders: Orders
  waitLogs?: LogsOfWait
  /** It aborts when the pod is told to stop. The jobs are then left as they are, for the next pod. */
  stop: AbortSignal
  /** It saves and posts what is left to, before the supervisor gives up its means. */
  beforeEnd(result: JobsResult): Promise<void>
}

/** A supervisor that starts after `--timeout` has passed still gets to see whether a job ended in time. */
const LATE_LOOK_MS = 15_000

/** One job's trouble with the cluster must not cost the others their supervisor, so its shift alone begins again. */
const AGAIN_MS = 20_000

/** The job's files are there already, and the supervisor keeps them. */
const KEPT_FILES: JobDraft['files'] = {objects: []}

/**
 * The whole of a supervisor's work. It returns once nothing is left to do, and throws where another pod should try again.
 * It may die at any moment, so each step is in a job's record before it is taken.
 */
export async function supervise(session: Session, request: SuperviseRequest): Promise<void> {
  const cluster = await session.cluster()
  await new Supervisor(session, cluster, await OwnJob.open(cluster, request.orders), request).run()
}

class Supervisor {
  private readonly drafts: JobDraft[]
  /** It aborts at `--timeout`, and when the pod is told to stop. */
  private readonly cut: AbortController
  private readonly observer: Observer
  private readonly shared: WaitOptions['shared']
  private readonly turns: Turns
  private readonly writers = new Set<RecordWriter>()
  private readonly results = new Map<JobDraft, JobsResult | undefined>()
  private readonly lostPosts: Finding[] = []
  private prerequisites: Promise<void> | undefined
  private lastSteps: Promise<void> | undefined

  constructor(
    private readonly session: Session,
    private readonly cluster: Cluster,
    private readonly self: OwnJob,
    private readonly request: SuperviseRequest,
  ) {
    const {jobs, conduct} = request.orders
    this.drafts = jobs.map(({job, runtime, madeAs}) => {
      const kind = session.kinds.asJob(job)
      if (!kind) throw clusterError(`The kind ${job.kind} is not known.`)
      return {...unlocated(job), kind, runtime, madeAs, owned: [], files: KEPT_FILES}
    })
    const atOnce = Math.min(jobs.length, conduct.maxParallel ?? jobs.length)
    this.cut = childController(request.stop)
    this.observer = new Observer(cluster, 'live', jobs.length)
    this.shared = jobs.length > 1 ? {sampler: samplerFor(session, cluster, atOnce)} : undefined
    this.turns = new Turns(atOnce)
    session.listen((event) => {
      if (event.type === 'finding' && event.finding.code === 'notify-failed') this.lostPosts.push(event.finding)
    })
  }

  async run(): Promise<void> {
    const {session, self, drafts, request} = this
    const {timeout} = request.orders
    if (timeout) void this.cutAt(timeout)
    const served: Promise<boolean>[] = []
    await new Promise<void>((resolve, reject) => {
      const assign = async (): Promise<void> => {
        for await (const assignment of assignments(session, this.observer, self, drafts, request.stop)) {
          if (served.length === 0 && !self.hasServed) await self.stayForTheJob()
          served.push(this.serve(assignment))
          served.at(-1)?.catch(reject)
        }
        await Promise.all(served)
      }
      assign().then(resolve, reject)
    })
    await this.takeLastSteps()
    const hasRecords = (await Promise.all(served)).includes(true)
    await (hasRecords ? self.retire().catch(unlessForbidden) : self.goSoon())
  }

  /** False where a person has deleted the job's record. */
  private async serve({first, supervision, sighted}: Assignment): Promise<boolean> {
    const {session, request, drafts} = this
    const priority = supervision.record.stage === 'waiting' ? 0 : Number.POSITIVE_INFINITY
    const takingOver = RecordWriter.takeOver(session, supervision)
    try {
      const work = async (): Promise<void> => {
        const writer = await takingOver
        while (writer.record.stage !== 'ended')
          await this.shift(first, writer, sighted).catch((error: unknown) => {
            if (drafts.length === 1 || error instanceof RecordLost || request.stop.aborted) throw error
            session.say(`trying again: ${asCommandError(error).message}`, first.object.metadata.name)
            return pause(AGAIN_MS, request.stop)
          })
        if (!this.results.has(first)) this.results.set(first, undefined)
      }
      // The turn is asked for at once, so that the jobs keep their order.
      await Promise.all([takingOver.then((writer) => this.writers.add(writer)), this.turns.take(priority, work)])
      return true
    } catch (error) {
      if (!(error instanceof RecordLost) || error.how !== 'deleted') throw error
      this.results.set(first, undefined)
      return false
    }
  }

  private async shift(first: JobDraft, writer: RecordWriter, sighted: LiveJob | undefined): Promise<void> {
    const {cluster, self, request, observer, shared} = this
    const over = new AbortController()
    const cut = childController(this.cut.signal, writer.lost, over.signal)
    const session = this.session.part(over.signal)
    session.listen((event) => this.session.emit(event))
    const post: Post = {
      ...{session, cluster, writer, first, self: self.object},
      runs: new RunKeeper(session, {namespace: request.orders.namespace, name: runsOf(writer.record)}),
      awaitPrerequisites: () => unlessAborted(this.awaitPrerequisites(), cut.signal),
      beforeEnded: (result) => this.noteResult(first, result),
    }
    const unfollow = await writer.follow()
    try {
      await new Shift(post, session.part(cut.signal), {...request, shared}).run(observer, sighted)
    } finally {
      unfollow()
      over.abort()
    }
  }

  /** All the jobs wait for the same others, so one wait serves them. */
  private awaitPrerequisites(): Promise<void> {
    const waiting = (): RecordWriter[] => [...this.writers].filter(({record}) => record.stage === 'waiting')
    const successes = ({record}: RecordWriter): number => record.after.filter((each) => each.hasSucceeded).length
    const wait = async (): Promise<void> => {
      const [furthest] = [...this.writers].sort((a, b) => successes(b) - successes(a))
      const part = this.session.part(this.cut.signal)
      part.listen((event) => this.session.emit(event))
      const followers = this.drafts.map(({object}) => object)
      await awaitPrerequisites(part, followers, furthest?.record.after ?? [], async (after) => {
        const told = waiting().slice(0, after.every((each) => each.hasSucceeded) ? undefined : MANY_JOBS)
        // A record that is lost is its own job's concern.
        await mapInParallel(told, (writer) => writer.write({after}).catch(() => undefined))
      })
    }
    this.prerequisites ??= wait().catch((error: unknown) => {
      if (asCommandError(error).exitCode >= EXIT.cluster) this.prerequisites = undefined
      throw error
    })
    return this.prerequisites
  }

  /** The last job's record ends only after the last steps, so that whoever waits for it finds them done. */
  private async noteResult(first: JobDraft, result: JobsResult): Promise<Finding[]> {
    const isNeeded = this.request.orders.artifacts !== undefined
    const jobs = result.jobs.map((each) => (isNeeded ? each : {...each, assessment: undefined}))
    this.results.set(first, {...result, jobs})
    if (this.results.size === this.drafts.length) await this.takeLastSteps()
    return this.lostPosts
  }

  private takeLastSteps(): Promise<void> {
    const {cluster, request, drafts} = this
    const take = async (): Promise<void> => {
      const shared = {job: (drafts[0] as JobDraft).object, kept: request.orders.shared, supervisor: request.orders.name}
      await releaseKept(cluster, shared, 'stays')
      await removeKept(cluster, shared).catch(unlessForbidden)
      const results = [...this.results.values()].flatMap((each) => each ?? [])
      await request.beforeEnd({
        exitCode: combineExitCodes(results.map(({exitCode}) => exitCode)),
        jobs: results.flatMap(({jobs}) => jobs),
        errors: results.flatMap(({errors}) => errors),
      })
    }
    this.lastSteps ??= take().catch((error: unknown) => {
      this.lastSteps = undefined
      throw error
    })
    return this.lastSteps
  }

  private async cutAt({at, limitMs}: {at: number; limitMs: number}): Promise<void> {
    const {cut, self, cluster} = this
    const leftMs = Math.max(self.hasServed ? LATE_LOOK_MS : 0, at - cluster.now())
    for (let left = leftMs; left > 0 && !cut.signal.aborted; left -= LONGEST_TIMER_MS)
      await pause(Math.min(left, LONGEST_TIMER_MS), cut.signal).catch(() => undefined)
    cut.abort(timeoutError(`The limit of ${formatDuration(limitMs)} has passed (--timeout).`))
  }
}
