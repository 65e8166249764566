import {sumOf} from '../collections/sums'
import {containerStartTime, containerStatuses} from '../kubernetes/pods'
import type {Situation} from './situation'

/** Steps toward a start that only events tell of. */
const SIGNS = [/^(TriggeredScaleUp|Nominated)$/, /^Pulling$/, /^Pulled$/]

/**
 * A score that rises with each step that a pod takes toward running. A pod that takes the place of a failed one only
 * regains its score, so a crash loop makes no headway.
 */
export function headwayOf({ranks, roles, eventsAbout}: Situation): number {
  const scores = ranks.map(({pod, role}) => {
    const events = eventsAbout(pod)
    const started = containerStatuses(pod).filter((status) => containerStartTime(status) !== undefined).length
    const signs = SIGNS.filter((sign) => events.some(({reason}) => sign.test(reason ?? ''))).length
    return {role, score: 1 + Number(Boolean(pod.spec?.nodeName)) + (started > 0 ? SIGNS.length + started : signs)}
  })
  return sumOf(roles, ({name, wanted}) => {
    const own = scores.filter(({role}) => role === name).map(({score}) => score)
    return sumOf(own.sort((a, b) => b - a).slice(0, wanted), Number)
  })
}
