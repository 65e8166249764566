// A rule offers a command without knowing who reads its hint, or when. These fit the offers to the reader.
import type {Finding} from '../contract/findings'
import {type Advice, type Command, isTrainctl, type TrainctlCommand} from '../contract/hints'
import {ownerOf} from '../kube/api/metadata'
import {isKind, POD} from '../kube/api/resources'
import {isFinal} from './phase'
import type {Situation} from './situation'

const WORK_ON_A_RUN = ['logs', 'describe', 'recreate']
const CHANGE_A_JOB = ['recreate', 'delete', 'suspend', 'resume']

/** The findings, with only the offers that their reader has a use for. */
export function withUsefulOffers<Found extends Finding>(situation: Situation, findings: Found[]): Found[] {
  const {reader = {}, stacks, gone} = situation.snapshot
  // A log tells of a last failure once, which may be before the verdict.
  const isOver = isFinal(situation.phase) || (situation.status.retriesLeft === 0 && findings.some(isLastFailure))
  // Such a job may be gone by the time that its hint is pasted.
  const goesAway = Boolean(reader.isWaiting && isOver && (reader.deletesJob || gone))
  const isStuck = findings.some(({outlook}) => outlook === 'permanent')
  const useless = [(isStuck || reader.isWaiting) && 'watch', stacks && 'stacks', goesAway && !reader.run && 'logs']
  return findings.map((finding) => {
    const useful = withoutOffers(
      withoutLostLogs(situation, finding),
      ({verb}) => useless.includes(verb) || isRefused(situation, verb),
    )
    return goesAway && reader.run ? withOffersForRun(reader.run, useful) : useful
  })
}

/** trainctl changes neither what is no job nor a pod that something controls, and waits for no end that never comes. */
function isRefused({kind, snapshot: {job}}: Situation, verb: string): boolean {
  if (verb === 'watch') return kind.noVerdict !== undefined
  return (
    CHANGE_A_JOB.includes(verb) &&
    (Boolean(kind.noVerdict && !kind.declaration) || (isKind(job, POD) && ownerOf(job) !== undefined))
  )
}

function isLastFailure({code, severity}: Finding): boolean {
  return severity === 'error' && ['container-failed', 'setup-failed', 'oom-killed'].includes(code)
}

/** Without an offer to read the logs of pods that are gone. */
function withoutLostLogs<Found extends Finding>({ranks, snapshot}: Situation, finding: Found): Found {
  return withoutOffers(finding, ({verb, job, more = []}) => {
    if (verb !== 'logs' || !job || snapshot.isRecalled) return false
    const wanted = more.includes('--rank') ? more[more.indexOf('--rank') + 1] : undefined
    return !ranks.some(({name, deleted}) => !deleted && name === (wanted ?? name))
  })
}

/** For a job that is gone or about to go, whose commands then work on its run. `context` is where the run ran. */
export function withOffersForRun<Found extends Finding>(run: string, finding: Found, context?: string): Found {
  const forRun = (command: Command): Command => {
    if (typeof command === 'string') return command
    const isOfRun = isTrainctl(command) && (command.job ?? command.run) && WORK_ON_A_RUN.includes(command.verb)
    return isOfRun ? {verb: command.verb, run, more: command.more} : {...command, context}
  }
  return withAdvice(finding, (advice) => [{...advice, commands: advice.commands.map(forRun)}])
}

function withoutOffers<Found extends Finding>(finding: Found, isUseless: (command: TrainctlCommand) => boolean): Found {
  return withAdvice(finding, (advice) => {
    const commands = advice.commands.filter((each) => !isTrainctl(each) || !isUseless(each))
    if (commands.length > 0 || advice.commands.length === 0) return [{...advice, commands}]
    return advice.words ? [{words: advice.words, commands}] : []
  })
}

function withAdvice<Found extends Finding>(finding: Found, change: (advice: Advice) => Advice[]): Found {
  if (!Array.isArray(finding.hint)) return finding
  const hint = finding.hint.flatMap(change)
  return {...finding, hint: hint.length > 0 ? hint : undefined}
}
