// biome-ignore format: binary suffixes, then decimal ones
const SCALES: Record<string, number> = {
  Ki: 2 ** 10, Mi: 2 ** 20, Gi: 2 ** 30, Ti: 2 ** 40, Pi: 2 ** 50, Ei: 2 ** 60,
  n: 1e-9, u: 1e-6, m: 1e-3, '': 1, k: 1e3, M: 1e6, G: 1e9, T: 1e12, P: 1e15, E: 1e18,
}

const QUANTITY = /^([+-]?(?:\d+\.?\d*|\.\d+))(?:([KMGTPE]i|[numkMGTPE])|([eE][+-]?\d+))?$/

/** `500m`, `8Gi`, `1e3` or a plain number, in base units. */
export function parseQuantity(quantity: unknown): number | undefined {
  const [, digits, suffix = '', exponent = ''] = QUANTITY.exec(String(quantity)) ?? []
  return digits === undefined ? undefined : Number(digits + exponent) * (SCALES[suffix] ?? 1)
}

export function formatQuantity(resource: string, amount: number): string {
  const isBytes = /memory|storage|hugepages/.test(resource)
  const unit = (isBytes && ['Ti', 'Gi', 'Mi', 'Ki'].find((suffix) => amount >= (SCALES[suffix] ?? 0))) || ''
  return `${Number((amount / (SCALES[unit] ?? 1)).toFixed(isBytes ? 1 : 3))}${unit}`
}

export function isQuantity(value: unknown): boolean {
  return typeof value === 'number' || (typeof value === 'string' && QUANTITY.test(value.trim()))
}

export function formatBytes(amount: number): string {
  return `${formatQuantity('memory', amount)}B`
}
