import type {Diagnosis, Rule, Situation} from '../../situation'
import {deadlineExceeded} from './death/deadline'
import {nodesOf} from './death/disruptions'
import {endlessRestarts} from './death/endless-restarts'
import {failures} from './death/failures'
import {withReplacementLoop} from './death/replaced-again'
import {rankReplaced} from './death/replaced-ranks'
import {sidecarBlocksCompletion} from './death/sidecar'
import {stuckTerminating} from './death/stuck-terminating'
import {foreignGates} from './start/foreign-gates'
import {startBlockers} from './start/start-blockers'

/** What the pods and their events say. The parts depend on each other's answers, so they run as one rule. */
function podFindings(situation: Situation): Diagnosis[] {
  const {phase} = situation
  const nodes = nodesOf(situation)
  const stuck = stuckTerminating(situation, nodes)
  // The policy's own finding leads, since it is what makes waiting useless. These say what set it off.
  if (phase === 'Suspended' && situation.status.haltedByPolicy)
    return [...failures(situation, nodes).map(asBackground), ...stuck]
  // The pods of such a job are being stopped on purpose, and how they end means nothing.
  if (phase === 'Suspended' || phase === 'Queued' || phase === 'Terminating') return stuck
  const deaths = failures(situation, nodes)
  if (phase === 'Succeeded') return [...deaths, ...stuck]
  if (phase !== 'Failed')
    return [
      ...withReplacementLoop(situation, deaths),
      ...startBlockers(situation),
      ...rankReplaced(situation),
      ...endlessRestarts(situation),
      ...sidecarBlocksCompletion(situation),
      ...foreignGates(situation),
      ...stuck,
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

export const POD_RULES: Rule[] = [podFindings]
