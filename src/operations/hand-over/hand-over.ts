import {groupsOf} from '../../base/groups'
import {mapInParallel} from '../../base/parallel'
import {count} from '../../base/phrases'
import type {Assessment} from '../../diagnose/assess'
import {freshCopy} from '../../draft/fresh-copy'
import {stampedAsCopy} from '../../draft/identity'
import {goesWith, isShared} from '../../draft/ownership'
import {namespaceOf, uidOf} from '../../kube/api/metadata'
import {Observer} from '../../observe/observer'
import {dismiss} from '../delete/dismiss'
import {shareKept} from '../delete/kept-objects'
import {RecordFeed} from '../find/record-feed'
import {absentJob, type KnownJob} from '../find/recorded-jobs'
import {readRecord} from '../find/records'
import type {LaunchGates} from '../launch/launch'
import {own} from '../launch/owned/own'
import {Predecessors} from '../launch/plan/predecessors'
import {jobKey, referenceTo} from '../session/job-names'
import type {Session} from '../session/session'
import {withRuntimes} from '../validate/runtimes'
import {NewSupervisor, type Served} from './new-supervisor'
import type {Conduct, SupervisorOptions} from './orders'
import {type Charge, planSupervisor} from './supervisor-plan'

const CALL_OFF_MS = 4000

/**
 * Gives jobs to supervisors. Each supervisor is known to run before anything is done to its job, and knows which job
 * to expect before that is made. So a job is never left between the two.
 */
export class HandOver {
  private readonly charges: Map<string, {supervisor: NewSupervisor; charge: Served}>

  private constructor(
    private readonly session: Session,
    private readonly supervisors: NewSupervisor[],
  ) {
    const all = supervisors.flatMap((supervisor) => supervisor.plan.charges.map((charge) => ({supervisor, charge})))
    this.charges = new Map(all.map((each) => [jobKey(each.charge.draft.object), each]))
  }

  /** Checks everything, and makes nothing. The jobs of one namespace share a supervisor. */
  static async plan(
    session: Session,
    charges: Charge[],
    after: KnownJob[],
    options: Conduct & {supervisor: SupervisorOptions},
  ): Promise<HandOver> {
    const plans = await mapInParallel(
      groupsOf(charges, ({draft}) => namespaceOf(draft.object)),
      (group) => planSupervisor(session, group, after, options, options.supervisor),
    )
    return new HandOver(
      session,
      plans.map((each) => new NewSupervisor(session, each)),
    )
  }

  /** Starts the supervisors, and gives them those of the jobs that exist already. */
  async start(): Promise<void> {
    const {session, supervisors} = this
    if (supervisors.length === 0) return
    const what = supervisors.length === 1 ? 'a supervisor' : count(supervisors.length, 'supervisor')
    const observer = new Observer(await session.cluster(), 'live')
    session.emit({type: 'step-did', text: `starting ${what}`})
    await session
      .step({doing: `Starting ${what}`, done: `Started ${what}`}, (step) =>
        mapInParallel(supervisors, (each) => each.start(observer, step)),
      )
      .finally(() => observer.stop())
    await mapInParallel([...this.charges.values()], async ({supervisor, charge}) => {
      const {madeAs, object} = charge.draft
      const old = madeAs && (await readRecord(session, object))
      if (old && (old.record.ending || old.record.uid === madeAs)) await dismiss(session, old, 'keeps-objects')
      if (madeAs) await supervisor.open(charge, 'following')
    })
  }

  get gates(): LaunchGates {
    const {session, charges} = this
    const unmade = [...charges.values()].filter(({charge}) => !charge.draft.madeAs)
    if (!unmade.some(({supervisor}) => supervisor.plan.makesJobs))
      return {
        beforeCreate: async () =>
          void (await mapInParallel(unmade, ({supervisor, charge}) => supervisor.open(charge, 'launching'))),
      }
    const placed = new Set<string>()
    return {
      async holdBack({draft}) {
        const {supervisor, charge} = charges.get(jobKey(draft.object)) as (typeof unmade)[number]
        const owned = charge.owned.filter((each) => !placed.has(jobKey(each)))
        await own(await session.cluster(), owned, supervisor.job)
        for (const each of owned) placed.add(jobKey(each))
        return absentJob(session, await supervisor.open(charge, 'waiting'))
      },
    }
  }

  /** Returns the jobs with their records, once each supervisor is at work. */
  async finish(jobs: KnownJob[]): Promise<KnownJob[]> {
    const {session, charges} = this
    const cluster = await session.cluster()
    const feed = new RecordFeed(session, cluster, charges.size)
    const given = jobs.map((known) => ({known, ...charges.get(jobKey(known.job))}))
    await mapInParallel(given, async ({known: {job, isAbsent}, supervisor, charge}) => {
      if (charge && supervisor && !isAbsent)
        await shareKept(cluster, {job, kept: charge.opening.kept}, uidOf(job), supervisor.job)
    })
    const supervised = await Promise.all(
      given.map(async ({known, supervisor, charge}) => {
        if (!charge || !supervisor) return known
        const supervision = await supervisor.awaitTakeOver(charge, feed)
        session.emit({type: 'handed-over', job: known.job})
        return {...known, supervision}
      }),
    )
    for (const {job, plan} of this.supervisors) {
      const [only, another] = plan.charges
      const subject = another ? count(plan.charges.length, 'job') : only?.draft.object.metadata.name
      session.say(`supervised by ${referenceTo(job)}; you can close this terminal`, subject)
    }
    return supervised
  }

  /** A job that is there keeps its supervisor, whatever became of the command. */
  async callOff(): Promise<void> {
    const cluster = await this.session.lastResort(CALL_OFF_MS)
    await Promise.allSettled(this.supervisors.map((each) => each.callOff(cluster)))
    cluster.close()
  }
}

/** The charge for a job that exists. Its retries make it again as `recreate` would. */
export async function chargeOf(session: Session, {situation: {kind, snapshot}}: Assessment): Promise<Charge> {
  const {job} = snapshot
  const copy = freshCopy(snapshot, kind).job
  const object = stampedAsCopy(copy, job)
  const first = {kind, object, locate: () => ({}), owned: [], madeAs: uidOf(job)}
  const [{jobs}, objects] = await Promise.all([
    withRuntimes(await session.cluster(), {jobs: [first], companions: [], notes: []}),
    new Predecessors(session).ownedAmongUsed(job, kind),
  ])
  return {draft: jobs[0] ?? first, owned: objects.filter((each) => goesWith(each, job) || isShared(each))}
}
