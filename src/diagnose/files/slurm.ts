import type {FindingCode} from '../../contract/findings'
import type {FailureClass} from '../../contract/result'
import type {LogLine} from '../../kube/api/log-line'
import {RUN_AGAIN} from '../failure/endings'
import {isStep} from '../logs/activity'
import type {Blame} from '../logs/signatures/signature'

/** One way in which Slurm ends a job. */
interface SlurmEnding {
  pattern: RegExp
  code: FindingCode
  /** A clause that stands alone. */
  words: string
  advice: string
  failure: FailureClass
  /** Errors of these sorts cannot follow from it, and nor can the program's own exception. One of them is the cause. */
  yieldsTo: Blame[]
  /** Slurm tells of it only when the step is over, so the log goes on to there. */
  isToldLate?: true
  /** The job may start again, and write on in the same file. */
  mayRequeue?: true
}

export interface SlurmStop extends SlurmEnding {
  /** The index of its line. */
  place: number
}

const HANGS: Blame[] = ['own', 'vague', 'peer-silent', 'peer-absent']

/** The one that says the most comes first. */
// biome-ignore format: one row per ending
const ENDINGS: SlurmEnding[] = [
  {pattern: /Detected \d{1,6} oom[-_]kill event|[Ee]xceeded (job |step )?memory limit(?! at some point)|tasks? [\d,-]{1,200}: Out Of Memory/, code: 'oom-killed', words: 'Slurm killed a process for a lack of memory', advice: 'The limit is on host memory, not GPU memory. Use less, or ask for more with --mem.', failure: 'workload', yieldsTo: [], isToldLate: true},
  {pattern: /DUE TO NODE FAILURE|Node failure on /, code: 'node-lost', words: 'Slurm ended the job because a node failed', advice: RUN_AGAIN, failure: 'infrastructure', yieldsTo: [], mayRequeue: true},
  {pattern: /DUE TO TIME LIMIT/, code: 'deadline-exceeded', words: 'Slurm ended the job at its time limit', advice: 'Ask for more with --time, or resume from a checkpoint.', failure: 'workload', yieldsTo: HANGS},
  {pattern: /DUE TO PREEMPTION/, code: 'evicted', words: 'Slurm preempted the job', advice: 'Nothing points to a fault in the job. Resume from a checkpoint.', failure: 'infrastructure', yieldsTo: HANGS, mayRequeue: true},
  {pattern: /DUE TO JOB REQUEUE/, code: 'cancelled', words: 'Slurm put the job back in its queue', advice: 'Look at the log of its next start.', failure: 'unknown', yieldsTo: HANGS, mayRequeue: true},
  {pattern: /CANCELLED AT /, code: 'cancelled', words: 'Slurm cancelled the job', advice: 'The log does not say who asked for that. sacct may.', failure: 'unknown', yieldsTo: [...HANGS, 'peer-lost', 'wrapper']},
]

/** Newer versions begin with the time in place of the program's name. A bar may have left its line open. */
const SLURMS =
  /\b(slurmstepd|slurmd)(-[\w.-]{1,100}|\[[\w.-]{1,100}\])?: |(^|: )(srun|salloc): |\*\*\* (JOB|STEP) \d|\] error: .{0,100}StepId=|\] error: (Detected \d|Exceeded )/
/** The log's reader knows these, as it does any launcher's report. */
const TASK_REPORT = /srun: error: \S{1,200}: tasks? [\d,-]{1,200}: (?!Out Of Memory)/
/** A job has a while to stop, and its buffered output comes last. More steps than this are those of a later start. */
const [STEPS_TO_OUTLIVE, STEPS_AFTER_REQUEUE] = [200, 10]
const NAMES_SLURM = /slurm|srun|salloc|\*\*\* |\] error: /

/** Whether Slurm wrote the line, about something other than a task's exit. */
export function isSlurms({text}: LogLine): boolean {
  return NAMES_SLURM.test(text) && SLURMS.test(text) && !TASK_REPORT.test(text)
}

/** How Slurm ended the last start of the job that the log holds, if it says so. */
export function slurmStopIn(log: LogLine[]): SlurmStop | undefined {
  const stops = log.flatMap((line, place) => {
    const ending = isSlurms(line) && ENDINGS.find(({pattern}) => pattern.test(line.text))
    return ending ? {...ending, place} : []
  })
  if (stops.length === 0) return undefined
  const steps = log.flatMap(({text}, place) => (isStep(text) ? place : []))
  const standing = stops.filter(
    ({place, mayRequeue}) => place > (steps.at(mayRequeue ? -STEPS_AFTER_REQUEUE : -STEPS_TO_OUTLIVE) ?? -1),
  )
  const last = standing.filter(({place}) => place > (steps.at(-1) ?? -1))
  const among = last.length > 0 ? last : standing
  return ENDINGS.map(({pattern}) => among.find((each) => each.pattern === pattern)).find(Boolean)
}
