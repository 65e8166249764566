import {hasStatus, isPassing} from '../cluster/errors'
import {highest} from '../collections/sums'
import {CommandError, clusterRefusal} from '../contract/command-error'
import {EXIT} from '../contract/exit-codes'
import {finding} from '../contract/findings'
import {uidOf} from '../kubernetes/metadata'
import type {Pod} from '../kubernetes/objects'
import {gracePeriodMs} from '../kubernetes/pods'
import {POD} from '../kubernetes/resources'
import {isVacant, type Remains, remainsOf, type Vacancy, vacancyQueries} from '../lifecycle/remains'
import {Changes} from '../observe/changes'
import type {Feed} from '../observe/feed'
import type {Observer} from '../observe/observer'
import {formatDuration} from '../text/duration'
import {count} from '../text/phrases'
import {parseTime} from '../text/time'
import {mapInParallel} from './concurrency'
import type {Step} from './reporter'
import {referenceTo, type Session} from './session'
import {obstruction, stillThere, whatHolds} from './vacancy-errors'

export interface VacateOptions {
  /** Off: wait only for the job object. */
  waitTerminated: boolean
  /** By default, the pods' grace period and two minutes. */
  terminateTimeoutMs?: number
  forceDeletePods: boolean
}

export const BEYOND_GRACE_MS = 120_000

export function warnOfRisks({ledger}: Session, {waitTerminated, forceDeletePods}: VacateOptions): void {
  const warn = (message: string): void => ledger.add(finding('risky-action', message))
  if (!waitTerminated)
    warn('With --no-wait-terminated, old pods may still run afterwards, holding their names, GPUs and volumes.')
  if (forceDeletePods)
    warn(
      'With --force-delete-pods, a pod that outstays its grace period is struck off although its process may still run, use GPUs and write checkpoints.',
    )
}

/** Reads all that bears on the names, following owner chains until they bring nothing new. */
export async function survey(session: Session, observer: Observer, vacancies: Vacancy[]): Promise<Remains[]> {
  let feeds = feedsFor(observer, vacancies)
  while (feeds.some(({answered}) => !answered)) {
    await observer.answers(feeds)
    feeds = feedsFor(observer, vacancies)
  }
  checkAccess(session, feeds, vacancies)
  return vacancies.map((vacancy) => remainsOf(vacancy, observer.index))
}

export function refuseObstructed(session: Session, vacancies: Vacancy[], remains: Remains[]): void {
  for (const [place, vacancy] of vacancies.entries()) {
    const error = remains[place] && obstruction(session, vacancy, remains[place])
    if (error) throw error
  }
}

/** Waits until nothing is left of the names' earlier jobs. */
export async function vacate(
  session: Session,
  observer: Observer,
  vacancies: Vacancy[],
  options: VacateOptions,
  step: Step,
): Promise<void> {
  const startedAt = Date.now()
  const changes = new Changes(session.signal)
  const unsubscribe = observer.subscribe(() => changes.notify())
  const progress = new Progress(step, vacancies)
  const forced = new Set<string>()
  let remains = await survey(session, observer, vacancies)
  let longestGraceMs = 0
  const timeUp = (limit: string, codeInOutage: number): CommandError => {
    const outage = outageOf(observer, vacancies)
    const errors = vacancies.flatMap(({manifest}, place) =>
      remains[place] && !isVacant(remains[place]) ? stillThere(manifest, remains[place], limit, Date.now()) : [],
    )
    if (!outage && errors.length > 0)
      return new CommandError(
        EXIT.timeout,
        errors.flatMap(({findings}) => findings),
      )
    const message = `The cluster has not confirmed that the old pods are gone after ${limit}${outage ? `: ${outage.message}` : ''}.`
    return new CommandError(codeInOutage, [
      finding(codeInOutage === EXIT.timeout ? 'timeout' : 'cluster-error', message),
    ])
  }
  let hasRenewed = false
  try {
    for (;;) {
      refuseObstructed(session, vacancies, remains)
      const pods = remains.flatMap((each) => each.pods)
      const outage = outageOf(observer, vacancies)
      if (remains.every(isVacant) && !outage) return progress.finish()
      longestGraceMs = highest(pods.map(gracePeriodMs), longestGraceMs)
      const limitMs = options.terminateTimeoutMs ?? longestGraceMs + BEYOND_GRACE_MS
      progress.update(remains, limitMs, outage)
      if (Date.now() - startedAt >= limitMs) {
        if (hasRenewed) throw timeUp(`${formatDuration(limitMs)} (--terminate-timeout)`, EXIT.cluster)
        // The pods may have gone behind a connection that is silent.
        for (const feed of feedsFor(observer, vacancies)) feed.renew()
        hasRenewed = true
      }
      if (options.forceDeletePods && !outage)
        await forceDelete(
          session,
          remains.flatMap(({provenPods}) => provenPods),
          forced,
        )
      await changes.next(Math.min(1000, startedAt + limitMs - Date.now()))
      remains = await survey(session, observer, vacancies)
    }
  } catch (error) {
    const isOverallLimit =
      error === session.signal.reason && error instanceof CommandError && error.exitCode === EXIT.timeout
    throw isOverallLimit ? timeUp('the limit of --timeout', EXIT.timeout) : error
  } finally {
    unsubscribe()
  }
}

function feedsFor(observer: Observer, vacancies: Vacancy[]): Feed[] {
  return [
    ...new Set(
      vacancies.flatMap((vacancy) => vacancyQueries(vacancy, observer.index)).map((query) => observer.gather(query)),
    ),
  ]
}

/** Pods are the point of the wait. Other dependents are waited for as far as they can be seen. */
function essentialKinds(vacancies: Vacancy[]): Set<string> {
  return new Set([POD.kind, ...vacancies.flatMap(({kind}) => [kind.kind, ...kind.partKinds.map((part) => part.kind)])])
}

/** Why it is not known whether the names are free. */
export function outageOf(observer: Observer, vacancies: Vacancy[]): Error | undefined {
  if (!observer.outage) return undefined
  const essential = essentialKinds(vacancies)
  return feedsFor(observer, vacancies).find(({query, state}) => state === 'stale' && essential.has(query.kind))?.error
}

function checkAccess(session: Session, feeds: Feed[], vacancies: Vacancy[]): void {
  const essential = essentialKinds(vacancies)
  const mustSee = vacancies.find(({oldUid, scope}) => oldUid && scope === 'name')
  for (const {query, state, error} of feeds) {
    if (!error || state === 'stale' || !essential.has(query.kind)) continue
    if (!hasStatus(error, 403)) throw error
    if (!mustSee) {
      session.ledger.add(
        finding(
          'access-limited',
          `You may not list ${query.kind}s, so trainctl cannot wait for those of an earlier job.`,
        ),
      )
      continue
    }
    const message = `trainctl cannot tell when the pods of ${referenceTo(mustSee.manifest)} are gone, and will not guess: ${error.message}`
    const hint = `Ask for the right to list ${query.kind}s in namespace ${query.namespace}.`
    throw clusterRefusal(message, hint)
  }
}

/** Finding that out once the job is deleted would leave it deleted. */
export async function checkForcing(session: Session, vacancies: Vacancy[]): Promise<void> {
  const cluster = await session.cluster()
  for (const namespace of new Set(vacancies.map(({manifest}) => manifest.metadata.namespace))) {
    if ((await cluster.allows({verb: 'delete', type: POD, namespace})) !== false) continue
    const message = `You may not delete pods in namespace ${namespace}, as --force-delete-pods would. Nothing was changed.`
    const hint = 'Leave out the flag, or ask for the rights to delete and patch pods.'
    throw clusterRefusal(message, hint)
  }
}

async function forceDelete(session: Session, pods: Pod[], forced: Set<string>): Promise<void> {
  const cluster = await session.cluster()
  const overdue = pods.filter(
    (pod) =>
      !forced.has(uidOf(pod)) &&
      Date.now() > (parseTime(pod.metadata.deletionTimestamp) ?? Number.POSITIVE_INFINITY) + 1000,
  )
  await mapInParallel(overdue, async (pod) => {
    const {name, namespace, finalizers} = pod.metadata
    const uid = uidOf(pod)
    forced.add(uid)
    session.reporter.say(`force-deleting pod ${whatHolds(pod, Date.now())}`)
    try {
      await cluster.delete(POD, namespace, name, {uid, propagation: 'Background', gracePeriodSeconds: 0})
      if (finalizers?.length) await cluster.patch(POD, namespace, name, {metadata: {uid, finalizers: null}})
    } catch (error) {
      if (isPassing(error)) forced.delete(uid)
      // It went by itself, and its name may already be another's.
      else if (!hasStatus(error, 404, 409)) throw error
    }
  })
}

/** Puts the wait into words: a log gets its start, whatever holds it up, and its end. */
class Progress {
  private readonly seen = new Set<string>()
  private readonly logged = new Set<string>()
  private last = ''

  constructor(
    private readonly step: Step,
    private readonly vacancies: Vacancy[],
  ) {}

  update(remains: Remains[], limitMs: number, outage: Error | undefined): void {
    const now = Date.now()
    const pods = remains.flatMap((each) => each.pods)
    const other = remains.find(({others}) => others.length > 0)?.others[0]
    for (const pod of pods) this.seen.add(uidOf(pod))
    this.last = pods[0]?.metadata.name ?? this.last
    const held = pods.find((pod) => now - (parseTime(pod.metadata.deletionTimestamp) ?? now) > 10_000)
    const limit = `(limit ${formatDuration(limitMs)})`
    const isDelete = this.vacancies.every(({staysEmpty}) => staysEmpty)
    const whose = isDelete ? '' : ` of the old ${this.vacancies.length > 1 ? 'jobs' : 'job'}`
    if (outage) this.note('outage', `reconnecting: ${outage.message}`)
    else if (held) this.note('held', `still waiting for pod ${whatHolds(held, now)} ${limit}`)
    else if (pods.length > 0)
      this.note('start', `waiting for ${count(pods.length, 'pod')}${whose} to terminate ${limit}`)
    else if (other) this.note('start', `waiting for ${isDelete ? '' : 'the old '}${referenceTo(other)} to go ${limit}`)
  }

  finish(): void {
    const {size} = this.seen
    this.step.note(size === 0 ? 'none were left' : `${size} of ${size} gone; the last was ${this.last}`)
  }

  private note(topic: string, text: string): void {
    this.step.note(text, !this.logged.has(topic))
    this.logged.add(topic)
  }
}
