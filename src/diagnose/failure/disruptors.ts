import {gistOf, wholeOf} from '../../base/gist'
import {firstSeen, lastSeen} from '../../kube/api/events'
import type {KubeEvent} from '../../kube/api/objects'
import {componentOf, EVENT_LAG_MS, stoppedAt} from '../events'
import type {Disruption} from './disruptions'

// Who took a pod away, and why, going by the pod's events. A component needs a row only for advice of its own.

type Account = Pick<Disruption, 'sort' | 'by' | 'why' | 'advice'>

export const OWN_OVERUSE = /exceeds the (total )?limit|exceeded its local ephemeral storage limit/i
const PRESSURE = /node was low on|node had condition|\w+Pressure/

const DO_NOT_DISRUPT =
  'To keep Karpenter from moving the pods, give the pod template the annotation karpenter.sh/do-not-disrupt: "true".'
const FORCED =
  "The node was removed by force, as at a spot interruption or at its NodePool's expireAfter, and no annotation prevents that. Save checkpoints, or select on-demand nodes with karpenter.sh/capacity-type."

/** The first row that matches `COMPONENT REASON: MESSAGE` decides. Its group, if it has one, says why. */
// biome-ignore format: one row per disruptor
const DISRUPTORS: [RegExp, Account][] = [
  [/ Evicted: Evicted pod: (Forceful.*|.*Interrupt.*)|^karpenter Disrupted:/, {sort: 'drained', by: 'Karpenter', advice: FORCED}],
  [/^(?:karpenter|\S*auto-mode\S*|) Evicted: Evicted pod(?:: (.+))?$/, {sort: 'drained', by: 'Karpenter', advice: DO_NOT_DISRUPT}],
  [/ ScaleDown: deleting pod/, {sort: 'drained', by: 'the cluster autoscaler', why: 'scale-down', advice: 'To keep the node while the job runs, give the pod template the annotation cluster-autoscaler.kubernetes.io/safe-to-evict: "false".'}],
  [/^\S* (\w+): .*by sigs\.k8s\.io\/descheduler/, {sort: 'drained', by: 'the descheduler', advice: "Cover the pods with a PodDisruptionBudget, or ask an administrator to leave them out of the descheduler's policy."}],
  [/ EvictedByVPA:/, {sort: 'drained', by: 'the Vertical Pod Autoscaler', why: 'to change its requests', advice: 'Set updateMode to Initial or Off in the VerticalPodAutoscaler that selects these pods.'}],
  [/ TaintManagerEviction: Marking/, {sort: 'tainted'}],
  [/^(?:default-scheduler|) (?:Preempted|Evict):|^kubelet Preempting:| Preempted: Preempted by (?:a )?pod/, {sort: 'preempted'}],
]

/** Words for taking a pod away, once a reason such as `EvictedByVPA` is split into its own. */
const TAKING =
  /\b(evict(ed|ing|ion)?|preempt(ed|ing|ion)?|disrupt(ed|ing|ion)|drain(ed|ing)?|deschedul\w+|interrupt(ed|ion)|reclaim(ed|ing)|reap(ed|ing))\b/i
const TAKING_IN_MESSAGE =
  /\b(evicted|evicting|preempted|descheduled|(delet|terminat|kill)(ed|ing) (the |this )?pod|pod (\S+ )?(was|is being|has been) (deleted|terminated|killed))\b/i
const NOT_DONE =
  /\b(fail(ed|ure)?|block(ed)?|cancel\w*|cannot|not|no|unable|error|skip\w*|would|will|dry|unschedulable)\b/i
/** The kubelet and the scheduler tell of every pod's life. Their few disruptions are known by name. */
const NARRATOR = /^(kubelet|default-scheduler|node-controller|taint-\S+|)$/

/** A component writes its event within this time before the kubelet stops the pod, or just after. */
const NOTICE_MS = 60_000
/** An eviction that a PodDisruptionBudget holds up is given up after about this long. */
const LONGEST_NOTICE_MS = 10 * 60_000
const MOST_WHY = 60

function wordsIn(code: string): string {
  return code.replace(/([a-z])([A-Z])/g, '$1 $2')
}

function knownAccountOf(event: KubeEvent): Account | undefined {
  const {reason = '', message = ''} = event
  const component = componentOf(event)
  const line = `${component} ${reason}: ${wholeOf(message)}`
  for (const [pattern, account] of DISRUPTORS) {
    const match = pattern.exec(line)
    if (match) return {why: match[1] && gistOf(match[1], MOST_WHY), ...account}
  }
  if (reason !== 'Evicted') return undefined
  if (OWN_OVERUSE.test(message)) return {sort: 'overused'}
  return component === 'kubelet' || PRESSURE.test(message) ? {sort: 'evicted'} : undefined
}

function strangersAccountOf(event: KubeEvent): Account {
  const {reason = '', message = ''} = event
  const by = gistOf(componentOf(event), MOST_WHY) || undefined
  if (/preempt/i.test(`${reason} ${message}`) || (reason === 'Evict' && /reclaim/.test(message)))
    return {sort: 'preempted', by}
  return {sort: 'drained', by, why: gistOf(/^Evict(ed)?$/.test(reason) ? message : reason, MOST_WHY) || undefined}
}

function speaksOfTaking(event: KubeEvent): boolean {
  const {reason = '', action = '', message = ''} = event
  const code = wordsIn(`${reason} ${action}`)
  if (NOT_DONE.test(code) || /^(Cancel|Fail|Cannot|Unable)/i.test(message)) return false
  if (TAKING.test(code)) return true
  return !NARRATOR.test(componentOf(event)) && TAKING_IN_MESSAGE.test(message) && !NOT_DONE.test(message)
}

function told(event: KubeEvent, account: Account): Disruption {
  return {...account, words: event.message ?? '', at: lastSeen(event)}
}

/** What the last event that speaks of taking the pod away says. The pod may yet have been spared. */
export function disruptionInEvents(events: KubeEvent[]): Disruption | undefined {
  const stop = stoppedAt(events)
  const isTimely = (event: KubeEvent): boolean => stop === undefined || lastSeen(event) >= stop - LONGEST_NOTICE_MS
  for (const event of events.toReversed()) {
    if (event.reason === 'TaintManagerEviction' && event.message?.startsWith('Cancel') && stop === undefined) break
    const account =
      knownAccountOf(event) ?? (speaksOfTaking(event) && isTimely(event) ? strangersAccountOf(event) : undefined)
    if (account) return told(event, account)
  }
  return undefined
}

/** For a pod that is known to have been taken away: the component that spoke up just then, whatever its words. */
export function bystanderAt(events: KubeEvent[], at: number): Disruption | undefined {
  const startedAt = events.findLast(({reason}) => reason === 'Started' || reason === 'Scheduled')
  const from = Math.max(at - NOTICE_MS, startedAt ? lastSeen(startedAt) + 1 : 0)
  const event = events.findLast(
    (each) => !NARRATOR.test(componentOf(each)) && firstSeen(each) >= from && firstSeen(each) <= at + EVENT_LAG_MS,
  )
  return event && {...told(event, strangersAccountOf(event)), at}
}
