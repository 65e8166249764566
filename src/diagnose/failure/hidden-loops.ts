import {formatDuration} from '../../base/duration'
import {groupsOf} from '../../base/groups'
import {capitalised, count, oneLine, sentence} from '../../base/phrases'
import {sumOf} from '../../base/sums'
import {earliest, latest, parseTime} from '../../base/time'
import {adviceWith, hintOf} from '../../contract/hints'
import {lastSeen} from '../../kube/api/events'
import {createdAt} from '../../kube/api/metadata'
import {containerOfEvent} from '../events'
import {gonePods, stemOf} from '../gone-pods'
import type {PodFacts} from '../pod-facts'
import {explaining, placeOf, rankNames} from '../pod-wording'
import {isActive, type Rank} from '../ranks'
import {type Diagnosis, diagnosis, type Situation} from '../situation'
import {LONG_LIVED_MS} from './incidents'

const LOOP_AFTER = 3

interface Loop {
  times: number
  from: number
  to: number
  /** The words that come before `5 times in 2m`. */
  what: string
  /** No rank has failed twice, so nothing else in the summary tells of a loop. */
  isUncounted?: boolean
}

/** A controller that deletes each failed pod leaves a loop that no pod shows. `deaths` is what the pods do show. */
export function withReplacementLoop(situation: Situation, deaths: Diagnosis[], timesDisrupted: number): Diagnosis[] {
  const {now, command} = situation
  const loop = [...loopsOfPods(situation), ...loopsOfRoles(situation), ...loopOfJob(situation)].find(
    ({times, from, to}) => {
      const period = (to - from) / times
      // A try that has lasted well past the others is a recovery.
      return times - timesDisrupted >= LOOP_AFTER && period < LONG_LIVED_MS && now - to < 2 * period + 60_000
    },
  )
  const [lead, ...rest] = deaths
  if (!loop || (lead?.severity === 'error' && lead.code !== 'container-failed') || lead?.outlook === 'permanent')
    return deaths
  const words = `${loop.what} ${count(loop.times, 'time')} in ${formatDuration(Math.max(1000, loop.to - loop.from))}`
  const message = `${words.replace(/^(its?|the|a) /, capitalised)}.`
  if (lead?.code === 'container-failed' && lead.outlook)
    return [
      {
        ...lead,
        code: 'crash-loop',
        severity: 'error',
        headline: loop.isUncounted ? `${words}; ${lead.headline}` : lead.headline,
        message: `${lead.message} ${message}`,
      },
      ...rest,
    ]
  const hint = adviceWith(
    'The failed pods are gone, and their logs with them.',
    'A wait keeps what it sees:',
    command('watch', '--logs'),
  )
  return [diagnosis('crash-loop', {headline: words, message, hint, failure: 'unknown'}), ...deaths]
}

function loopsOfPods({podFacts, snapshot, ranks}: Situation): Loop[] {
  const failed = [...podFacts.values()].filter(
    ({hadFailed, exit, timesMade}) => hadFailed || (exit?.code && timesMade > 1),
  )
  // Pods that stand in for each other differ by a random suffix, or not at all.
  const slotOf = ({name, hadFailed}: PodFacts): string => (hadFailed ? stemOf(name) : name)
  return groupsOf(failed, slotOf).map((group) => {
    const [first] = group
    const stem = slotOf(first)
    const peers = first.hadFailed
      ? ranks.filter((rank) => isActive(rank) && rank.pod.metadata.name.startsWith(stem))
      : []
    const who = peers[0] ? `a ${peers[0].role} pod` : stem.replace(`${snapshot.job.metadata.name}-`, '')
    // Ten pods that fail together have failed once.
    const failures = sumOf(group, ({hadFailed, timesMade}) => (hadFailed ? 1 : timesMade - 1))
    const width = peers.filter(({pod}) => createdAt(pod) >= (first.deletedAt ?? 0)).length
    return {
      times: Math.floor(failures / Math.max(1, width)),
      from: earliest(group.map(({firstMadeAt, deletedAt}) => firstMadeAt ?? deletedAt)) ?? 0,
      to: latest(group.flatMap(({lastMadeAt, deletedAt}) => [lastMadeAt, deletedAt])) ?? 0,
      what: `${who} has ${first.exit ? `exited ${first.exit.code}` : 'failed'} and been replaced`,
    }
  })
}

/** Where each replacement gets a new number, as Spark's executors do, every rank fails only once. */
function loopsOfRoles({roles, ranks}: Situation): Loop[] {
  return roles.flatMap(({name, wanted}) => {
    const own = ranks.filter(({role, index}) => role === name && index !== undefined)
    const failed = own.filter(({pod}) => pod.status?.phase === 'Failed')
    if (wanted === 0 || own.some(({pod}) => pod.status?.phase === 'Succeeded')) return []
    return {
      times: Math.floor(new Set(failed.map(({index}) => index)).size / wanted),
      from: earliest(failed.map(({pod}) => createdAt(pod))) ?? 0,
      to: latest(own.map(({pod}) => createdAt(pod))) ?? 0,
      what: `its ${name} pods have failed and been replaced`,
      isUncounted: true,
    }
  })
}

function loopOfJob({status, snapshot, admission, ranks, now}: Situation): Loop[] {
  if (!status.restarts) return []
  const from = parseTime(admission?.since) ?? createdAt(snapshot.job)
  const to = earliest(ranks.filter(isActive).map(({pod}) => createdAt(pod))) ?? now
  return to > from ? [{times: status.restarts, from, to, what: 'it has failed and been restarted'}] : []
}

/** A controller that gives up on a restarting pod deletes it, and leaves nothing but the kubelet's events. */
export function vanishedCrashLoop(situation: Situation): Diagnosis[] {
  const looping = gonePods(situation).flatMap(({rank, events}) => {
    const backOff = events.findLast(({message}) => message?.startsWith('Back-off restarting failed container'))
    return backOff ? [{rank, backOff}] : []
  })
  const [first] = looping
  if (!first) return []
  const container = containerOfEvent(first.backOff)
  const what = `${container ? `container ${container} of ` : ''}${rankNames(looping)}`
  return [
    diagnosis('crash-loop', {
      headline: `${what} kept crashing, and the controller has deleted the pod`,
      message: `The job's controller has deleted the pod, and with it the exit code and the log of ${what}, which kept crashing. The kubelet said: ${sentence(oneLine(first.backOff.message ?? '').replace(/ in pod .*/, ''))}`,
      hint: hintOf(
        'With restartPolicy: Never, failed pods stay. A wait also keeps what it sees:',
        situation.command('recreate', '--wait'),
      ),
      outlook: undefined,
      pod: first.rank.pod.metadata.name,
      container,
      happenedAt: lastSeen(first.backOff),
      failure: 'workload',
    }),
  ]
}

function restartsAlways({pod}: Rank): boolean {
  return pod.spec?.restartPolicy === 'Always'
}

/** Under restartPolicy Always a rank that finishes is started again, so its pod never succeeds. */
export function endlessRestarts({kind, ranks, eventsAbout}: Situation): Diagnosis[] {
  const trainers = ranks.filter(({helper, deleted}) => !helper && !deleted)
  // One rank that can finish may be all that the job waits for.
  if (!trainers.every(restartsAlways)) return []
  // Other owners need no pod to succeed, and a server exits 0 whenever it is told to stop.
  const needsEnd = !kind.noVerdict && !kind.ownsAnything
  const again = trainers
    .filter((rank) => isActive(rank) && rank.status?.lastState?.terminated?.exitCode === 0)
    .filter(({status}) => needsEnd || status?.state?.waiting?.reason === 'CrashLoopBackOff')
    .map((rank) => ({rank, events: eventsAbout(rank.pod)}))
  return groupsOf(again, () => '').map((group) => {
    const [{rank}] = group
    const restarts = rank.status?.restartCount ?? 0
    return diagnosis('crash-loop', {
      outlook: needsEnd ? 'permanent' : 'uncertain',
      headline: `${rankNames(group)} finished, and restartPolicy Always starts the training again`,
      message: `${rankNames(group)} exited 0, and restartPolicy Always starts the training again${restarts > 0 ? ` (${count(restarts, 'restart')} so far)` : ''}. Such a pod never succeeds${needsEnd ? ', so neither does the job' : ''}.`,
      hint: needsEnd
        ? 'Set restartPolicy to Never or OnFailure, then recreate the job from its manifest.'
        : 'Give it a command that keeps running. For work that ends, use a Job.',
      ...placeOf(rank, rank.container),
      happenedAt: parseTime(rank.status?.lastState?.terminated?.finishedAt),
      explains: explaining(group, /^BackOff$/),
    })
  })
}
