import type {JobKind} from '../kinds/job-kind'
import {controlsOf} from '../kinds/registry'
import {listAt, mapAt, valueAt} from '../kubernetes/fields'
import type {KubeObject} from '../kubernetes/objects'

const STRONGEST = 100

/** Keeps a job's pods off a node, in place. By the node's name, since its hostname label can differ. */
export function avoidNode(
  job: KubeObject,
  kind: JobKind,
  node: string,
  isRequired = false,
  runtime?: KubeObject,
): void {
  const specs = controlsOf(kind)
    .mountPoints(job, kind, runtime)
    .map(({podSpec}) => mapAt(job, podSpec))
  const notThere = (): object => ({key: 'metadata.name', operator: 'NotIn', values: [node]})
  const lacksIt = (terms: unknown): boolean => !JSON.stringify(terms).includes(JSON.stringify(notThere()))
  for (const spec of new Set(specs)) {
    const affinity = mapAt(spec, ['affinity', 'nodeAffinity'])
    const preferred = listAt(affinity, 'preferredDuringSchedulingIgnoredDuringExecution')
    if (lacksIt(preferred)) preferred.push({weight: STRONGEST, preference: {matchFields: [notThere()]}})
    if (!isRequired) continue
    const terms = listAt(mapAt(affinity, ['requiredDuringSchedulingIgnoredDuringExecution']), 'nodeSelectorTerms')
    if (terms.length === 0) terms.push({})
    // Terms are alternatives, so each needs it.
    for (const place of terms.keys())
      if (lacksIt(valueAt(terms, [place]))) listAt(mapAt(terms, [place]), 'matchFields').push(notThere())
  }
}
