import {adviceWith, type Hint, hintOf} from '../contract/hints'
import {GROUP} from '../kinds/bare-pods'
import type {JobKind} from '../kinds/job-kind'
import {groupKindOf} from '../kube/api/resources'
import type {Diagnosis, Situation} from './situation'

/** The leading finding never leaves its reader with nothing to do. Where its rule has no advice, this guesses none. */
export function withNextStep(situation: Situation, ranked: Diagnosis[]): Diagnosis[] {
  const {phase, snapshot} = situation
  const [lead, ...rest] = ranked
  if (!lead || lead.hint) return ranked
  // A note needs no step from one who already waits, or whose job is well.
  const isAtEase = snapshot.reader?.isWaiting || ['Running', 'Succeeded', 'Terminating'].includes(phase)
  return lead.severity === 'info' && isAtEase ? ranked : [{...lead, hint: howToSeeMore(situation, lead)}, ...rest]
}

function howToSeeMore({snapshot, kind, ranks, phase, kubectl}: Situation, lead: Diagnosis): Hint {
  const {job, gone, reader} = snapshot
  const words = seeControllersLog(kind)
  if (gone || (phase === 'Failed' && reader?.deletesJob)) return words
  const {group} = groupKindOf(job)
  const present = ranks.filter(({deleted}) => !deleted).map(({pod}) => pod.metadata.name)
  // A group of bare pods is no object that kubectl could show.
  const pod = present.find((name) => name === lead.pod || (group === GROUP.group && !lead.pod))
  if (pod) return hintOf('To see all that is said of the pod:', kubectl('describe', 'pod', pod))
  if (group === GROUP.group) return words
  const look = kubectl('describe', [job.kind.toLowerCase(), group].filter(Boolean).join('.'), job.metadata.name)
  return adviceWith(lead.severity === 'info' ? undefined : words, 'To see all that is said of the job:', look)
}

export function seeControllersLog({operator}: JobKind): string {
  return `The log of the controller (${operator}) may say more.`
}
