import {formatDuration} from '../../base/duration'
import {isSaidIn, listOf, shorten} from '../../base/phrases'
import {sumOf} from '../../base/sums'
import {findingType} from '../../contract/findings'
import {accountIn} from '../../contract/submitter'
import {firstMadeAt, isBetweenAttempts} from '../../diagnose/across-attempts'
import type {Assessment} from '../../diagnose/assess'
import {isFinal, podsAreKnown} from '../../diagnose/phase'
import {troubleOf} from '../../diagnose/summary'
import {kindName} from '../../kinds/kind-names'
import {nameAccelerators} from '../../kube/api/accelerators'
import {type Amounts, totalOf} from '../../kube/api/amounts'
import {acceleratorsHeldBy} from '../../kube/api/requests'
import {type Column, fitLine, PHASE_STYLES, table} from '../terminal/layout'
import type {Screen} from '../terminal/terminal'
import {briefProgress} from './brief-progress'

export interface ListLayout {
  wide: boolean
  allNamespaces: boolean
  /** Rows that are printed one after another must keep the columns of their heading. */
  showsUsers?: boolean
}

/** One name in every row tells nothing, so only `-o wide` shows it. */
export function areUsersWorthShowing(jobs: Assessment[], {wide}: ListLayout): boolean {
  return new Set(jobs.flatMap(({report}) => report.user ?? [])).size > (wide ? 0 : 1)
}

export function jobsTable(screen: Screen, jobs: Assessment[], options: ListLayout): string[] {
  const users: Column<Assessment> = {
    title: 'USER',
    cell: ({report: {user = '-'}}) => shorten(accountIn(user) ?? user, options.wide ? 60 : 24),
    expendable: 2,
  }
  const nodesOf = ({report}: Assessment): string =>
    listOf([...new Set(report.pods.flatMap(({node}) => node ?? []))], 3) || '-'
  const wide: Column<Assessment>[] = [
    {
      title: 'RESTARTS',
      cell: ({report}) => sumOf(report.pods, ({restarts}) => restarts),
      alignRight: true,
      expendable: 5,
    },
    {title: 'NODES', cell: nodesOf, expendable: 6},
  ]
  const isNarrow = screen.isTerminal && screen.width < ROOMY
  // In a narrow window, what is wrong with one job matters more than the loss of another.
  const isTerse = isNarrow && jobs.some((job) => reasonOf(job, true))
  const progress: Column<Assessment> = {
    title: 'PROGRESS',
    cell: (job) =>
      briefProgress(job)
        .slice(0, isTerse ? 1 : undefined)
        .join(', ') || (job.diagnoses.some(({code}) => code === 'setting-up') ? 'in set-up' : '-'),
  }
  const columns: Column<Assessment>[] = [
    ...(options.allNamespaces ? [{title: 'NAMESPACE', cell: ({report}: Assessment) => report.namespace}] : []),
    {title: 'NAME', cell: ({report}) => report.name},
    {
      title: 'KIND',
      cell: ({situation: {kind}}) => kindName(kind),
      expendable: 1,
    },
    {title: 'PHASE', cell: ({report}) => report.phase, style: ({report}) => PHASE_STYLES[report.phase]},
    {
      title: 'READY',
      cell: (job) => (isFinal(job.report.phase) || awaitsAttempt(job) ? '-' : `${job.ready.up}/${job.ready.of}`),
      alignRight: true,
    },
    {
      title: 'GPUS',
      cell: (job) =>
        screen.isTerminal && isFinal(job.report.phase)
          ? totalOf(heldBy([job])) || '-'
          : totalOf(job.report.accelerators),
      alignRight: true,
      expendable: 3,
    },
    {title: 'QUEUE', cell: ({report}) => report.queue ?? '-', expendable: 4},
    {
      title: 'AGE',
      cell: (job) => formatDuration(job.situation.now - firstMadeAt(job)),
      alignRight: true,
      expendable: 2,
    },
    ...((options.showsUsers ?? areUsersWorthShowing(jobs, options)) ? [users] : []),
    ...(options.wide ? wide : []),
    ...(!screen.isTerminal || jobs.some(({report}) => report.phase === 'Running') ? [progress] : []),
    {title: 'REASON', narrowest: 44, cell: (job) => reasonOf(job, isNarrow)},
  ]
  return table(screen, columns, jobs, options.wide)
}

export function awaitsAttempt(job: Assessment): boolean {
  return job.report.phase === 'Waiting' || isBetweenAttempts(job)
}

function heldBy(jobs: Assessment[]): Amounts {
  return acceleratorsHeldBy(jobs.flatMap(({situation}) => situation.snapshot.pods))
}

/** The last line of a list on a terminal, where any of its jobs uses accelerators and their pods can be seen. */
export function heldLine(screen: Screen, jobs: Assessment[]): string[] {
  const isThere = ({report, situation}: Assessment): boolean =>
    !situation.snapshot.gone && (!situation.snapshot.supervision || report.attempts !== undefined)
  const users = jobs.filter((job) => isThere(job) && Object.keys(job.report.accelerators).length > 0)
  if (!screen.isTerminal || users.length === 0 || !users.every(({situation}) => podsAreKnown(situation.snapshot)))
    return []
  const ofEnded = nameAccelerators(heldBy(users.filter(({report}) => isFinal(report.phase))))
  const held = nameAccelerators(heldBy(users)) || 'no accelerators'
  return ['', fitLine(screen, `These jobs hold ${held} now${ofEnded && `, ${ofEnded} in jobs that have ended`}.`)]
}

/** On a narrower terminal the code would leave no room for the rank and its error. */
const ROOMY = 100

/** The reason is empty for a job with nothing wrong and nothing to wait for. */
function reasonOf(job: Assessment, isNarrow: boolean): string {
  const {diagnoses, report} = job
  const alone = diagnoses.find(({code}) => code === 'unsupervised')
  if (!alone) return awaitsAttempt(job) ? report.summary : causeAmong(diagnoses, isNarrow)
  // It comes first, since the end of a row may be cut.
  const others = diagnoses.filter((each) => each !== alone)
  return troubleOf(others) ? `unsupervised; ${causeAmong(others, isNarrow)}` : `unsupervised: ${alone.headline}`
}

function causeAmong(diagnoses: Assessment['diagnoses'], isNarrow: boolean): string {
  const cause = troubleOf(diagnoses) ?? diagnoses.find(({outlook}) => outlook)
  if (!cause) return ''
  // A newer supervisor may have recorded a code that this release lacks.
  const namesRank = findingType(cause.code)?.stage === 'Run' || cause.code === 'starting'
  return (isNarrow && namesRank) || isSaidIn(cause.headline, cause.code)
    ? cause.headline
    : `${cause.code}: ${cause.headline}`
}
