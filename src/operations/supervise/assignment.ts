import {uniqueBy} from '../../base/groups'
import {mapInParallel} from '../../base/parallel'
import {isMadeFrom, type JobDraft} from '../../draft/draft'
import {createdAt} from '../../kube/api/metadata'
import {queryFor} from '../../kube/api/query'
import {Changes} from '../../observe/changes'
import type {LiveJob} from '../../observe/inspect'
import type {Observer} from '../../observe/observer'
import type {Supervision} from '../../supervision/record'
import {readRecord} from '../find/records'
import {jobKey} from '../session/job-names'
import type {Session} from '../session/session'
import type {OwnJob} from './own-job'
import {unseenAttempt} from './unseen-attempt'

/** The command gives up on a create whose reply was lost after five minutes. */
const LAUNCH_MS = 360_000

/** A job that the watch has not shown this long after its record may have come and gone in a gap of the watch. */
const SIGHT_MS = 5000

/** An event tells its time in whole seconds. */
const ROUNDING_MS = 1000

/** The pause between two looks for records grows from the first to the second while none comes. */
const [SHORTEST_PAUSE_MS, LONGEST_PAUSE_MS] = [100, 2000]

export interface Assignment {
  first: JobDraft
  supervision: Supervision
  /** The first attempt, where the command has made it. It may have gone since. */
  sighted?: LiveJob
}

type Look = Pick<Assignment, 'first'> & Partial<Assignment>

/** Gives each job as the command hands it over. It leaves out those that will not come, or have been taken back. */
export async function* assignments(
  session: Session,
  observer: Observer,
  self: OwnJob,
  drafts: JobDraft[],
  stop: AbortSignal,
): AsyncGenerator<Assignment> {
  const {cluster} = observer
  const changes = new Changes(stop)
  const pending = new Map(drafts.map((each) => [jobKey(each.object), each]))
  const sighted = new Map<JobDraft, LiveJob>()
  const seen = new Set<JobDraft>()
  const unsubscribe = observer.subscribe((object) => {
    const draft = object && pending.get(jobKey(object))
    if (!draft || !isMadeFrom(object, draft)) return
    sighted.set(draft, {kind: draft.kind, job: object})
    changes.notify(true)
  })
  const lookFor = async (first: JobDraft): Promise<Look> => {
    const supervision = await readRecord(session, first.object)
    if (supervision?.record.supervisor !== self.object.metadata.name) return {first}
    const isLate = supervision.record.stage === 'launching' && cluster.now() - createdAt(supervision.holder) >= SIGHT_MS
    if (isLate && !sighted.has(first)) {
      const unseen = await unseenAttempt(cluster, first, supervision, self.isRestarted ? ROUNDING_MS : 0)
      if (unseen && !sighted.has(first)) sighted.set(first, unseen)
    }
    return {first, supervision}
  }
  try {
    // A job with no time to live can be made, end and go between two reads, so its name is watched from before.
    const names = drafts.map(({kind, object: {metadata}}) =>
      observer.gather(queryFor(kind, {namespace: metadata.namespace, name: metadata.name})),
    )
    await observer.answers(uniqueBy(names, ({query}) => JSON.stringify(query)))
    if (!self.hasServed) await self.sayReady()
    let [newsAt, giveUpAt] = [Date.now(), Number.POSITIVE_INFINITY]
    while (pending.size > 0 && Date.now() < giveUpAt) {
      const looks = await mapInParallel([...pending.values()], lookFor)
      // A job that exists comes first, since it counts against --max-parallel.
      const isWaiting = ({supervision}: Look): number => Number(supervision?.record.stage === 'waiting')
      for (const {first, supervision} of looks.sort((a, b) => isWaiting(a) - isWaiting(b))) {
        if (supervision && !seen.has(first)) [newsAt, giveUpAt] = [Date.now(), Date.now() + LAUNCH_MS]
        const isDue = supervision && (supervision.record.stage !== 'launching' || sighted.has(first))
        if (isDue || (!supervision && seen.has(first))) pending.delete(jobKey(first.object))
        if (supervision) seen.add(first)
        if (isDue) yield {first, supervision, sighted: sighted.get(first)}
      }
      if (self.hasServed && seen.size === 0) return
      const pauseMs = Math.min(LONGEST_PAUSE_MS, SHORTEST_PAUSE_MS + (Date.now() - newsAt) / 10)
      if (pending.size > 0) await changes.next(pauseMs)
    }
  } finally {
    unsubscribe()
  }
}
