import {listOf} from '../../base/phrases'
import {notFoundError, usageError} from '../../contract/command-error'
import {type Hint, hintOf} from '../../contract/hints'
import type {Assessment} from '../../diagnose/assess'
import {checkChoice, isChosen, type RankChoice} from '../../diagnose/log-sources'
import type {Rank} from '../../diagnose/ranks'
import {isTerminating} from '../../kube/api/metadata'
import {containerStatus} from '../../kube/api/pods'
import {POD} from '../../kube/api/resources'
import type {LiveJob} from '../../observe/inspect'
import {sourceState} from '../../snapshot/snapshot'
import {mayNotSeePods} from '../session/command-errors'
import {referenceTo} from '../session/job-names'
import {phaseWithTime} from '../session/result-lines'
import type {Session} from '../session/session'
import {inspectJobs} from '../session/tracking'
import {findJobs, type Targets} from './find-jobs'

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

export async function inspectOneJob(
  session: Session,
  targets: Targets,
  verb: string,
  depth: 'family' | 'full' = 'family',
): Promise<Assessment> {
  const [assessment] = await inspectJobs(session, [await findOneJob(session, targets, verb)], depth)
  return assessment as Assessment
}

/** The chosen ranks that can be entered now, the leader first. */
export function runningRanks({situation}: Assessment, choice: ContainerChoice): Rank[] {
  if (sourceState(situation.snapshot, POD) === 'forbidden') throw mayNotSeePods(situation.snapshot.job)
  checkChoice(choice, situation)
  const runs = (rank: Rank): boolean =>
    !rank.deleted && containerStatus(rank.pod, choice.container ?? rank.container)?.state?.running !== undefined
  const precedence = ({role, leader, pod}: Rank): number => {
    if (isTerminating(pod)) return 3
    if (role === situation.kind.controls.execRole) return 0
    return leader ? 1 : 2
  }
  return situation.ranks
    .filter((rank) => runs(rank) && isChosen(rank, choice, situation))
    .sort((a, b) => precedence(a) - precedence(b))
}

/** Gives the running ranks that are chosen, and throws where there is none. */
export function chooseRunningRanks(assessment: Assessment, choice: ContainerChoice): [Rank, ...Rank[]] {
  const {report} = assessment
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
      : whatToDoInstead(assessment)
  throw notFoundError(`${what} (${phaseWithTime(assessment)}: ${report.summary}).`, hint)
}

function whatToDoInstead({verdict, situation: {snapshot, command}}: Assessment): Hint {
  if (verdict === undefined) return hintOf('To wait for it:', command('watch', '--until', 'running'))
  if (snapshot.pods.length > 0) return hintOf('To read its logs:', command('logs'))
  return hintOf('Its pods are gone. To see how it ended:', command('describe'))
}
