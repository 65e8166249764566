import {formatDuration} from '../../base/duration'
import {groupsOf} from '../../base/groups'
import {capitalised, count, listOf, sentences} from '../../base/phrases'
import {earliest, latest, parseTime} from '../../base/time'
import {hintOf} from '../../contract/hints'
import {createdAt} from '../../kube/api/metadata'
import {askForEvents} from '../events'
import {podsAreKnown} from '../phase'
import {placeOf, rankNames} from '../pod-wording'
import {exitTimeOf, isActive, isUp, rolesLackingPods} from '../ranks'
import {type Diagnosis, diagnosis, type Situation} from '../situation'
import {withPatience} from './patience'
import {type Stage, stageOf} from './stages'

/** One thing that the job waits on. */
interface Holdup extends Pick<Diagnosis, 'headline' | 'hint' | 'pod' | 'container' | 'node'> {
  since: number | undefined
}

/** A shorter time in the summary would only flicker. */
const NOTABLE_MS = 60_000
/** Asking makes the server read the namespace's events, which is too much for each of many pods that start briskly. */
const [FEW_PODS, SLOW_MS] = [8, 5000]

/** A job that is not running always says what it waits on. This speaks where no other finding does. */
export function starting(situation: Situation, found: Diagnosis[]): Diagnosis[] {
  const {phase, now} = situation
  if (phase !== 'Pending' && phase !== 'Restarting') return []
  if (found.some(({outlook, consequence}) => outlook && !consequence)) return []
  const [first = ofController(situation), ...rest] = [...ofPods(situation), ...ofRoles(situation)].slice(0, 3)
  const timed = ({headline, since}: Holdup, least = 1000): string =>
    since !== undefined && now - since >= least ? `${headline}, for ${formatDuration(now - since)} now` : headline
  const {since, ...parts} = first
  const message = sentences(...[first, ...rest].map((each) => `${timed(each).replace(/^(its?|the) /, capitalised)}.`))
  return [
    withPatience(situation, since, diagnosis('starting', {...parts, headline: timed(first, NOTABLE_MS), message})),
  ]
}

/** The pods that are furthest behind come first, since the others may only be waiting for them. */
function ofPods(situation: Situation): Holdup[] {
  const {ranks, now, command} = situation
  const held = ranks.flatMap((rank) => {
    const stage = rank.deleted || isUp(rank) ? undefined : stageOf(rank, situation.eventsAbout(rank.pod))
    return stage ? [{rank, ...stage}] : []
  })
  const silent = held.find(({needsEvents, since}) => needsEvents && (held.length <= FEW_PODS || now - since >= SLOW_MS))
  if (silent) askForEvents(situation, silent.rank.pod.metadata.name)
  const byOrder = (a: Stage, b: Stage): number => a.order - b.order
  return groupsOf(held.sort(byOrder), ({doing}) => doing).map((group) => {
    const [{rank, doing, container, hasLog}] = group
    return {
      headline: `${rankNames(group)} ${group[1] ? 'are' : 'is'} ${doing}`,
      since: earliest(group.map(({since}) => since)),
      ...placeOf(rank, container),
      ...(hasLog &&
        container && {hint: hintOf('To read its log:', command('logs', '--rank', rank.name, '-c', container))}),
    }
  })
}

function ofRoles(situation: Situation): Holdup[] {
  const {snapshot, ranks, roles, status} = situation
  if (!podsAreKnown(snapshot) || !ranks.some(isActive) || status.runsUnseen) return []
  const since = latest(ranks.filter(isActive).map(({pod}) => createdAt(pod)))
  const unready = ranks.filter((rank) => isUp(rank) && !rank.status?.ready)
  return rolesLackingPods(roles, ranks).map(({role: {name, after, neededNow}, lacking}) => {
    const peer = unready.find(({role}) => after?.includes(role))
    if (peer) return {headline: `${name} waits for ${peer.name} to be ready`, since, ...placeOf(peer)}
    const pods =
      lacking === neededNow ? `no ${name} pod has` : `${count(lacking, `${name} pod has`, `${name} pods have`)} not`
    return {headline: `${pods} been made`, since}
  })
}

/** No pod shows what the job waits on, so it waits for a controller. */
function ofController({snapshot, status, admission, roles, ranks, phase}: Situation): Holdup {
  const since = latest([createdAt(snapshot.job), parseTime(admission?.since), parseTime(status.since)])
  const wanted = roles.filter(({neededNow}) => neededNow > 0).map(({name}) => name)
  if (status.state === 'suspended')
    return {headline: `it is suspended until queue ${admission?.queue} resumes it`, since}
  if (status.managedBy && ranks.length === 0) return {headline: `it is managed by ${status.managedBy}`, since}
  if (status.notRunningBecause && (ranks.length > 0 || status.runsUnseen || !podsAreKnown(snapshot)))
    return {headline: status.notRunningBecause, since}
  if (!podsAreKnown(snapshot))
    return {headline: "going by the job's status alone, its pods have not all started", since}
  if (roles.length > 0 && roles.every(({atOnce}) => atOnce === 0)) return {headline: 'it asks for no pods', since}
  if (status.failing || status.doomed) return {headline: 'its controller has yet to end it', since: undefined}
  if (ranks.length === 0 && phase === 'Pending')
    return {headline: `waiting for its ${wanted.length > 0 ? `${listOf(wanted)} ` : ''}pods to be made`, since}
  const lastEnd = latest(ranks.map(exitTimeOf))
  return {headline: 'its controller has yet to make the next pods', since: latest([since, lastEnd])}
}
