import {freeFor, holderName, scarcestFor} from '../../capacity/fit'
import {holdersOn, nodeUseOf} from '../../capacity/use'
import type {Node} from '../../kubernetes/objects'
import {openNodes} from '../../kubernetes/placement'
import {formatQuantity} from '../../kubernetes/quantity'
import {isKind, NODE} from '../../kubernetes/resources'
import type {Assessment} from '../../lifecycle/assess'
import {NO_ROOM} from '../../lifecycle/rules/pods/start/unschedulable'
import {readClusterUse} from '../../observe/cluster-use'
import type {Session} from '../session/session'

/** It takes every pod of the cluster, so a large one goes without. */
const LIMIT_MS = 3000
const MOST_HOLDERS = 3

/** Sets what is free beside what a pod that has no node asks for. */
export async function withFreeRoom(session: Session, assessments: Assessment[]): Promise<Assessment[]> {
  const nodesOf = ({situation}: Assessment): Node[] =>
    situation.snapshot.context.filter((each) => isKind(each, NODE)) as Node[]
  const lacksRoom = (each: Assessment): boolean =>
    each.verdict === undefined && nodesOf(each).length > 0 && each.diagnoses.some(({reason}) => reason === NO_ROOM)
  if (!assessments.some(lacksRoom)) return assessments
  const cluster = await session.lastResort(LIMIT_MS)
  const whole = await readClusterUse(cluster).catch(() => undefined)
  cluster.close()
  if (!whole) return assessments
  const use = nodeUseOf(whole.occupants)
  return assessments.map((assessment) => {
    if (!lacksRoom(assessment)) return assessment
    const nodes = nodesOf(assessment)
    const findings = assessment.report.findings.map((finding, place) => {
      if (assessment.diagnoses[place]?.reason !== NO_ROOM) return finding
      const {spec} = assessment.situation.snapshot.pods.find(({metadata}) => metadata.name === finding.pod) ?? {}
      const resource = scarcestFor(spec, nodes, {use})
      const {all, most} = freeFor(spec, resource, nodes, {use})
      const holders = holdersOn(openNodes(spec, nodes), whole.occupants, whole.parents).filter(
        ({amounts}) => amounts[resource],
      )
      const rows = [
        `Free now     ${formatQuantity(resource, all)} ${resource}${all > most ? `, at most ${formatQuantity(resource, most)} on one node` : ''}`,
        ...holders
          .slice(0, MOST_HOLDERS)
          .map((each, row) => (row === 0 ? 'Held by' : '').padEnd(13) + holderName(each)),
        ...(holders.length > MOST_HOLDERS ? [`${''.padEnd(13)}${holders.length - MOST_HOLDERS} more`] : []),
      ]
      return {...finding, details: [...(finding.details ?? []), ...rows]}
    })
    return {...assessment, report: {...assessment.report, findings}}
  })
}
