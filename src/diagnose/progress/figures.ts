import {onFirstUse} from '../../base/remembered'

/** A number in a line of a log, with the words that name it. */
export interface Figure {
  /** In lower case, with `_` between its words. It is empty where nothing names the number. */
  name: string
  value: number
  /** The second number of `3/10` or `3 of 10`. */
  of?: number
  /** It is written as a count: digits alone. */
  isCount: boolean
  /** A colon or the like stands between the name and the number, and not just a space. */
  isAssigned: boolean
  /** The last word before it that names a part of the data, such as `train` or `val`. */
  split?: string
  /** The text since the figure before it, and the next few characters. */
  before: string
  after: string
}

const patterns = onFirstUse(() => {
  const count = String.raw`\d{1,3}(?:,\d{3}){1,4}(?!\d)|\d{1,20}`
  const number = String.raw`[-+]?(?:(?:${count})(?:\.\d{1,30})?(?:e[-+]?\d{1,3})?|\.\d{1,20}|(?:nan|inf(?:inity)?)(?![a-z]))`
  // Dates, times, versions and addresses. They are matched so that no part of them is taken for a number.
  const noNumber = String.raw`\d{1,4}([-/.])\d{1,3}\1\d{1,4}(?:T[\d:.]{1,20})?|[01]\d/[0-3]\d(?= \d\d:\d\d)|\d{1,4}(?::\d\d){1,2}(?!\d)(?:[.,]\d{1,9})?`
  const figure = new RegExp(
    String.raw`(?:(?<![\w@.])(?<![a-z]-)|(?<=epoch|step|iter))(?:${noNumber}|(?<value>${number})(?:\]? {0,9}(?:/|of|out of) {0,12}\[?(?<of>${count})(?![\d/]|\.\d))?)`,
    'gi',
  )
  const word = String.raw`[a-z][\w/@.-]{0,50}`
  // Up to three words, a unit in brackets, and whatever may stand between a name and its number.
  const name = new RegExp(
    String.raw`(?<![\w/@.-])(?<words>(?:${word} ){0,2}?${word})(?: ?[([][\w/% -]{1,16}[)\]])?['"\]]?(?<sign> {0,40}(?:[:=：]|-+>|==>|\|)=?|(?: is| of| was):?|\s-(?= ))?[\s#]{0,40}(?:tensor|array|np\.float\d\d|tf\.Tensor)?[['"(]{0,2} {0,12}$`,
    'i',
  )
  return {figure, name, number: new RegExp(`^${number}$`, 'i')}
})

/** Words that stand before a name and are no part of it: levels of a logger, units of the figure before, and fillers. */
const NO_PART =
  /^(info|debug|warning|root|main|[ap]m|ms|s|secs?|seconds|min|[kmg]i?b|it\/s|s\/it|\w+\/(s|sec|step)|the|a|and|with|at|in|on|for|of|is|to|after|done|finished|completed?|ended|\S+[.-])$/
const SPLIT =
  /(?<![\w./=-])(train(?:ing)?|val(?:id(?:ation|ating|ate)?)?|eval(?:uation|uating|uate)?|test(?:ing)?|dev|best)(?![\w/=-]|\.\w)/gi
const LOSS_GROUP = /loss(es)?['"]?:? ?[{(]/i
const MOST_FIGURES = 120

export function figuresIn(text: string): Figure[] {
  const figures: Figure[] = []
  let end = 0
  let split: string | undefined
  for (const {0: whole, index, groups: {value, of} = {}} of text.matchAll(patterns().figure)) {
    const before = text.slice(end, index)
    end = index + whole.length
    split = splitIn(before) ?? split
    if (value === undefined) continue
    const {words = '', sign} = patterns().name.exec(before.slice(-100))?.groups ?? {}
    const parts = words.toLowerCase().split(' ')
    const own = parts.slice(parts.slice(0, -1).findLastIndex((part) => NO_PART.test(part)) + 1).join('_')
    const name = own === 'total' && LOSS_GROUP.test(before) ? 'total_loss' : own
    // In "number of nan iterations" it is a word.
    if (/^[a-z]/i.test(value) && sign === ' of') continue
    figures.push({
      name,
      value: numberOf(value),
      of: of === undefined ? undefined : numberOf(of),
      // A logger that takes every value for a float writes its step with a point.
      isCount: /^[\d,]+$/.test(value) || (/^\d+\.0$/.test(value) && /["'](global_)?step["']: ?$/.test(before)),
      // A bar between two fields assigns nothing, but one in a row of a name and a value does.
      isAssigned: sign !== undefined && (!sign.includes('|') || /^\s*\|[^|]+\|[^|]+\|\s*$/.test(text)),
      split,
      before,
      after: text.slice(end, end + 12),
    })
    if (figures.length === MOST_FIGURES) break
  }
  return figures
}

/** The last of `train`, `val`, `eval`, `test`, `dev` and `best` that stands as a word of its own. */
export function splitIn(text: string): string | undefined {
  const word = text.match(SPLIT)?.at(-1)?.toLowerCase()
  return word && /^(train|val|eval|test|dev|best)/.exec(word)?.[0]
}

export function isNumber(text: string): boolean {
  return patterns().number.test(text)
}

export function numberOf(text: string): number {
  return Number(text.replaceAll(',', '').replace(/inf(inity)?/i, 'Infinity'))
}
