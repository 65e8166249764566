import type {Node, PodSpec} from './objects'

type Taint = NonNullable<NonNullable<Node['spec']>['taints']>[number]

/** The taints that keep a pod off a node. */
export function untoleratedTaints(node: Node, spec: PodSpec | undefined): Taint[] {
  return (node.spec?.taints ?? []).filter(
    (taint) => taint.key && taint.effect !== 'PreferNoSchedule' && !tolerates(spec, taint),
  )
}

function tolerates(spec: PodSpec | undefined, taint: Taint): boolean {
  return (spec?.tolerations ?? []).some(
    ({key, operator, value = '', effect}) =>
      (!effect || effect === taint.effect) &&
      (key ? key === taint.key : operator === 'Exists') &&
      ((operator || 'Equal') !== 'Equal' || value === (taint.value ?? '')),
  )
}
