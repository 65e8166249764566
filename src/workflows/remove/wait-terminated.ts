import {hasStatus} from '../../cluster/errors'
import {highest} from '../../collections/sums'
import {CommandError, clusterRefusal} from '../../contract/command-error'
import {EXIT} from '../../contract/exit-codes'
import {finding} from '../../contract/findings'
import {gracePeriodMs} from '../../kubernetes/pods'
import {POD, pluralOf} from '../../kubernetes/resources'
import {isVacant, type Remains, remainsOf, type Vacancy, vacancyQueries} from '../../lifecycle/remains'
import {Changes} from '../../observe/changes'
import type {Feed} from '../../observe/feed'
import type {Observer} from '../../observe/observer'
import {formatDuration} from '../../text/duration'
import {referenceTo} from '../session/job-names'
import type {Step} from '../session/reporter'
import type {Session} from '../session/session'
import {forceDelete} from './force-delete'
import {obstruction, stillThere} from './termination-errors'
import {VacancyProgress} from './termination-progress'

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
  const progress = new VacancyProgress(step, vacancies)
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
          `You may not list ${pluralOf(query.kind)}, so trainctl cannot wait for those of an earlier job.`,
        ),
      )
      continue
    }
    const message = `trainctl cannot tell when the pods of ${referenceTo(mustSee.manifest)} are gone, and will not guess: ${error.message}`
    const hint = `Ask for the right to list ${pluralOf(query.kind)} in namespace ${query.namespace}.`
    throw clusterRefusal(message, hint)
  }
}
