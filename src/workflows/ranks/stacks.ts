import {pause} from '../../cluster/cancellation'
import {hasStatus} from '../../cluster/errors'
import type {StackReport} from '../../contract/result'
import {type Assessment, withDiagnoses, withEachFinding} from '../../lifecycle/assess'
import {stacksNote, type Unanswered, unansweredNote} from '../../lifecycle/inside/gaps'
import {mayStraggle, oddOneOut, SAMPLES_FOR_SLOW} from '../../lifecycle/inside/odd-one-out'
import {PROCESS_SCRIPT, readProcessSample} from '../../lifecycle/inside/process-probe'
import {framesOf, type RankSamples, stackGroups, type Traced, tracedIn} from '../../lifecycle/inside/stack-groups'
import {isPython, trainersIn} from '../../lifecycle/inside/training-processes'
import {withoutOffersOf} from '../../lifecycle/offers'
import {isAdvancing} from '../../lifecycle/progress/progress'
import {isUp} from '../../lifecycle/ranks'
import {inspect} from '../../observe/inspect'
import type {Targets} from '../find/find-jobs'
import type {Session} from '../session/session'
import {chooseRunningRanks, findOneJob} from './choose-ranks'
import {inEachRank, probe} from './probes'
import {PySpyCopies} from './py-spy'

const GAP_MS = 3000
const LATER_GAP_MS = 700
const MOST_CHILDREN = 2

interface Sampling {
  /** The job's log shows that it still makes progress. */
  isAdvancing: boolean
  limitMs?: number
  pySpy?: PySpyCopies
  /** Fail where no rank at all answers. */
  needsAnswer?: boolean
}

/** The whole of `stacks`. */
export async function stacks(session: Session, targets: Targets, program: Buffer | undefined): Promise<Assessment> {
  const job = await findOneJob(session, targets, 'stacks')
  const options = {connectionFlags: session.connectionFlags, depth: 'full', progress: 'few'} as const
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
  const unanswered: (Unanswered & {error: Error})[] = []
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

  await round()
  // The first round only finds the processes to dump.
  if (pods.some((pod) => toDump(pod).length > 0)) await round()
  await pause(pods.length > 0 ? GAP_MS : 0, session.signal)
  await round()
  for (let taken = 2; taken < SAMPLES_FOR_SLOW && mayStraggle(tracedIn(pods), sampling.isAdvancing); taken++) {
    await pause(LATER_GAP_MS, session.signal)
    await round()
  }
  const refusal = unanswered.find(({error}) => hasStatus(error, 401, 403))
  if (sampling.needsAnswer && pods.length === 0 && refusal) throw refusal.error

  const traced = tracedIn(pods)
  const found = [
    oddOneOut(situation, traced, sampling.isAdvancing) ?? [],
    unansweredNote(unanswered),
    stacksNote(pods),
  ].flat()
  const sampled = withEachFinding(assessment, (each) => withoutOffersOf('stacks', each))
  const led = withDiagnoses(sampled, found, session.connectionFlags)
  return {
    ...led,
    report: {
      ...led.report,
      stacks: stackGroups(traced)
        .reverse()
        .map((group) => stackReport(group, sampling.isAdvancing)),
    },
  }
}

function toDump({samples}: RankSamples): number[] {
  const {processes = [], hasPySpy} = samples.at(-1) ?? {}
  const trainers = hasPySpy ? trainersIn(processes) : []
  const wanted = trainers.flatMap(({process, children}) => [
    process,
    ...children.filter(isPython).slice(0, MOST_CHILDREN),
  ])
  return wanted.map(({pid}) => pid)
}

function stackReport(group: [Traced, ...Traced[]], isAdvancing: boolean): StackReport {
  const [{last, children}] = group
  const child = children.find(({state}) => state === 'T') ?? children.find(({stack}) => stack)
  return {
    processes: group.map(({rank, last: {pid, globalRank = null}}) => ({
      pod: rank.pod.metadata.name,
      rank: rank.name,
      pid,
      globalRank,
    })),
    frames: framesOf(last),
    childFrames: child ? framesOf(child) : [],
    moved: isAdvancing || group.some(({moved}) => moved),
  }
}
