import type {Ora} from 'ora'
import {sumOf} from '../collections/sums'
import {findingType} from '../contract/findings'
import {kindName} from '../kinds/registry'
import {nameAccelerators} from '../kubernetes/accelerators'
import type {Amounts} from '../kubernetes/amounts'
import {totalOf} from '../kubernetes/amounts'
import {createdAt} from '../kubernetes/metadata'
import {acceleratorsHeldBy} from '../kubernetes/requests'
import type {Assessment} from '../lifecycle/assess'
import {isFinal, podsAreKnown} from '../lifecycle/phase'
import {formatDuration} from '../text/duration'
import {isSaidIn, listOf} from '../text/phrases'
import {clean} from './clean-text'
import {type Column, fitLine, PHASE_STYLES, table} from './layout'
import type {Output} from './output'
import {FRAME_MS, spinnerOn} from './spinner'
import type {Screen} from './terminal'
import {tally} from './wait-view'

export function jobsTable(
  screen: Screen,
  jobs: Assessment[],
  options: {wide: boolean; allNamespaces: boolean},
): string[] {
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
      cell: ({report, ready}) => (isFinal(report.phase) ? '-' : `${ready.up}/${ready.of}`),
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
      cell: ({situation}) => formatDuration(situation.now - createdAt(situation.snapshot.job)),
      alignRight: true,
      expendable: 2,
    },
    ...(options.wide ? wide : []),
    {title: 'REASON', narrowest: 44, cell: (job) => reasonOf(job, screen.isTerminal && screen.width < ROOMY)},
  ]
  return table(screen, columns, jobs, options.wide)
}

function heldBy(jobs: Assessment[]): Amounts {
  return acceleratorsHeldBy(jobs.flatMap(({situation}) => situation.snapshot.pods))
}

/** The last line of a list on a terminal, where any of its jobs uses accelerators and their pods can be seen. */
export function heldLine(screen: Screen, jobs: Assessment[]): string[] {
  const users = jobs.filter(({report}) => Object.keys(report.accelerators).length > 0)
  if (!screen.isTerminal || users.length === 0 || !users.every(({situation}) => podsAreKnown(situation.snapshot)))
    return []
  const ofEnded = nameAccelerators(heldBy(users.filter(({report}) => isFinal(report.phase))))
  const held = nameAccelerators(heldBy(users)) || 'no accelerators'
  return ['', fitLine(screen, `These jobs hold ${held} now${ofEnded && `, ${ofEnded} in jobs that have ended`}.`)]
}

/** On a narrower terminal the code would leave no room for the rank and its error. */
const ROOMY = 100

/** Empty for a job with nothing wrong and nothing to wait for. */
function reasonOf({diagnoses}: Assessment, isNarrow: boolean): string {
  const cause = diagnoses.find(({severity, outlook}) => severity !== 'info' || outlook)
  if (!cause) return ''
  const namesRank = findingType(cause.code).stage === 'Run' || cause.code === 'starting'
  return (isNarrow && namesRank) || isSaidIn(cause.headline, cause.code)
    ? cause.headline
    : `${cause.code}: ${cause.headline}`
}

/** `list --watch`: a table that is redrawn on a terminal, and elsewhere a row for each change. */
export class LiveList {
  private readonly told = new Map<string, {state: string; name: string}>()
  private latest: {jobs: Assessment[]; outage?: Error} | undefined
  private timer: NodeJS.Timeout | undefined

  private constructor(
    private readonly output: Output,
    private readonly options: {wide: boolean; allNamespaces: boolean},
    private readonly spinner: Ora | undefined,
  ) {}

  static async open(output: Output, options: {wide: boolean; allNamespaces: boolean}): Promise<LiveList> {
    const {out} = output.terminal
    const isDrawn = out.isTerminal && (output.format === 'text' || output.format === 'wide')

    return new LiveList(output, options, isDrawn ? await spinnerOn(out) : undefined)
  }

  show(jobs: Assessment[], outage?: Error): void {
    const previous = this.latest
    const {spinner} = this
    this.latest = {jobs, outage}
    if (!spinner) {
      if (outage && !previous?.outage) this.output.reporter.say(`connection lost, reconnecting: ${outage.message}`)
      this.printChanges(jobs, previous === undefined)
    } else if (!previous) {
      spinner.start(this.frame())
      this.timer = setInterval(() => (spinner.text = this.frame()), FRAME_MS)
    }
  }

  close(): void {
    clearInterval(this.timer)
    this.spinner?.stop()
    const {out} = this.output.terminal
    if (this.spinner && this.latest) out.print(jobsTable(out, this.latest.jobs, this.options))
  }

  private frame(): string {
    const {out} = this.output.terminal
    const {jobs = [], outage} = this.latest ?? {}
    const headline = outage
      ? `Reconnecting: ${outage.message}`
      : jobs.length > 0
        ? tally(jobs.map(({report}) => report.phase))
        : 'No jobs yet'
    return [
      fitLine(out, headline, 3),
      ...jobsTable(out, jobs.slice(-Math.max(1, out.height - (this.options.wide ? 6 : 4))), this.options),
    ].join('\n')
  }

  private printChanges(jobs: Assessment[], isFirst: boolean): void {
    const {output, told} = this
    const {out} = output.terminal
    const stateOf = ({report, ready}: Assessment): string =>
      `${report.phase} ${report.findings[0]?.code} ${ready.up === ready.of}`
    const changed = jobs.filter((each) => told.get(each.report.uid)?.state !== stateOf(each))
    const nameOf = ({report, situation}: Assessment): string => clean(`${situation.kind.id}/${report.name}`)
    const present = new Set(jobs.map(({report}) => report.uid))
    for (const [uid, {name}] of told)
      if (!present.has(uid) && told.delete(uid)) output.reporter.say(`${name} has left the list`)
    for (const each of changed) told.set(each.report.uid, {state: stateOf(each), name: nameOf(each)})
    if (output.format === 'jsonl') for (const {report} of changed) output.streamJob(report)
    else if (output.format === 'name') out.print(changed.map(nameOf))
    else if (changed.length > 0 || isFirst) {
      const [heading = '', ...rows] = jobsTable(out, jobs, this.options)
      const isChanged = new Set(changed)
      out.print([...(isFirst ? [heading] : []), ...rows.filter((_, place) => isChanged.has(jobs[place] as Assessment))])
    }
  }
}
