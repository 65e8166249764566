import {type Group, groupsOf} from '../../../../collections/groups'
import {type Hint, hintOf} from '../../../../contract/hints'
import type {KubeEvent, Node} from '../../../../kubernetes/objects'
import {formatDuration} from '../../../../text/duration'
import {count, sentence} from '../../../../text/phrases'
import {formatClock, latest} from '../../../../text/time'
import type {Process} from '../../../logs/untangle'
import {processIn, processName} from '../../../processes'
import type {Rank} from '../../../ranks'
import {ranksAtOnce} from '../../../ranks'
import {type Diagnosis, diagnosis, type Situation} from '../../../situation'
import {explaining, placeOf, rankNames} from '../wording'
import {strayDeletions} from './deletions'
import {rankEndingOf} from './endings'
import {faultyNodeAmong, withNodeFault} from './faulty-nodes'
import {inquestOf, isStartError, type Suspect, suspectOf} from './first-failure'
import {incidentsOf} from './incidents'
import {peerless} from './peerless'
import type {Incident} from './pod-failure'
import {lostPredecessors} from './replaced-ranks'
import {retriesOf, weightOf} from './retries'
import {vanishedCrashLoop} from './vanished-crash-loop'

const MOST_OTHER_CAUSES = 3
/** SIGABRT, SIGBUS and SIGSEGV, which failing hardware raises too. */
const CRASHES = new Set<number | undefined>([134, 135, 139])
const FAILURE_EVENTS =
  /^(BackOff|Failed|Unhealthy|Evict(ed)?|Preempt\w+|NodeNotReady|TaintManagerEviction|ExceededGracePeriod|FailedPostStartHook|OutOf.*|Node(Affinity|Ports)|\w+(Admission|Affinity)Error|DeadlineExceeded|OOMKilling)$/

/** Every way that a pod dies: the cause first, then what followed from it, then what a retry has made good. */
export function failures(situation: Situation, nodes: Map<string, Node>): Diagnosis[] {
  const {open, past} = incidentsOf(situation, nodes)
  const inquest = inquestOf(situation, [
    ...open,
    ...strayDeletions(situation, open),
    ...lostPredecessors(situation, open, nodes),
  ])
  if (!inquest) return [...vanishedCrashLoop(situation), ...history(situation, past)]
  const {first, others, followers} = inquest
  const cause = first[0].suspectedAs === 'victim' ? peerless(situation, inquest) : causeOf(situation, first, followers)
  return [
    {...cause, explains: explainingFailures([...open, ...past])},
    ...followersOf(first[0], followers, cause),
    ...others.slice(0, MOST_OTHER_CAUSES).map((group) => {
      const other = causeOf(situation, group, [])
      // Order of failure decides which leads, so a later one may not outrank the first.
      return cause.severity === 'warning' ? {...other, severity: cause.severity} : other
    }),
  ]
}

function explainingFailures(incidents: Incident[]): (event: KubeEvent) => boolean {
  const isAboutPods = explaining(incidents, FAILURE_EVENTS)
  return (event) => isAboutPods(event) || event.reason === 'ExitedWithCode'
}

function causeOf(situation: Situation, group: Group<Suspect>, followers: Suspect[]): Diagnosis {
  const [lead] = group
  const {rank, container, log, disruption} = lead
  const ending = rankEndingOf(lead)
  const {isLoop, ...weight} = weightOf(situation, lead)
  const times = lead.failures > 1 ? `; ${lead.failures} ${isLoop ? 'crashes in a loop' : 'failures in all'}` : ''
  const what = `${subjectOf(group)} ${times ? ending.verb.replace(/(?<!\.)\.$/, '') : ending.verb}${times}`
  const isFinalWord = situation.status.doomed && weight.outlook === 'permanent'
  const after =
    followers.length > 0 ? `; ${othersOf(situation, group, followers)} failed after ${group[1] ? 'them' : 'it'}` : ''
  const isBlind = lead.suspectedAs === 'unclear' && !log
  const doubt = group[1]
    ? disruption
      ? ''
      : isBlind
        ? 'The evidence does not single out one of them.'
        : 'They failed alike, so no one rank stands out.'
    : isBlind && followers.some(({suspectedAs}) => suspectedAs === 'unclear')
      ? 'With no log to read, only exit codes and times point to this rank, and they can mislead.'
      : ''
  const {signature} = log?.error ?? {}
  const found = diagnosis(isLoop && ending.code === 'container-failed' ? 'crash-loop' : ending.code, {
    headline: `${what}${after}${isFinalWord ? ', so the job cannot succeed' : ''}`,
    message: [
      sentence(what.replace(/^((init )?container|rank) /, (words) => words[0]?.toUpperCase() + words.slice(1))),
      `${factsOf(lead)}.`,
      ending.more,
      doubt,
      retriesOf(situation, lead),
    ]
      .filter(Boolean)
      .join(' '),
    hint: adviceOf(situation, lead, ending.advice),
    excerpt: log?.excerpt.length ? log.excerpt : undefined,
    ...placeOf(rank, disruption ? undefined : container),
    ...weight,
    happenedAt: Math.min(lead.troubleAt, lead.at) || undefined,
    failure: ending.failure,
    ...(ending.code !== 'oom-killed' && {signature: signature?.id, ...processOf(lead)}),
    // A fault that several nodes share is in the image, the fabric or the cluster's set-up.
    nodeFault: group.every((each) => each.rank.pod.spec?.nodeName === rank.pod.spec?.nodeName)
      ? (ending.nodeFault ?? signature?.node)
      : undefined,
  })
  const isOpen = ending.failure !== 'workload' || signature?.isSymptom || CRASHES.has(lead.run?.exitCode)
  const faulty = isOpen && !disruption ? faultyNodeAmong(situation, [rank], lead.troubleAt) : undefined
  return faulty ? withNodeFault(found, faulty) : found
}

function processOf({rank, log}: Suspect): Process {
  return log?.error ? processIn(rank, log.error) : {}
}

function subjectOf(group: Group<Suspect>): string {
  const [{rank, container, disruption}] = group
  if (!disruption && container === rank.container && !group[1]) return processName(rank, processOf(group[0]))
  if (disruption || container === rank.container) return rankNames(group)
  return `${isInit(rank, container) ? 'init container' : 'container'} ${container} of ${rankNames(group)}`
}

function isInit({pod}: Rank, container: string): boolean {
  return pod.status?.initContainerStatuses?.some(({name}) => name === container) ?? false
}

function othersOf({roles}: Situation, group: Suspect[], followers: Suspect[]): string {
  if (followers.length === 1) return rankNames(followers)
  const isAll = group.length + followers.length === ranksAtOnce(roles)
  return isAll ? `the other ${followers.length} ranks` : `${followers.length} other ranks`
}

function factsOf({rank: {pod}, container, run, disruption, at, previous}: Suspect): string {
  const where = `${pod.metadata.name}${pod.spec?.nodeName ? `, on node ${pod.spec.nodeName},` : ''}`
  const when = at ? ` at ${formatClock(at)}` : ''
  if (disruption) return `This happened to pod ${when ? where : where.replace(/,$/, '')}${when}`
  if (!run && previous)
    return `Container ${container} of pod ${where} was restarted${when}, and the kubelet no longer has its exit code`
  if (!run)
    return `Container ${container} of pod ${where} logged the error${when} and had not yet exited when its peers failed`
  if (!pod.spec) return `Its controller saw pod ${where} exit${when}`
  return `Container ${container} of pod ${where} ended${when} (${run.reason ?? 'Error'}, exit ${run.exitCode})`
}

function adviceOf(
  {command, phase, snapshot}: Situation,
  suspect: Suspect,
  advice: string | undefined,
): Hint | undefined {
  const {rank, container, previous, disruption} = suspect
  if (disruption)
    return advice && phase === 'Failed' && rankEndingOf(suspect).failure === 'infrastructure'
      ? hintOf(advice, command('recreate'))
      : advice
  if (isStartError(suspect)) return advice
  if (rank.deleted && !snapshot.isRecalled)
    return hintOf(
      `${advice ? `${advice} ` : ''}The pod is gone, and its log with it. To keep the logs of a new run:`,
      command('recreate', '--artifacts', 'out'),
    )
  const which = [...(container === rank.container ? [] : ['-c', container]), ...(previous ? ['--previous'] : [])]
  const lead = rank.deleted ? 'The pod is gone. To read the end of its log:' : 'To read its whole log:'
  return hintOf(`${advice ? `${advice} ` : ''}${lead}`, command('logs', '--rank', rank.name, ...which))
}

function followersOf(lead: Suspect, followers: Suspect[], cause: Diagnosis): Diagnosis[] {
  const [first] = followers
  if (!first) return []
  const exits = groupsOf(followers, ({run}) => `${run?.exitCode}`).map(([{run}]) => run?.exitCode)
  const span = (latest(followers.map(({at}) => at)) ?? 0) - lead.troubleAt
  const phrase = followers.find(({suspectedAs, log}) => suspectedAs === 'victim' && log?.error)?.log?.error?.phrase

  const what = `${rankNames(followers)} exited ${exits.slice(0, 3).join(' or ')}`
  return [
    diagnosis('container-failed', {
      severity: cause.severity,
      headline: `${what} after ${lead.rank.name}`,
      message: `${what} within ${formatDuration(Math.max(1000, span + 999))} of ${lead.rank.name}${phrase ? `: "${phrase}"` : ''}.`,
      consequence: true,
      failure: cause.failure,
    }),
  ]
}

function history(situation: Situation, past: Incident[]): Diagnosis[] {
  const last = past.reduce<Incident | undefined>((best, each) => (best && best.at >= each.at ? best : each), undefined)
  if (!last) return []
  const ending = rankEndingOf(suspectOf(situation, last, true))
  const others = new Set(past.map(({rank}) => rank.name)).size - 1
  const outcome = situation.phase === 'Succeeded' ? 'a retry succeeded' : 'it has been started again'
  const what = `${last.rank.name} ${ending.verb}`
  return [
    diagnosis(ending.code, {
      severity: 'info',
      headline: `${what}; ${outcome}`,
      message: `Earlier, at ${formatClock(last.at)}, ${what}; ${outcome}.${last.failures > 1 ? ` It had failed ${last.failures} times.` : ''}${others > 0 ? ` ${count(others, 'other rank')} also recovered.` : ''}`,
      ...placeOf(last.rank, last.container),
      happenedAt: last.at || undefined,
      explains: explainingFailures(past),
    }),
  ]
}
