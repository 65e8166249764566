import {isError} from '../contract/findings'
import {deadlineExceeded} from './failure/deadline'
import {disruptedPods} from './failure/disrupted-pods'
import {occasionsOf} from './failure/disruption-count'
import {nodesOf} from './failure/disruptions'
import {failures} from './failure/failures'
import {endlessRestarts, withReplacementLoop} from './failure/hidden-loops'
import {rankReplaced} from './failure/replaced-ranks'
import {sidecarBlocksCompletion} from './failure/sidecar'
import {stuckTerminating} from './failure/stuck-terminating'
import type {Diagnosis, Situation} from './situation'
import {foreignGates} from './start/foreign-gates'
import {neverReady} from './start/never-ready'
import {startBlockers} from './start/rules'

/** What the pods and their events say. The parts depend on each other's answers, so they run as one rule. */
export function podFindings(situation: Situation): Diagnosis[] {
  const {phase} = situation
  const nodes = nodesOf(situation)
  const stuck = stuckTerminating(situation, nodes)
  // The policy's own finding leads, since it is what makes waiting useless. These say what set it off.
  if (phase === 'Suspended' && situation.status.haltedByPolicy)
    return [...failures(situation, nodes, disruptedPods(situation, nodes)).map(asBackground), ...stuck]
  // The pods of such a job are being stopped on purpose, and how they end means nothing.
  if (phase === 'Suspended' || phase === 'Queued' || phase === 'Terminating') return stuck
  const disrupted = disruptedPods(situation, nodes)
  const deaths = failures(situation, nodes, disrupted)
  if (phase === 'Succeeded') return [...deaths, ...stuck]
  if (phase !== 'Failed')
    return [
      // A pod that holds the restart back matters more than what it died of.
      ...stuck.filter(isError),
      ...withReplacementLoop(situation, deaths, occasionsOf(disrupted).length),
      ...startBlockers(situation),
      ...rankReplaced(situation, disrupted),
      ...endlessRestarts(situation),
      ...sidecarBlocksCompletion(situation),
      ...neverReady(situation),
      ...foreignGates(situation),
      ...stuck.filter((each) => !isError(each)),
    ]
  const follows = (each: Diagnosis): boolean =>
    Boolean(situation.status.cause?.overrules) && each.code === 'container-failed'
  const found = [
    ...deaths.map((each) => (follows(each) ? {...each, consequence: true} : each)),
    ...startBlockers(situation),
  ]
  const obstacle = found.find(({severity, consequence}) => severity === 'error' && !consequence)
  return [...deadlineExceeded(situation, obstacle), ...found, ...stuck]
}

function asBackground({outlook, ...found}: Diagnosis): Diagnosis {
  return found.severity === 'error' ? {...found, severity: 'warning'} : found
}
