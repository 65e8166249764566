import {onFirstUse} from '../../base/remembered'
import type {Figure} from './figures'

/** The figures of a line that say how far the work is. */
export interface Counters {
  epoch?: Figure
  step?: Figure
  /** The step is named as one that counts from the start of the training. */
  isGlobal: boolean
}

const GLOBAL_STEP =
  /^(?:\w+[/.])?(?:global[_-]?steps?(?:\/max_steps)?|g_?step|num_updates|total_timesteps|current_steps)$/
const counterNames = onFirstUse(() => {
  const own = `(?:^|^(?:global|train|training|trainer|current|cur|optimizer|optim)[_/.-]?|^(?:train|training|trainer)[/.]global_|(?<!best|per|warmup|max|min|save|eval|val|valid|test|log|logging|accumulation|every|start|last|lr|decay|num|n|total|from|until|patience|of|skipped|nan)_)`
  return {
    epoch: new RegExp(`${own}(?:epoch|epch|epo|epoca?)(?:_(?:no\\.?|num|number|idx|id))?$`),
    // It may also stand for an episode.
    shortEpoch: new RegExp(`${own}ep$`),
    // The earlier word wins, since a line with a step may also give the size of a batch.
    steps: [
      GLOBAL_STEP,
      new RegExp(`${own}(?:step|iter|iteration|itr|it|update)(?:_(?:no\\.?|num|idx|id))?$`),
      new RegExp(`${own}(?:(?:mini-?)?batch|episode|round)(?:_(?:no\\.?|num|idx|id))?$`),
    ],
  }
})
/** A plural is a setting, unless the line also has a loss or an epoch. */
const PLURAL_STEPS = /^(?:total_|train_|num_)?(?:steps|iters|iterations|updates|batches|timesteps|episodes)$/
const TOTAL_STEPS = /^(?:total|(?:total|max|num)_(?:steps|iters))$/
const TOTAL_EPOCHS = /^(?:total|max|num)_epochs?$/
const OF_A_SPLIT = /(?:^|_)(?:train(?:ing)?|val\w*|eval\w*|test(?:ing)?|progress|info)$/

export function countersIn(figures: Figure[], hasLoss: boolean): Counters {
  const counts = figures.filter(({isCount, after}) => isCount && !/^(%|[kKMG]\b|ms\b|s\b)/.test(after))
  const rounded = figures.find(({name, after}) => name === 'step' && /^[kK]\b(?!\/)/.test(after))
  const named = (name: RegExp, among = counts): Figure[] =>
    among.filter((each) => name.test(each.name) && isOwnWord(each))
  const names = counterNames()
  let [epoch] = [...named(names.epoch, figures), ...named(names.shortEpoch)]
  if (hasLoss)
    epoch ??= counts.find((each) => each.name === 'epochs' || (isBare(each) && /^ ?epochs?\b/i.test(each.after)))
  const worded = [...names.steps, ...(hasLoss || epoch ? [PLURAL_STEPS] : [])].flatMap((name) => named(name))
  const bare = counts.filter((each) => each !== epoch && isBare(each))
  const fractions = epoch || hasLoss ? bare.filter(({value, of = -1}) => value <= of) : []
  // Of `[3/10][40/500]`, `Train: 3 [40/500]` and `[3, 40]`, the first is the epoch.
  const [first, second] = bare
  if (!epoch && hasLoss && first && second && figures[figures.indexOf(first) + 1] === second)
    if (
      second.of === undefined ? /\[\s*$/.test(first.before) && /^,\s*$/.test(second.before) : /[[(]/.test(second.before)
    )
      [epoch] = bare
  const behindEpoch =
    epoch && bare.find((each) => figures[figures.indexOf(each) - 1] === epoch && /^\s*\]/.test(each.after))
  const leading =
    hasLoss && !epoch && first && first === figures[0] && /^\W*$/.test(first.before) && /^\s*[\]:|]/.test(first.after)
  const step =
    worded.find(({of}) => of !== undefined) ??
    fractions.find((each) => each !== epoch) ??
    worded[0] ??
    (rounded && {...rounded, value: Math.round(1000 * rounded.value)}) ??
    behindEpoch ??
    (leading ? first : undefined)
  const withTotal = (figure: Figure | undefined, name: RegExp): Figure | undefined =>
    figure && {...figure, of: figure.of ?? counts.find((each) => each !== figure && name.test(each.name))?.value}
  return {
    epoch: withTotal(epoch, TOTAL_EPOCHS),
    step: withTotal(step, TOTAL_STEPS),
    isGlobal: step !== undefined && GLOBAL_STEP.test(step.name),
  }
}

/** `log_step` and `model_epoch_3` are no counters, and `model step 3` is one. */
function isOwnWord({name, before}: Figure): boolean {
  if (name.includes('global')) return true
  const last = /(\w+)[\W]*$/.exec(before.slice(-60).replace(/\(\w+\)/, ''))?.[1]?.toLowerCase() ?? ''
  if (/\b(from|best|until|every)( at| on| in)? \w+\W*$/i.test(before.slice(-40))) return false
  return (
    !last.includes('_') ||
    !name.endsWith(last) ||
    /^(global|train|trainer|training|current|cur|optim\w*|num|total|g|epoch|step|iter|batch)_/.test(last)
  )
}

function isBare({name, isAssigned, before}: Figure): boolean {
  return !name || OF_A_SPLIT.test(name) || (!isAssigned && /[[(|]\s*$/.test(before))
}

/** Whether a name is that of a counter or of its limit, and so of no metric. */
export function isCounterName(name: string): boolean {
  return /(^|[_/])(epochs?|steps|iters?|iterations?|num_updates|batch)$|^(global_)?step$|^total$/.test(name)
}
