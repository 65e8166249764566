import {pause} from '../../base/cancellation'
import type {TopReport} from '../../contract/result'
import type {Assessment} from '../../diagnose/assess'
import {topReport} from '../../diagnose/inside/top'
import {HANGS, readTopSample, TOP_SCRIPT, type TopSample} from '../../diagnose/inside/top-probe'
import type {Rank} from '../../diagnose/ranks'
import {uidOf} from '../../kube/api/metadata'
import {chooseRunningRanks, inspectOneJob} from '../find/choose-ranks'
import type {Targets} from '../find/find-jobs'
import type {Session} from '../session/session'
import {assessAgain} from '../session/tracking'
import {inEachRank, noAnswersOf, probe, throwIfRefused} from './probes'

/** CPU use is the difference of two readings. */
const GAP_MS = 1000
const REDRAW_MS = 3000
const LIMIT_MS = 10_000

/** Yields the job with its ranks' usage, and then again every few seconds for as long as it is asked and the job runs. */
export async function* top(session: Session, targets: Targets): AsyncGenerator<Assessment> {
  const cluster = await session.cluster()
  const earlier = new Map<string, TopSample>()
  // A stuck driver would collect a process at each round.
  const hung = new Set<string>()
  for (let isFirst = true; ; isFirst = false) {
    const assessment = await inspectOneJob(session, targets, 'top')
    if (!isFirst && assessment.verdict !== undefined) return
    const running = isFirst
      ? chooseRunningRanks(assessment, {})
      : assessment.situation.ranks.filter(({status, deleted}) => !deleted && status?.state?.running)
    const read = async (rank: Rank, ...args: string[]): Promise<TopSample> =>
      readTopSample(await probe(cluster, rank, {script: TOP_SCRIPT, args, limitMs: LIMIT_MS}))
    const rows = assessment.situation.ranks
      .filter((rank) => running.includes(rank))
      .map((rank) => ({rank, usage: [] as TopReport[]}))
    const {answered, unanswered} = await inEachRank(rows, async ({rank, usage}) => {
      const uid = uidOf(rank.pod)
      if (!earlier.has(uid)) {
        earlier.set(uid, await read(rank))
        await pause(GAP_MS, session.signal)
      }
      const sample = hung.has(uid) ? {...(await read(rank)), gpuError: HANGS} : await read(rank, 'gpus')
      if (sample.gpuError === HANGS) hung.add(uid)
      usage.push(topReport(rank, earlier.get(uid), sample))
      earlier.set(uid, sample)
    })
    session.signal.throwIfAborted()
    throwIfRefused(answered, unanswered)
    const reports = answered.flatMap((row) => row.usage)
    yield assessAgain(session, assessment, {usage: {reports, unanswered: noAnswersOf(unanswered)}})
    await pause(REDRAW_MS, session.signal)
  }
}
