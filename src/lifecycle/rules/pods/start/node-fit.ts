import {acceleratorType} from '../../../../kubernetes/accelerators'
import type {Amounts} from '../../../../kubernetes/amounts'
import type {Node, Pod} from '../../../../kubernetes/objects'
import {openNodes, roomOn, selectedNodes, untoleratedTaints} from '../../../../kubernetes/placement'
import {formatQuantity} from '../../../../kubernetes/quantity'
import {podRequests} from '../../../../kubernetes/requests'
import {listOf, oneLine} from '../../../../text/phrases'

/** Why no node takes a pod, what to do, and the kubectl words that show more, where `capacity` does not. */
export interface UnplacedReason {
  why: string
  advice: string
  look?: string[]
  /** What the scheduler finds too little of. */
  isShort?: true
  details?: string[]
}

const DESCRIBE_NODES = ['describe', 'nodes']

/**
 * The scheduler counts each node under the first test that it fails. The nodes that got furthest tell what to change,
 * so the tests are read here from the last to the first.
 */
export function unplacedReasonOf(pod: Pod, words: string, nodes: Node[] | undefined): UnplacedReason {
  const lacking = [...words.matchAll(/Insufficient ([\w./-]*\w)/g)].map(([, name = '']) => name)
  if (/unbound .*PersistentVolumeClaim|volume node affinity|persistent volumes|persistentvolumeclaim/i.test(words)) {
    const claims = (pod.spec?.volumes ?? []).flatMap((volume) => volume.persistentVolumeClaim?.claimName ?? [])
    return {
      why: `a volume claim${claims.length > 0 ? ` (${listOf(claims)})` : ''} has no volume that a node can use`,
      advice: "Check the claim's storage class and events:",
      look: ['describe', 'pvc', ...claims],
    }
  }
  if (lacking.length > 0) return shortage(pod, [...new Set(lacking)], nodes)
  if (/node affinity\/selector|node selector/.test(words)) {
    const selector = Object.entries(pod.spec?.nodeSelector ?? {}).map((pair) => pair.join('='))
    const matching = nodes && selectedNodes(pod.spec, nodes)
    if (!matching?.length || !/taint|unschedulable/.test(words))
      return {
        why: `none${/taint/.test(words) && matching?.length !== 0 ? ' that it tolerates' : ''} matches ${requirementsOf(pod, selector)}`,
        advice: "Correct the pod's nodeSelector or node affinity. To see the labels that nodes have:",
        look: ['get', 'nodes', '--show-labels'],
      }
  }
  if (/anti-affinity|pod affinity|topology spread|free ports|Too many pods/.test(words) || !/taint/.test(words))
    return {
      why: oneLine(words.replace(/^0\/\d+ nodes are available: |\.$/g, ''), 140) || 'the scheduler gives no reason',
      advice: "Relax the pod's placement rules, or wait for a node that suits them. To see the nodes:",
      look: ['get', 'nodes', '-o', 'wide'],
    }
  const named = [...words.matchAll(/taint \{([^}]*)\}/g)].map(([, taint = '']) =>
    taint.replace(/: $/, '').replace(': ', '='),
  )
  const seen = selectedNodes(pod.spec, nodes ?? [])
  const found = seen
    .flatMap((node) => untoleratedTaints(node, pod.spec))
    .map(({key, value}) => (value ? `${key}=${value}` : key))
  const taints = [...new Set(found.length > 0 ? found : named)]
  return {
    why: `it does not tolerate ${taints.length > 0 ? `the taint ${listOf(taints, 3)}` : "the nodes' taints"}`,
    advice: 'Add a toleration, if the job is meant for those nodes. To see the taints:',
    look: ['get', 'nodes', '-o', 'custom-columns=NAME:.metadata.name,TAINTS:.spec.taints'],
  }
}

function requirementsOf({spec}: Pod, selector: string[]): string {
  const terms = spec?.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms ?? []
  const affinity = terms
    .map(({matchExpressions = []}) =>
      matchExpressions.map(({key, operator, values}) => [key, operator, values?.join(',')].join(' ').trim()).join(', '),
    )
    .join(' or ')
  const parts = [selector.length > 0 && `nodeSelector ${selector.join(',')}`, affinity && `node affinity ${affinity}`]
  return oneLine(parts.filter(Boolean).join(' and '), 160) || 'its nodeSelector or node affinity'
}

function shortage(pod: Pod, lacking: string[], nodes: Node[] | undefined): UnplacedReason {
  const requests = podRequests(pod.spec)
  const show = (amounts: Amounts, names: string[]): string =>
    listOf(names.map((name) => `${formatQuantity(name, amounts[name] ?? 0)} ${name}`))
  const asked = lacking.filter((name) => requests[name])
  const wait = 'Wait for other pods to end or for a new node, or ask for less. To see what is in use:'
  const look = asked.some(acceleratorType) ? undefined : DESCRIBE_NODES
  if (asked.length === 0) return {why: `none has enough free ${listOf(lacking)}`, advice: wait, look: DESCRIBE_NODES}

  const [best] = openNodes(pod.spec, nodes ?? [])
    .map((node) => {
      const has = roomOn(node)
      const share = asked.reduce((least, name) => Math.min(least, (has[name] ?? 0) / (requests[name] ?? 1)), Infinity)
      return {name: node.metadata.name, has, share}
    })
    .sort((a, b) => b.share - a.share)
  const busy = {
    why: `a pod needs ${show(requests, asked)}, and no node has that free`,
    advice: wait,
    look,
    isShort: true as const,
  }
  if (!best) return busy
  const details = [`A pod needs  ${show(requests, asked)}`]
  const beyond = asked.filter((name) => (best.has[name] ?? 0) < (requests[name] ?? 0))
  if (beyond.length === 0) return {...busy, details}
  return {
    why: `a pod needs ${show(requests, beyond)}, and the largest node has ${show(best.has, beyond)}`,
    advice: 'Unless a larger node joins, ask for less in each pod and use more pods. To see the nodes:',
    look,
    details: [...details, `A node has   at most ${show(best.has, beyond)}, even when empty (${best.name})`],
  }
}
