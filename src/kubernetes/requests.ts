import {type Amounts, addAmounts, parseAmounts} from './amounts'
import type {Container, PodSpec} from './objects'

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

function containerRequests({resources}: Container): Amounts {
  return parseAmounts({...resources?.limits, ...resources?.requests})
}

function larger(a: Amounts, b: Amounts): Amounts {
  const most = {...a}
  for (const [name, amount] of Object.entries(b)) most[name] = Math.max(most[name] ?? 0, amount)
  return most
}
