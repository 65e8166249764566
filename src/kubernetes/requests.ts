import type {Container, PodSpec} from './objects'
import {parseQuantity} from './quantity'

/** Resource names to amounts in base units. */
export type Amounts = Record<string, number>

export function parseAmounts(quantities: Record<string, unknown> | undefined): Amounts {
  return Object.fromEntries(Object.entries(quantities ?? {}).map(([name, value]) => [name, parseQuantity(value) ?? 0]))
}

export function addAmounts(a: Amounts, b: Amounts, times = 1): Amounts {
  const sum = {...a}
  for (const [name, amount] of Object.entries(b)) sum[name] = (sum[name] ?? 0) + amount * times
  return sum
}

export function isGpu(resource: string): boolean {
  return /\/(gpu|mig-.+|i915|xe)$/.test(resource)
}

export function gpusIn(amounts: Amounts): number {
  return Object.entries(amounts).reduce((sum, [name, amount]) => (isGpu(name) ? sum + amount : sum), 0)
}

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
