import {pause} from '../../cluster/cancellation'
import {hasStatus} from '../../cluster/errors'
import type {UsageReport} from '../../contract/result'
import {uidOf} from '../../kubernetes/metadata'
import {type Assessment, withDiagnoses} from '../../lifecycle/assess'
import {unansweredNote} from '../../lifecycle/inside/gaps'
import {outliersIn, usageReport} from '../../lifecycle/inside/usage'
import {HANGS, readUsageSample, USAGE_SCRIPT, type UsageSample} from '../../lifecycle/inside/usage-probe'
import type {Rank} from '../../lifecycle/ranks'
import type {Targets} from '../find/find-jobs'
import type {Session} from '../session/session'
import {inspectJobs} from '../session/tracking'
import {chooseRunningRanks, findOneJob} from './choose-ranks'
import {inEachRank, probe} from './probes'

/** CPU use is the difference of two readings. */
const GAP_MS = 1000
const REDRAW_MS = 3000
const LIMIT_MS = 10_000

/** Yields the job with its ranks' usage, and then again every few seconds for as long as it is asked and the job runs. */
export async function* top(session: Session, targets: Targets): AsyncGenerator<Assessment> {
  const cluster = await session.cluster()
  const earlier = new Map<string, UsageSample>()
  // A stuck driver would collect a process at each round.
  const hung = new Set<string>()
  for (let isFirst = true; ; isFirst = false) {
    const [assessment] = (await inspectJobs(session, [await findOneJob(session, targets, 'top')], 'family')) as [
      Assessment,
    ]
    if (!isFirst && assessment.verdict !== undefined) return
    const running = isFirst
      ? chooseRunningRanks(assessment, {})
      : assessment.situation.ranks.filter(({status, deleted}) => !deleted && status?.state?.running)
    const read = async (rank: Rank, ...args: string[]): Promise<UsageSample> =>
      readUsageSample(await probe(cluster, rank, {script: USAGE_SCRIPT, args, limitMs: LIMIT_MS}))
    const rows = assessment.situation.ranks
      .filter((rank) => running.includes(rank))
      .map((rank) => ({rank, usage: [] as UsageReport[]}))
    const {answered, unanswered} = await inEachRank(rows, async ({rank, usage}) => {
      const uid = uidOf(rank.pod)
      if (!earlier.has(uid)) {
        earlier.set(uid, await read(rank))
        await pause(GAP_MS, session.signal)
      }
      const sample = hung.has(uid) ? {...(await read(rank)), gpuError: HANGS} : await read(rank, 'gpus')
      if (sample.gpuError === HANGS) hung.add(uid)
      usage.push(usageReport(rank, earlier.get(uid), sample))
      earlier.set(uid, sample)
    })
    session.signal.throwIfAborted()
    const refusal = unanswered.find(({error}) => hasStatus(error, 401, 403))
    if (answered.length === 0 && refusal) throw refusal.error
    const usage = answered.flatMap((row) => row.usage)
    const led = withDiagnoses(
      assessment,
      [...outliersIn(assessment.situation, usage), ...unansweredNote(unanswered)],
      session.connectionFlags,
    )
    yield {...led, report: {...led.report, usage}}
    await pause(REDRAW_MS, session.signal)
  }
}
