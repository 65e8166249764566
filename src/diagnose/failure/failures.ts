import {formatDuration} from '../../base/duration'
import {type Group, uniqueBy} from '../../base/groups'
import {capitalised, count, sentence, sentences} from '../../base/phrases'
import {formatClock, latest} from '../../base/time'
import {adviceWith, type Hint, hintOf} from '../../contract/hints'
import type {KubeEvent, Node} from '../../kube/api/objects'
import type {Process} from '../logs/untangle'
import {explaining, placeOf, rankNames} from '../pod-wording'
import {processIn, processName} from '../processes'
import {type Rank, ranksAtOnce} from '../ranks'
import {type Diagnosis, diagnosis, type Situation} from '../situation'
import {allBlamePeers} from './blamed-peers'
import {outsideDeletions} from './deletions'
import {disruptionCount, howOften, occasionRows, occasionsOf} from './disruption-count'
import {rankEndingOf} from './endings'
import {faultyNodeAmong, withNodeFault} from './faulty-nodes'
import {isStartError, MOST_OTHER_CAUSES, orderFailures, type RankFailure, rankFailureOf} from './first-failure'
import {vanishedCrashLoop} from './hidden-loops'
import {incidentsOf, isPassed, LONG_LIVED_MS} from './incidents'
import {knockOnOf, type Origins} from './knock-on'
import {withMoreMemory} from './more-memory'
import {type Incident, lastToHappen} from './pod-failure'
import {lostPredecessors} from './replaced-ranks'
import {retriesOf, weightOf} from './retries'

/** SIGABRT, SIGBUS and SIGSEGV, which failing hardware raises too. */
const CRASHES = new Set<number | undefined>([134, 135, 139])
const FAILURE_EVENTS =
  /^(BackOff|Failed|Unhealthy|Evict(ed)?|Preempt\w+|NodeNotReady|TaintManagerEviction|ExceededGracePeriod|FailedPostStartHook|OutOf.*|Node(Affinity|Ports)|\w+(Admission|Affinity)Error|DeadlineExceeded|OOMKilling)$/

/** Every way that a pod dies: the cause first, then what followed from it, then what a retry has made good. */
export function failures(situation: Situation, nodes: Map<string, Node>, disrupted: Incident[]): Diagnosis[] {
  const {open, past, all} = incidentsOf(situation, nodes)
  // The controller of a job that it calls a success has deleted pods for reasons of its own.
  const proven = situation.disproof?.incidents
  const guessed = (): Incident[] => [...outsideDeletions(situation, open), ...lostPredecessors(situation, open, nodes)]
  const inferred = proven ?? guessed().map((each) => asTold(each, disrupted))
  const originOf = knockOnOf(situation, disrupted, all)
  const standing = proven?.length ? proven : withOrigins([...open, ...inferred], originOf)
  const order = orderFailures(situation, standing)
  const explains = explainingFailures([...all, ...disrupted, ...(proven ?? [])])
  const counted = disruptionCount(situation, disrupted, all.filter(originOf)).map((each) => ({...each, explains}))
  if (!order) {
    const own = past.filter((each) => !originOf(each) && !disrupted.some(({rank}) => rank === each.rank))
    return [...vanishedCrashLoop(situation), ...counted, ...recovered(situation, own)]
  }
  const {first, others, followers} = order
  const occasions = occasionsOf(disrupted)
  const cause =
    first[0].seenAs === 'victim' ? allBlamePeers(situation, order) : causeOf(situation, first, followers, occasions)
  const isCounted = [first, ...others.slice(0, MOST_OTHER_CAUSES)].some(([{disruption}]) => disruption)
  return [
    {...cause, explains},
    ...followersOf(first[0], followers, cause),
    ...others.slice(0, MOST_OTHER_CAUSES).map((group) => {
      const other = causeOf(situation, group, [], first[0].disruption ? [] : occasions)
      // Order of failure decides which leads, so a later one may not outrank the first.
      return cause.severity === 'warning' ? {...other, severity: cause.severity} : other
    }),
    ...(isCounted ? [] : counted),
  ]
}

/** A pod's age shows only that its predecessor went. That pod's own events say when, and by whom. */
function asTold(guess: Incident, disrupted: Incident[]): Incident {
  const isSame = ({rank, at}: Incident): boolean =>
    rank.name === guess.rank.name && at <= guess.at && guess.at - at < LONG_LIVED_MS
  return (guess.disruption?.sort === 'deleted' && disrupted.findLast(isSame)) || guess
}

/** Where every failure that stands goes back to a disruption, that is the cause, although its own rank may run again. */
function withOrigins(standing: Incident[], originOf: Origins): Incident[] {
  const own = standing.filter(({disruption}) => !disruption)
  const origins = own.flatMap((each) => originOf(each) ?? [])
  const disrupted = [...(origins.length < own.length ? [] : origins), ...standing.filter(({disruption}) => disruption)]
  // Of the times that one rank was disrupted, the last is the one that stands.
  return [
    ...uniqueBy(
      disrupted.toSorted((a, b) => a.at - b.at),
      ({rank}) => rank.name,
    ),
    ...own,
  ]
}

function explainingFailures(incidents: Incident[]): (event: KubeEvent) => boolean {
  const isAboutPods = explaining(incidents, FAILURE_EVENTS)
  return (event) => isAboutPods(event) || event.reason === 'ExitedWithCode'
}

function causeOf(
  situation: Situation,
  group: Group<RankFailure>,
  followers: RankFailure[],
  occasions: Group<Incident>[],
): Diagnosis {
  const [lead] = group
  const {rank, container, log, disruption} = lead
  const ending = rankEndingOf(lead)
  const {isLoop, ...weight} = weightOf(situation, lead)
  const often = disruption && howOften(occasions)
  const crashes =
    lead.failures > 1 && !disruption && `${lead.failures} ${isLoop ? 'crashes in a loop' : 'failures in all'}`
  const times = crashes ? `; ${crashes}` : ''
  const told = (verb: string): string => `${subjectOf(group)} ${times ? verb.replace(/(?<!\.)\.$/, '') : verb}${times}`
  const what = told(ending.wholeVerb ?? ending.verb)
  const {fate, hope} = retriesOf(situation, lead)
  const after =
    followers.length > 0 ? `; ${othersOf(situation, group, followers)} failed after ${group[1] ? 'them' : 'it'}` : ''
  const {signature} = log?.error ?? {}
  const found = diagnosis(isLoop && ending.code === 'container-failed' ? 'crash-loop' : ending.code, {
    headline: `${told(ending.verb + (ending.clause ?? ''))}${after}${often ? `; the job was disrupted ${often}` : ''}`,
    message: sentences(
      sentence(what.replace(/^((init )?container|rank) /, capitalised)),
      `${factsOf(lead)}.`,
      ending.more,
      often && `The job was disrupted ${often}.`,
      doubtAbout(group, followers),
      fate,
    ),
    details: disruption && occasionRows(occasions),
    hope,
    hint: withMoreMemory(situation, lead, adviceOf(situation, lead, ending.advice)),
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
  const isOpen = ending.failure !== 'workload' || signature?.isSymptom || CRASHES.has(lead.exit?.exitCode)
  const faulty = isOpen && !disruption ? faultyNodeAmong(situation, [rank], lead.troubleAt) : undefined
  return faulty ? withNodeFault(found, faulty) : found
}

/** A sentence on why the order of the failures may mislead, or nothing. */
function doubtAbout([lead, ...alike]: Group<RankFailure>, followers: RankFailure[]): string {
  const hasNoEvidence = lead.seenAs === 'unclear' && !lead.log
  if (alike.length > 0) {
    if (lead.disruption) return ''
    return hasNoEvidence
      ? 'The evidence does not single out one of them.'
      : 'They failed alike, so no one rank stands out.'
  }
  return hasNoEvidence && followers.some(({seenAs}) => seenAs === 'unclear')
    ? 'With no log to read, only exit codes and times point to this rank, and they can mislead.'
    : ''
}

function processOf({rank, log}: RankFailure): Process {
  return log?.error ? processIn(rank, log.error) : {}
}

function subjectOf(group: Group<RankFailure>): string {
  const [{rank, container, disruption}] = group
  if (!disruption && container === rank.container && !group[1]) return processName(rank, processOf(group[0]))
  if (disruption || container === rank.container) return rankNames(group)
  return `${isInit(rank, container) ? 'init container' : 'container'} ${container} of ${rankNames(group)}`
}

function isInit({pod}: Rank, container: string): boolean {
  return pod.status?.initContainerStatuses?.some(({name}) => name === container) ?? false
}

function othersOf({roles}: Situation, group: RankFailure[], followers: RankFailure[]): string {
  if (followers.length === 1) return rankNames(followers)
  const isAll = group.length + followers.length === ranksAtOnce(roles)
  return isAll ? `the other ${followers.length} ranks` : `${followers.length} other ranks`
}

function factsOf({rank: {pod}, container, exit, disruption, at, previous}: RankFailure): string {
  const where = `${pod.metadata.name}${pod.spec?.nodeName ? `, on node ${pod.spec.nodeName},` : ''}`
  const when = at ? ` at ${formatClock(at)}` : ''
  if (disruption) {
    const obeyed = exit?.exitCode === 0 ? '. It exited 0 because it was told to stop' : ''
    return `This happened to pod ${when ? where : where.replace(/,$/, '')}${when}${obeyed}`
  }
  if (!exit && previous)
    return `Container ${container} of pod ${where} was restarted${when}, and the kubelet no longer has its exit code`
  if (!exit)
    return `Container ${container} of pod ${where} logged the error${when} and had not yet exited when its peers failed`
  if (!pod.spec) return `Its controller saw pod ${where} exit${when}`
  return `Container ${container} of pod ${where} ended${when} (${exit.reason ?? 'Error'}, exit ${exit.exitCode})`
}

function adviceOf(
  {command, kubectl, phase, snapshot}: Situation,
  failed: RankFailure,
  advice: string | undefined,
): Hint | undefined {
  const {rank, container, previous, disruption} = failed
  if (disruption) {
    const {failure, hasCure} = rankEndingOf(failed)
    if (!advice || phase !== 'Failed' || failure !== 'infrastructure') return advice
    return hasCure
      ? adviceWith(advice, 'To run it again as it is:', command('recreate'))
      : hintOf(advice, command('recreate'))
  }
  if (isStartError(failed)) return advice
  if (failed.isSilent) {
    const words = 'It printed nothing. If the program writes its output to a file, look there.'
    const look = kubectl('describe', 'pod', rank.pod.metadata.name)
    return advice ?? (rank.deleted ? words : adviceWith(words, 'To see how the container was started:', look))
  }
  if (rank.deleted && !snapshot.isRecalled)
    return hintOf(
      `${advice ? `${advice} ` : ''}The pod is gone, and its log with it. To keep the logs of a new run:`,
      command('recreate', '--artifacts', 'out'),
    )
  const which = [...(container === rank.container ? [] : ['-c', container]), ...(previous ? ['--previous'] : [])]
  const words = sentences(advice, rank.deleted && 'The pod is gone.')
  return adviceWith(words, 'To read its log:', command('logs', '--rank', rank.name, ...which))
}

function followersOf(lead: RankFailure, followers: RankFailure[], cause: Diagnosis): Diagnosis[] {
  if (followers.length === 0) return []
  const exits = [...new Set(followers.flatMap(({exit}) => exit?.exitCode ?? []))]
  const span = (latest(followers.map(({at}) => at)) ?? 0) - lead.troubleAt
  const phrase = followers.find(({seenAs, log}) => seenAs === 'victim' && log?.error)?.log?.error?.phrase

  const what = `${rankNames(followers)} ${exits.length > 0 ? `exited ${exits.slice(0, 3).join(' or ')}` : 'failed'}`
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

function recovered(situation: Situation, past: Incident[]): Diagnosis[] {
  const last = lastToHappen(past)
  if (!last) return []
  const ending = rankEndingOf(rankFailureOf(situation, last, true))
  const others = new Set(past.map(({rank}) => rank.name)).size - 1
  const retried = situation.phase === 'Succeeded' ? 'a retry succeeded' : 'it has been started again'
  const outcome = isPassed(situation, last) ? 'the job went on' : retried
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
