import {pause} from '../../base/cancellation'
import type {Assessment} from '../../diagnose/assess'
import {mayStraggle, SAMPLES_FOR_SLOW} from '../../diagnose/inside/odd-one-out'
import {PROCESS_SCRIPT, readProcessSample} from '../../diagnose/inside/process-probe'
import {processesIn} from '../../diagnose/inside/samples'
import type {RankSamples} from '../../diagnose/inside/stack-groups'
import {isPython, ranksAmong} from '../../diagnose/inside/training-processes'
import {isAdvancing} from '../../diagnose/progress/progress'
import {isUp} from '../../diagnose/ranks'
import {uidOf} from '../../kube/api/metadata'
import {inspect} from '../../observe/inspect'
import type {StackSamples} from '../../snapshot/samples'
import {chooseRunningRanks, findOneJob} from '../find/choose-ranks'
import type {Targets} from '../find/find-jobs'
import type {Session} from '../session/session'
import {assessAgain, judgingOf} from '../session/tracking'
import {type FailedRank, inEachRank, noAnswersOf, probe, throwIfRefused} from './probes'
import {PySpyCopies} from './py-spy'

const GAP_MS = 3000
const LATER_GAP_MS = 700
const MOST_CHILDREN = 2

interface Sampling extends Pick<StackSamples, 'isAdvancing' | 'isStill'> {
  limitMs?: number
  pySpy?: PySpyCopies
  /** Fail where no rank at all answers. */
  needsAnswer?: boolean
}

export interface StacksRequest {
  targets: Targets
  program?: Buffer
}

/** The whole of `stacks`. */
export async function stacks(session: Session, {targets, program}: StacksRequest): Promise<Assessment> {
  const job = await findOneJob(session, targets, 'stacks')
  const options = {...judgingOf(session), depth: 'full', progress: {logs: 'few'}} as const
  const [assessment] = (await inspect(await session.cluster(), [job], options)) as [Assessment]
  chooseRunningRanks(assessment, {})
  const {progress, now} = assessment.situation
  const pySpy = program && new PySpyCopies(program)
  return sampleStacks(session, assessment, {isAdvancing: isAdvancing(progress, now), pySpy, needsAnswer: true}).finally(
    () => pySpy?.remove(session),
  )
}

/** The assessment, led by what the processes of its running ranks show. */
export async function sampleStacks(session: Session, assessment: Assessment, sampling: Sampling): Promise<Assessment> {
  const {situation} = assessment
  const cluster = await session.cluster()
  const signal = sampling.limitMs === undefined ? undefined : AbortSignal.timeout(sampling.limitMs)
  const running = situation.ranks.filter((rank) => isUp(rank) && rank.status?.state?.running)
  let pods = running.map((rank): RankSamples & {spy?: string} => ({rank, samples: []}))
  const unanswered: FailedRank[] = []
  const round = async (): Promise<void> => {
    const result = await inEachRank(pods, async (pod) => {
      signal?.throwIfAborted()
      pod.spy ??= (await sampling.pySpy?.copyTo(cluster, pod.rank)) || 'py-spy'
      const args = [pod.spy, ...toDump(pod).map(String)]
      pod.samples.push(readProcessSample(await probe(cluster, pod.rank, {script: PROCESS_SCRIPT, args, signal})))
    })
    session.signal.throwIfAborted()
    unanswered.push(...result.unanswered)
    pods = result.answered
  }
  const samples = (): StackSamples => ({
    pods: Object.fromEntries(pods.map((pod) => [uidOf(pod.rank.pod), pod.samples])),
    unanswered: noAnswersOf(unanswered),
    isAdvancing: sampling.isAdvancing,
    isStill: sampling.isStill,
  })

  await round()
  // The first round only finds the processes to dump.
  if (pods.some((pod) => toDump(pod).length > 0)) await round()
  await pause(pods.length > 0 ? GAP_MS : 0, session.signal)
  await round()
  for (
    let taken = 2;
    taken < SAMPLES_FOR_SLOW && mayStraggle(processesIn(situation, samples()), sampling.isAdvancing);
    taken++
  ) {
    await pause(LATER_GAP_MS, session.signal)
    await round()
  }
  if (sampling.needsAnswer) throwIfRefused(pods, unanswered)
  return assessAgain(session, assessment, {stacks: samples()})
}

function toDump({samples}: RankSamples): number[] {
  const {processes = [], hasPySpy} = samples.at(-1) ?? {}
  const trainers = hasPySpy ? ranksAmong(processes) : []
  const wanted = trainers.flatMap(({process, children}) => [
    process,
    ...children.filter(isPython).slice(0, MOST_CHILDREN),
  ])
  return wanted.map(({pid}) => pid)
}
