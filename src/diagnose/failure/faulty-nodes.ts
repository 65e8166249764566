import {faultOf} from '../../kube/api/node-health'
import {queryFor} from '../../kube/api/query'
import {NODE} from '../../kube/api/resources'
import type {Rank} from '../ranks'
import type {Diagnosis, Situation} from '../situation'
import {nodesAtHand} from './disruptions'

const MOST_BY_NAME = 4

export interface FaultyNode {
  rank: Rank
  /** `node gpu-7 has condition GPUMissing`. */
  clause: string
}

/** The first of these ranks whose node a health agent had marked as faulty at about that time. */
export function faultyNodeAmong({lookUp, snapshot}: Situation, ranks: Rank[], at: number): FaultyNode | undefined {
  const names = [...new Set(ranks.flatMap(({pod}) => pod.spec?.nodeName ?? []))]
  if (names.length > MOST_BY_NAME) lookUp(queryFor(NODE))
  else for (const name of names) lookUp(queryFor(NODE, {name}))
  const nodes = nodesAtHand(snapshot)
  for (const rank of ranks) {
    const node = nodes.get(rank.pod.spec?.nodeName ?? '')
    const fault = node && faultOf(node, at)
    if (fault) return {rank, clause: `node ${node.metadata.name} has ${fault.words}`}
  }
  return undefined
}

/** A faulty node settles a failure that nothing else assigns, and confirms one that pointed to it. */
export function withNodeFault(found: Diagnosis, {clause}: FaultyNode): Diagnosis {
  return {
    ...found,
    headline: found.failure === 'infrastructure' ? found.headline : `${found.headline}; ${clause}`,
    message: `${found.message} Its ${clause}.`,
    failure: 'infrastructure',
    nodeFault: found.nodeFault ? 'certain' : 'likely',
  }
}
