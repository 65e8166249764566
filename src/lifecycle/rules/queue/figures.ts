import {kindOf} from '../../../kinds/registry'
import {ownerOf} from '../../../kubernetes/metadata'
import type {KubeObject} from '../../../kubernetes/objects'
import {formatQuantity} from '../../../kubernetes/quantity'
import {type Amounts, isGpu} from '../../../kubernetes/requests'
import {formatDuration} from '../../../text/duration'
import {count} from '../../../text/phrases'

const MOST_HOLDERS = 5
const LABEL_WIDTH = 11

/** A Workload or a PodGroup that has what the job waits for. */
export interface Holder {
  object: KubeObject
  amount: number
  admittedAt?: number
}

/** `16 GPUs`, `1.5 CPUs`, `8Gi of memory`. */
export function amountOf(resource: string, amount: number): string {
  const figure = formatQuantity(resource, amount)
  const noun = isGpu(resource) ? 'GPU' : resource === 'cpu' ? 'CPU' : resource === 'pods' ? 'pod' : undefined
  return noun ? count(Number(figure), noun) : `${figure} of ${resource}`
}

/** The order in which people think of what a job needs: GPUs, other devices, CPUs, the rest. */
export function byScarcity(a: string, b: string): number {
  const place = (name: string): number => (isGpu(name) ? 0 : name.includes('/') ? 1 : name === 'cpu' ? 2 : 3)
  return place(a) - place(b)
}

export function resourcesIn(amounts: Amounts): string[] {
  return Object.keys(amounts)
    .filter((name) => (amounts[name] ?? 0) > 0)
    .sort(byScarcity)
}

/** `16 nvidia.com/gpu, 64 cpu, 512Gi memory`. */
export function listAmounts(amounts: Amounts): string {
  return resourcesIn(amounts)
    .map((name) => `${formatQuantity(name, amounts[name] ?? 0)} ${name}`)
    .join(', ')
}

/** Sums of fractions such as `100m` are not exact. */
export function exceeds(amount: number, limit: number): boolean {
  return amount - limit > 1e-6
}

/** Lines of `details` under one label. Empty ones are left out. */
export function rows(label: string, ...lines: (string | false | undefined)[]): string[] {
  return lines.filter(Boolean).map((line, index) => `${(index === 0 ? label : '').padEnd(LABEL_WIDTH)}${line}`)
}

/** The largest first, each under the name of its job. */
export function holderRows(holders: Holder[], resource: string, namespace: string | undefined, now: number): string[] {
  const sorted = holders.filter(({amount}) => amount > 0).sort((a, b) => b.amount - a.amount)
  const cells = sorted.slice(0, MOST_HOLDERS).map(({object, amount, admittedAt}) => ({
    name: jobNameOf(object, namespace),
    held: amountOf(resource, amount),
    age: admittedAt === undefined ? '' : `admitted ${formatDuration(now - admittedAt)} ago`,
  }))
  const width = (column: 'name' | 'held'): number => Math.max(...cells.map((cell) => cell[column].length))
  const rest = sorted.slice(MOST_HOLDERS)
  const restHeld = rest.reduce((sum, {amount}) => sum + amount, 0)
  return rows(
    'Held by',
    ...cells.map(({name, held, age}) =>
      `${name.padEnd(width('name'))}   ${held.padStart(width('held'))}   ${age}`.trimEnd(),
    ),
    rest.length > 0 && `${rest.length} more, with ${amountOf(resource, restHeld)}`,
  )
}

/** `rayjob/tune`, with its namespace where that is not the reader's. */
export function jobNameOf(object: KubeObject, namespace: string | undefined): string {
  const job = ownerOf(object) ?? {...object, name: object.metadata.name}
  const elsewhere = object.metadata.namespace === namespace ? '' : ` in ${object.metadata.namespace}`
  return `${kindOf(job)?.id ?? job.kind.toLowerCase()}/${job.name}${elsewhere}`
}
