import {acceleratorsIn} from './accelerators'
import {type Amounts, addAmounts, parseAmounts} from './amounts'
import type {Container, Pod, PodSpec} from './objects'
import {hasEnded} from './pods'

/** What the scheduler reserves for a pod. Works on a template too, where a limit stands in for a missing request. */
export function podRequests(spec: PodSpec | undefined): Amounts {
  let sidecars: Amounts = {}
  let peakDuringInit: Amounts = {}
  for (const container of spec?.initContainers ?? []) {
    const withSidecars = addAmounts(sidecars, containerRequests(container))
    if (container.restartPolicy === 'Always') sidecars = withSidecars
    else peakDuringInit = larger(peakDuringInit, withSidecars)
  }
  const running = (spec?.containers ?? []).reduce((sum, each) => addAmounts(sum, containerRequests(each)), sidecars)
  const total = {...larger(running, peakDuringInit), ...parseAmounts(spec?.resources?.requests)}
  return addAmounts(total, parseAmounts(spec?.overhead))
}

/** Of those pods, the ones that have a node and have not ended hold their accelerators. */
export function acceleratorsHeldBy(pods: Pod[]): Amounts {
  return pods
    .filter((pod) => pod.spec?.nodeName && !hasEnded(pod))
    .reduce((sum: Amounts, {spec}) => addAmounts(sum, acceleratorsIn(podRequests(spec), spec)), {})
}

function containerRequests({resources}: Container): Amounts {
  return parseAmounts({...resources?.limits, ...resources?.requests})
}

function larger(a: Amounts, b: Amounts): Amounts {
  const most = {...a}
  for (const [name, amount] of Object.entries(b)) most[name] = Math.max(most[name] ?? 0, amount)
  return most
}
