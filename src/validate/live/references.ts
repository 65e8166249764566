import {quoted, sentences} from '../../base/phrases'
import {alternatives} from '../../base/suggestions'
import {hintOf, kubectl} from '../../contract/hints'
import type {Need, PlannedPod, Problem} from '../../kinds/checks/kind-checks'
import type {JobKind} from '../../kinds/job-kind'
import type {KubeObject} from '../../kube/api/objects'
import {referencesOf} from '../../kube/api/references'
import type {Review} from '../offline/review'
import {type Inventory, keysOf} from './inventory'

export interface Wanted extends Need {
  keys?: string[]
}

/** The fields of a pod that name something without which the API server refuses it. */
export const POD_NEEDS = [
  {field: 'serviceAccountName', group: '', kind: 'ServiceAccount', isClusterWide: false},
  {field: 'serviceAccount', group: '', kind: 'ServiceAccount', isClusterWide: false},
  {field: 'priorityClassName', group: 'scheduling.k8s.io', kind: 'PriorityClass', isClusterWide: true},
  {field: 'runtimeClassName', group: 'node.k8s.io', kind: 'RuntimeClass', isClusterWide: true},
] as const

/** The cluster puts these into every namespace, a moment after it is made. */
const ALWAYS_MADE = ['ServiceAccount default', 'ConfigMap kube-root-ca.crt']

/** What the job names and would have to find: not what is optional, nor what its controller or this command makes. */
export function wantedBy({object, pods, runtime}: Review, kind: JobKind, alsoMade: KubeObject[]): Wanted[] {
  const checks = kind.checks
  const wanted = [
    ...pods.flatMap(wantedByPod),
    ...(checks.needs?.(object) ?? []),
    ...[checks.runtimeOf?.(object) ?? []].flat(),
  ]
  if (wanted.length === 0) return []
  const made = [
    ...kind.dependents(object),
    ...(checks.makes?.(object, runtime) ?? []),
    ...alsoMade.map((each) => ({kind: each.kind, name: each.metadata.name})),
  ]
  const spared = new Set([...ALWAYS_MADE, ...made.map((each) => `${each.kind} ${each.name}`)])
  return wanted.filter((each) => !spared.has(`${each.kind} ${each.name}`))
}

function wantedByPod({template: {spec}, place, replicas}: PlannedPod): Wanted[] {
  const held = referencesOf(spec)
    // A missing pull Secret stops all but a public image.
    .filter(({optional, path}) => !optional || path[0] === 'imagePullSecrets')
    .map(({kind, name, keys, path}) => ({
      group: '',
      kind,
      name,
      keys,
      path: place(['spec', ...path]),
      mayComeLater: true,
    }))
  const claims = (spec?.resourceClaims ?? []).flatMap((claim, step) =>
    (['ResourceClaim', 'ResourceClaimTemplate'] as const).flatMap((kind) => {
      const field = kind === 'ResourceClaim' ? 'resourceClaimName' : 'resourceClaimTemplateName'
      const path = place(['spec', 'resourceClaims', step, field])
      return claim[field] ? {group: 'resource.k8s.io', kind, name: claim[field], path, mayComeLater: true} : []
    }),
  )
  const admitted = POD_NEEDS.flatMap(({field, ...type}) => {
    const name = field === 'serviceAccount' && spec?.serviceAccountName ? undefined : spec?.[field]
    return name ? {...type, name, path: place(['spec', field]), mayComeLater: replicas === 0} : []
  })
  return [...held, ...claims, ...admitted]
}

export async function referenceProblems(
  inventory: Inventory,
  namespace: string | undefined,
  wanted: Wanted[],
): Promise<Problem[]> {
  const problems = await Promise.all(wanted.map((each) => problemsOf(inventory, namespace, each)))
  return problems.flat()
}

async function problemsOf(inventory: Inventory, namespace: string | undefined, wanted: Wanted): Promise<Problem[]> {
  const {kind, name, keys = [], path} = wanted
  const found = await inventory.find(wanted, namespace, name)
  // Where the whole kind is unknown, the server's dry run is the better judge.
  if (found === undefined || found === 'unserved') return []
  if (found === 'absent') return [await missing(inventory, namespace, wanted)]
  const own = keysOf(found)
  if (keys.every((key) => own.includes(key))) return []
  // An apply leaves the keys that others have set.
  const live = await inventory.findLive(wanted, namespace, name)
  const present = [...new Set([...own, ...(typeof live === 'object' ? keysOf(live) : [])])]
  return keys
    .filter((key) => live !== undefined && !present.includes(key))
    .map((key) => ({
      code: 'missing-reference',
      severity: 'warning',
      path: /KeyRef$/.test(String(path.at(-2))) ? path.with(-1, 'key') : path,
      message: `${kind} ${name} has no key ${quoted(key)}, and the pods cannot start without it.`,
      hint: `${alternatives(key, present) || 'It has no keys.'} Correct the key, or add it.`,
    }))
}

/** The problem of an object that is known not to exist. */
export async function missing(inventory: Inventory, namespace: string | undefined, need: Need): Promise<Problem> {
  const {kind, name, path, mayComeLater, code = 'missing-reference', spelling = kind.toLowerCase()} = need
  const isLocal = !need.isClusterWide
  // Other people's Secrets and settings are never listed.
  const others = /^(Secret|ConfigMap)$/.test(kind)
    ? []
    : await inventory.list(need, isLocal ? namespace : undefined, {isOptional: true})
  const names = (others ?? []).map(({metadata}) => metadata.name)
  const look = kubectl('get', spelling, ...(isLocal && namespace ? ['-n', namespace] : []))
  return {
    code,
    severity: mayComeLater ? 'warning' : 'error',
    path,
    message: `${kind} ${name} does not exist${isLocal ? ` in namespace ${namespace}` : ''}.`,
    hint: hintOf(
      sentences(
        alternatives(name, names),
        'Correct the name, create it, or put it in the same submission. To see what exists:',
      ),
      look,
    ),
  }
}
