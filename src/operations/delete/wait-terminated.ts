import {formatDuration} from '../../base/duration'
import {highest} from '../../base/sums'
import {CommandError, clusterError} from '../../contract/command-error'
import {EXIT} from '../../contract/exit-codes'
import {finding} from '../../contract/findings'
import {uidOf} from '../../kube/api/metadata'
import {gracePeriodMs} from '../../kube/api/pods'
import {POD, pluralOf} from '../../kube/api/resources'
import {hasStatus} from '../../kube/client/errors'
import {Changes} from '../../observe/changes'
import type {Observer} from '../../observe/observer'
import type {Source} from '../../observe/source'
import {descendantsOf} from '../../snapshot/family'
import type {Step} from '../session/events'
import {referenceTo} from '../session/job-names'
import {isTimeUp, lastLook} from '../session/last-look'
import type {Session} from '../session/session'
import {DeletionWitness} from './deletion-witness'
import {forceDelete} from './force-delete'
import {isFree, type Leftovers, leftoverQueries, leftoversOf, type NameToFree} from './leftovers'
import {stuckWarning} from './stuck-warning'
import {obstruction, stillThere} from './termination-errors'
import {TerminationProgress} from './termination-progress'

export interface TerminationOptions {
  /** Off: wait only for the job object. */
  waitTerminated: boolean
  /** By default, the pods' grace period and two minutes. A retry has no limit by default. */
  terminateTimeoutMs?: number
  forceDeletePods: boolean
  /** The job is being made again by a wait, with perhaps nobody there to run a command anew. */
  isRetry?: boolean
}

export const BEYOND_GRACE_MS = 120_000

/** Changes wake the wait at once. Only what the clock decides is looked at less often as the wait grows long. */
const IDLE = {leastMs: 1000, mostMs: 60_000, shareOfWait: 0.1}

export function warnOfRisks(session: Session, {waitTerminated, forceDeletePods}: TerminationOptions): void {
  const warn = (message: string): void => session.tell(finding('risky-action', message))
  if (!waitTerminated)
    warn('With --no-wait-terminated, old pods may still run afterwards, holding their names, GPUs and volumes.')
  if (forceDeletePods)
    warn(
      'With --force-delete-pods, a pod that outstays its grace period is struck off although its process may still run, use GPUs and write checkpoints.',
    )
}

/** Reads all that bears on the names, following owner chains until they bring nothing new. */
export async function survey(session: Session, observer: Observer, namesToFree: NameToFree[]): Promise<Leftovers[]> {
  let sources = sourcesFor(observer, namesToFree)
  while (sources.some(({answered}) => !answered)) {
    await observer.answers(sources)
    sources = sourcesFor(observer, namesToFree)
  }
  checkAccess(session, sources, namesToFree)
  return namesToFree.map((nameToFree) => leftoversOf(nameToFree, observer.index))
}

export function refuseObstructed(namesToFree: NameToFree[], leftovers: Leftovers[]): void {
  for (const [place, nameToFree] of namesToFree.entries()) {
    const error = leftovers[place] && obstruction(nameToFree, leftovers[place])
    if (error) throw error
  }
}

/** Waits until nothing is left of the names' earlier jobs. */
export async function waitUntilTerminated(
  session: Session,
  observer: Observer,
  namesToFree: NameToFree[],
  options: TerminationOptions,
  step: Step,
): Promise<void> {
  const startedAt = performance.now()
  const changes = new Changes(session.signal)
  const witnesses = options.isRetry ? namesToFree.map((each) => new DeletionWitness(observer, each)) : []
  const unsubscribe = observer.subscribe(() => {
    for (const witness of witnesses) witness.look()
    changes.notify()
  })
  const progress = new TerminationProgress(step, namesToFree)
  const forced = new Set<string>()
  let longestGraceMs = 0
  let hasRenewed = false
  let hasWarned = false
  if (options.isRetry) observer.assumeReachable()
  try {
    for (;;) {
      const leftovers = await survey(session, observer, namesToFree)
      refuseObstructed(namesToFree, leftovers)
      const pods = leftovers.flatMap((each) => each.pods)
      const outage = outageOf(observer, namesToFree)
      if (leftovers.every(isFree) && !outage) return progress.finish()
      if (!outage) for (const witness of witnesses) await witness.refuseIfDeleted()
      longestGraceMs = highest(pods.map(gracePeriodMs), longestGraceMs)
      const usualMs = longestGraceMs + BEYOND_GRACE_MS
      const limitMs = options.terminateTimeoutMs ?? (options.isRetry ? Number.POSITIVE_INFINITY : usualMs)
      const waitedMs = performance.now() - startedAt
      progress.update(leftovers, limitMs, outage, observer.cluster.now())
      if (options.isRetry && !outage && !hasWarned)
        hasWarned = warnIfStuck(session, namesToFree, leftovers, observer.cluster.now(), waitedMs >= usualMs)
      if (waitedMs >= limitMs) {
        const limit = `${formatDuration(limitMs)} (--terminate-timeout)`
        if (hasRenewed && outage) throw unconfirmed(limit, EXIT.cluster, outage)
        if (hasRenewed) throw stillHeld(namesToFree, leftovers, limit, observer.cluster.now())
        // The pods may have gone behind a connection that is silent.
        for (const source of sourcesFor(observer, namesToFree)) source.renew()
        hasRenewed = true
      }
      if (options.forceDeletePods && !outage)
        await forceDelete(
          session,
          leftovers.flatMap(({provenPods}) => provenPods),
          forced,
        )
      const idleMs = Math.min(IDLE.mostMs, Math.max(IDLE.leastMs, options.isRetry ? waitedMs * IDLE.shareOfWait : 0))
      await changes.next(Math.min(idleMs, startedAt + limitMs - performance.now()))
    }
  } catch (error) {
    if (error !== session.signal.reason || !isTimeUp(session)) throw error
    const latest = await lastLook(session, namesToFree.length, (anew) =>
      surveyAnew(session, observer, anew, namesToFree),
    )
    if (!latest) throw unconfirmed('the limit of --timeout', EXIT.timeout, outageOf(observer, namesToFree))
    if (!latest.every(isFree)) throw stillHeld(namesToFree, latest, 'the limit of --timeout', observer.cluster.now())
    // A name that was to be filled again is free too late.
    if (!namesToFree.every(({staysEmpty}) => staysEmpty)) throw error
    progress.finish()
  } finally {
    unsubscribe()
  }
}

/** Returns whether there was anything to tell. */
function warnIfStuck(
  session: Session,
  namesToFree: NameToFree[],
  leftovers: Leftovers[],
  now: number,
  isLate: boolean,
): boolean {
  const warnings = namesToFree.flatMap(
    ({manifest}, place) => (leftovers[place] && stuckWarning(manifest, leftovers[place], now, isLate)) ?? [],
  )
  for (const warning of warnings) session.tell(warning)
  return warnings.length > 0
}

/** A survey by a new observer. `undefined` unless the job, its parts and its pods could all be read. */
async function surveyAnew(
  session: Session,
  old: Observer,
  anew: Observer,
  namesToFree: NameToFree[],
): Promise<Leftovers[] | undefined> {
  await survey(session, anew, namesToFree)
  // A part that has gone may be all that ties a pod to the old job.
  for (const object of namesToFree.flatMap(({oldUid}) => (oldUid ? descendantsOf(oldUid, old.index) : []))) {
    if (anew.index.get(uidOf(object))) continue
    anew.index.put(object)
    anew.index.markDeleted(uidOf(object))
  }
  const leftovers = await survey(session, anew, namesToFree)
  return outageOf(anew, namesToFree) ? undefined : leftovers
}

function stillHeld(namesToFree: NameToFree[], leftovers: Leftovers[], limit: string, now: number): CommandError {
  const findings = namesToFree.flatMap(({manifest}, place) =>
    leftovers[place] && !isFree(leftovers[place]) ? stillThere(manifest, leftovers[place], limit, now).findings : [],
  )
  return new CommandError(EXIT.timeout, findings)
}

function unconfirmed(limit: string, exitCode: number, outage: Error | undefined): CommandError {
  const message = `The cluster has not confirmed that the old pods are gone after ${limit}${outage ? `: ${outage.message}` : ''}.`
  return new CommandError(exitCode, [finding(exitCode === EXIT.timeout ? 'timeout' : 'cluster-error', message)])
}

function sourcesFor(observer: Observer, namesToFree: NameToFree[]): Source[] {
  return [
    ...new Set(
      namesToFree
        .flatMap((nameToFree) => leftoverQueries(nameToFree, observer.index))
        .map((query) => observer.gather(query)),
    ),
  ]
}

/** Pods are the point of the wait. Other dependents are waited for as far as they can be seen. */
function essentialKinds(namesToFree: NameToFree[]): Set<string> {
  return new Set([
    POD.kind,
    ...namesToFree.flatMap(({kind}) => [kind.kind, ...kind.partKinds.map((part) => part.kind)]),
  ])
}

/** Why it is not known whether the names are free. */
export function outageOf(observer: Observer, namesToFree: NameToFree[]): Error | undefined {
  if (!observer.outage) return undefined
  const essential = essentialKinds(namesToFree)
  return sourcesFor(observer, namesToFree).find(({query, state}) => state === 'stale' && essential.has(query.kind))
    ?.error
}

function checkAccess(session: Session, sources: Source[], namesToFree: NameToFree[]): void {
  const essential = essentialKinds(namesToFree)
  const mustSee = namesToFree.find(({oldUid, scope}) => oldUid && scope === 'name')
  for (const {query, state, error} of sources) {
    if (!error || state === 'stale' || !essential.has(query.kind)) continue
    if (!hasStatus(error, 403)) throw error
    if (!mustSee) {
      session.tell(
        finding(
          'access-limited',
          `You may not list ${pluralOf(query.kind)}, so trainctl cannot wait for those of an earlier job.`,
        ),
      )
      continue
    }
    const message = `trainctl cannot tell when the pods of ${referenceTo(mustSee.manifest)} are gone, and will not guess: ${error.message}`
    const hint = `Ask for the right to list ${pluralOf(query.kind)} in namespace ${query.namespace}.`
    throw clusterError(message, hint)
  }
}
