// Runs before trainctl, and sets its clock wrong: with SKEW_MS=90000 it is 90 s ahead.
const skewMs = Number(process.env.SKEW_MS ?? 0)
const trueNow = Date.now
const now = () => trueNow() + skewMs

Date.now = now
globalThis.Date = new Proxy(Date, {
  construct: (target, given, newTarget) => Reflect.construct(target, given.length > 0 ? given : [now()], newTarget),
  apply: (target) => new target(now()).toString(),
})
Object.defineProperty(performance, 'timeOrigin', {value: performance.timeOrigin + skewMs})
