/**
 * Makes `value` share, in place, every part that equals the same part of `model`, and returns it. The pods of one job
 * differ in a few fields, so thousands then take little more memory than one. Neither may be changed afterwards.
 */
export function shareWith<T>(model: unknown, value: T): T {
  if (typeof value !== 'object' || value === null) return model === value ? (model as T) : value
  if (typeof model !== 'object' || model === null || Array.isArray(model) !== Array.isArray(value)) return value
  const [from, to] = [model as Record<string, unknown>, value as Record<string, unknown>]
  const keys = Object.keys(to)
  let isEqual = keys.length === Object.keys(from).length
  for (const key of keys) {
    if (Object.hasOwn(from, key)) to[key] = shareWith(from[key], to[key])
    isEqual &&= Object.hasOwn(from, key) && to[key] === from[key]
  }
  return isEqual ? (model as T) : value
}
