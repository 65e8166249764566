import {wholeOf} from '../../base/gist'
import {count, sentence} from '../../base/phrases'
import type {FindingCode} from '../../contract/findings'
import {ASK_FOR_LESS} from '../queue/kueue/never-fits'
import {type Diagnosis, diagnosis} from '../situation'

/** What the job has been given already. */
interface Placed {
  pods: number
  gpus: number
  /** Those pods will not end while the rest wait. */
  staysPut: boolean
}

interface SchedulerMessage {
  pattern: RegExp
  read(groups: Record<string, string>, placed: Placed): {code: FindingCode; headline: string} & Partial<Diagnosis>
}

const NO_QUOTA = 'Use another queue, and recreate the job; or have this one given a quota.'
const WHEN_ROOM =
  'It starts once there is room for the whole gang. The scheduler does not say whether the nodes are busy or too few.'

/** KAI and YuniKorn keep their queues and gangs to themselves, and speak only on the pods. The first match wins. */
// biome-ignore format: one row per message
const MESSAGES: SchedulerMessage[] = [
  {pattern: /(?<queue>\S+) quota has reached the allowable limit of (?<unit>[\w ]+)\. Limit is (?<most>[\d.]+).*?requested (?<needs>[\d.]+)/, read: (groups, placed) => overQuota(groups, 'limit', placed)},
  {pattern: /Non-preemptible workload is over quota\. Workload requested (?<needs>[\d.]+) (?<unit>[\w ]+), but (?<queue>\S+) quota is (?<most>[\d.]+)/, read: (groups, placed) => overQuota(groups, 'quota for work that cannot be preempted', placed)},
  {pattern: /Resources were found for (?<room>\d+) pods while (?<size>\d+) are required/, read: ({room, size}) => ({code: 'gang-unschedulable', headline: `its gang of ${size} pods does not fit: there is room for ${room}`, hint: WHEN_ROOM})},
  {pattern: /QueueDoesNotExist|[Qq]ueue ['"]?(?<queue>[^\s'"]+)['"]? does not exist/, read: ({queue}) => ({code: 'queue-not-found', outlook: 'uncertain', headline: `${queue ? `queue ${queue}` : 'its queue'} does not exist`, hint: 'Name a queue that exists, and recreate the job.'})},
  {pattern: /Job is not ready for scheduling/, read: () => ({code: 'gang-unschedulable', consequence: true, fromSilence: true, headline: 'its gang does not have all its pods yet'})},
  {pattern: /application .{0,200}(rejected|failed to place)|failed to place application/i, read: () => ({code: 'queue-inactive', headline: 'YuniKorn has rejected it', hint: "Check the pods' queue label, and that you may submit to that queue."})},
  {pattern: /placeholders? .{0,100}tim(ed|ing) ?out|ResourceReservationTimeout/i, read: () => ({code: 'gang-unschedulable', headline: 'YuniKorn ran out of time reserving room for its gang', hint: WHEN_ROOM})},
  {pattern: /queue quota has been exceed|does not fit in queue/, read: () => ({code: 'waiting-for-quota', headline: 'its YuniKorn queue has no quota left for it', hint: "It starts once others in the queue end. If none runs there, ask for less, or have the queue's maximum raised."})},
  {pattern: /scheduled as a gang member|placeholder/, read: () => ({code: 'gang-unschedulable', fromSilence: true, headline: 'YuniKorn has yet to reserve room for its whole gang', hint: `Its placeholder pods, named tg-…, show what does not fit. ${WHEN_ROOM}`})},
  {pattern: /is queued and waiting for allocation/, read: () => ({code: 'waiting-for-quota', outlook: 'uncertain', headline: 'it waits its turn in its YuniKorn queue'})},
]

/** What these words of a scheduler mean, where they speak of a queue or a gang. The gravest of them decides. */
export function readSchedulerWords(said: string[], placed: Placed): Diagnosis | undefined {
  for (const {pattern, read} of MESSAGES) {
    const words = said.find((each) => pattern.test(each.slice(0, 2000)))
    if (words === undefined) continue
    const {code, ...parts} = read({...pattern.exec(words)?.groups}, placed)
    const message = `The job cannot start: ${parts.headline.replace(/^needs/, 'it needs')}. The scheduler says: ${sentence(wholeOf(words))}`
    // An elastic job runs on the pods that fit.
    return diagnosis(code, {message, ...parts, ...(placed.pods > 0 && {outlook: 'uncertain'})})
  }
  return undefined
}

function overQuota(
  {queue, unit, most, needs}: Record<string, string>,
  limit: string,
  {gpus, staysPut}: Placed,
): ReturnType<SchedulerMessage['read']> {
  if (unit === 'GPUs' && gpus > 0 && gpus + Number(needs) > Number(most))
    return {
      code: 'waiting-for-quota',
      headline: `its own pods hold ${count(gpus, 'GPU')}, and the ${limit} of queue ${queue} is ${most}, so the rest do not fit`,
      ...(staysPut && {severity: 'warning', hint: ASK_FOR_LESS}),
    }
  return Number(needs) > Number(most)
    ? {
        code: 'quota-never-fits',
        headline: `needs ${needs} ${unit}, and the ${limit} of queue ${queue} is ${most}`,
        hint: Number(most) > 0 ? ASK_FOR_LESS : NO_QUOTA,
      }
    : {code: 'waiting-for-quota', headline: `needs ${needs} ${unit}, and queue ${queue} is at its ${limit} (${most})`}
}
