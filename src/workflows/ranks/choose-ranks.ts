import {notFoundError, usageError} from '../../contract/command-error'
import {hintOf} from '../../contract/hints'
import {controlsOf} from '../../kinds/registry'
import {isTerminating} from '../../kubernetes/metadata'
import {containerStatus} from '../../kubernetes/pods'
import {POD} from '../../kubernetes/resources'
import type {Assessment} from '../../lifecycle/assess'
import {checkChoice, isChosen, type RankChoice} from '../../lifecycle/log-sources'
import type {Rank} from '../../lifecycle/ranks'
import {sourceState} from '../../lifecycle/snapshot'
import type {LiveJob} from '../../observe/inspect'
import {listOf} from '../../text/phrases'
import {findJobs, type Targets} from '../find/find-jobs'
import {mayNotSeePods} from '../session/command-errors'
import {referenceTo} from '../session/job-names'
import {phaseWithTime} from '../session/result-lines'
import type {Session} from '../session/session'

export interface ContainerChoice extends RankChoice {
  container?: string
}

export async function findOneJob(session: Session, targets: Targets, verb: string): Promise<LiveJob> {
  const jobs = await findJobs(session, targets)
  if (jobs.length === 1 && jobs[0]) return jobs[0]
  throw usageError(
    `${verb} works on one job, not on ${listOf(jobs.map(({job}) => referenceTo(job)))}.`,
    hintOf('To see examples:', `trainctl ${verb} --help`),
  )
}

/** The chosen ranks that can be entered now, the leader first. */
export function runningRanks({situation}: Assessment, choice: ContainerChoice): Rank[] {
  if (sourceState(situation.snapshot, POD) === 'forbidden') throw mayNotSeePods(situation.snapshot.job)
  checkChoice(choice, situation)
  const runs = (rank: Rank): boolean =>
    !rank.deleted && containerStatus(rank.pod, choice.container ?? rank.container)?.state?.running !== undefined
  const precedence = ({role, leader, pod}: Rank): number =>
    isTerminating(pod) ? 3 : role === controlsOf(situation.kind).execRole ? 0 : leader ? 1 : 2
  return situation.ranks
    .filter((rank) => runs(rank) && isChosen(rank, choice, situation))
    .sort((a, b) => precedence(a) - precedence(b))
}

/** The same, for a command that needs at least one. */
export function chooseRunningRanks(assessment: Assessment, choice: ContainerChoice): [Rank, ...Rank[]] {
  const {situation, report} = assessment
  const [first, ...rest] = runningRanks(assessment, choice)
  if (first) return [first, ...rest]
  const running = runningRanks(assessment, {container: choice.container})
  const what = choice.ranks
    ? `Rank ${listOf(choice.ranks)} of ${report.name} is not running`
    : `No rank of ${report.name} is running`
  const hint =
    running.length > 0
      ? `These are: ${listOf(
          running.map(({name}) => name),
          10,
        )}.`
      : assessment.verdict === undefined
        ? hintOf('To wait for it:', situation.command('watch', '--until', 'running'))
        : situation.snapshot.pods.length > 0
          ? hintOf('To read its logs:', situation.command('logs'))
          : hintOf('Its pods are gone. To see how it ended:', situation.command('describe'))
  throw notFoundError(`${what} (${phaseWithTime(assessment)}: ${report.summary}).`, hint)
}
