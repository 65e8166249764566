import {formatDuration} from '../../base/duration'
import {count} from '../../base/phrases'
import {uidOf} from '../../kube/api/metadata'
import type {Step} from '../session/events'
import {referenceTo} from '../session/job-names'
import type {Leftovers, NameToFree} from './leftovers'
import {overdueMs, whatHolds} from './termination-errors'

/** Puts the wait into words: a log gets its start, whatever holds it up, and its end. */
export class TerminationProgress {
  private readonly seen = new Set<string>()
  private readonly logged = new Set<string>()
  private last = ''

  constructor(
    private readonly step: Step,
    private readonly namesToFree: NameToFree[],
  ) {}

  update(leftovers: Leftovers[], limitMs: number, outage: Error | undefined, now: number): void {
    const pods = leftovers.flatMap((each) => each.pods)
    const other = leftovers.find(({others}) => others.length > 0)?.others[0]
    for (const pod of pods) this.seen.add(uidOf(pod))
    this.last = pods[0]?.metadata.name ?? this.last
    const held = pods.find((pod) => overdueMs(pod, now) > 10_000)
    const limit = Number.isFinite(limitMs) ? `(limit ${formatDuration(limitMs)})` : '(for as long as it takes)'
    const isDelete = this.namesToFree.every(({staysEmpty}) => staysEmpty)
    const whose = isDelete ? '' : ` of the old ${this.namesToFree.length > 1 ? 'jobs' : 'job'}`
    if (outage) this.note('outage', `reconnecting: ${outage.message}`)
    else if (held) this.note('held', `still waiting for pod ${whatHolds(held, now)} ${limit}`)
    else if (pods.length > 0)
      this.note('start', `waiting for ${count(pods.length, 'pod')}${whose} to terminate ${limit}`)
    else if (other) this.note('start', `waiting for ${isDelete ? '' : 'the old '}${referenceTo(other)} to go ${limit}`)
  }

  finish(): void {
    const {size} = this.seen
    this.step.note(size === 0 ? 'none were left' : `${size} of ${size} gone; the last was ${this.last}`)
  }

  private note(topic: string, text: string): void {
    this.step.note(text, !this.logged.has(topic))
    this.logged.add(topic)
  }
}
