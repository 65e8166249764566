import {sumOf} from '../base/sums'
import type {FileLine} from '../diagnose/files/log-file'
import {isStep} from '../diagnose/logs/activity'
import {type Block, endOf, lineEnd, lineStart, linesOf, partOf} from './blocks'

/** What may be part of an error, and how many bytes to keep on each side. The log's reader decides what it is. */
const MARKS = [
  {
    pattern: /Traceback \(most|Error: |Exception: |terminate called|Fatal Python|CANCELLED AT|Root Cause/g,
    margin: 16 << 10,
  },
  {pattern: /rror|RROR|NCCL WARN|Killed|core dumped|FATAL|panic: /g, margin: 1 << 10},
  {pattern: /operation timeout: |enqueued (?:NCCL )?work/g, margin: 0},
]
const WIDEST_MARGIN = Math.max(...MARKS.map(({margin}) => margin))
/** A log can repeat an error on every line, so the work on each block is bounded. */
const MOST_HITS = 12
const MOST_ALIKE = 2
const MOST_SHAPES = 10_000
/** This much is kept of the first troubles since the last steps, and as much of the latest. */
const KEPT_BYTES = 512 << 10
const STEPS_TO_OUTLIVE = 3

interface Excerpt {
  offset: number
  bytes: number
  lines: FileLine[]
}

/** Keeps the lines around the errors of a long log that no steps have followed, in bounded memory. */
export class Troubles {
  private first: Excerpt[] = []
  private latest: Excerpt[] = []
  private steps: Excerpt[] = []
  private readonly shapes = new Map<string, number>()
  private before: Block | undefined
  /** Lines are kept up to the first of these, and wanted up to the second. */
  private keptTo = 0
  private wantedTo = 0

  /** With the last steps, which show the reader where the trouble began. */
  get lines(): FileLine[] {
    const kept = [...this.first, ...this.latest]
    const isNew = ({offset}: Excerpt): boolean =>
      !kept.some((each) => offset >= each.offset && offset < each.offset + each.bytes)
    return [...kept, ...this.steps.filter(isNew)].sort((a, b) => a.offset - b.offset).flatMap(({lines}) => lines)
  }

  take(block: Block): void {
    const {text} = block
    const ending = linesOf({...block, text: text.slice(lineStart(text, text.length, STEPS_TO_OUTLIVE - 1))})
    const trainsOn = ending.length >= STEPS_TO_OUTLIVE && ending.every((line) => isStep(line.text))
    if (trainsOn) this.forgetBefore(endOf(block))
    const spans = trainsOn ? [] : this.spansIn(text)
    if (this.wantedTo > block.offset && !trainsOn) spans.push([0, this.wantedTo - block.offset])
    for (const [from, to] of spans.sort(([a], [b]) => a - b)) {
      if (from < 0 && this.before) this.keep(this.before, this.before.text.length + from, this.before.text.length)
      this.keep(block, from, to)
      this.wantedTo = Math.max(this.wantedTo, block.offset + to)
    }
    this.before = block
  }

  /** Takes a line that tells of a step. */
  pass(offset: number, line: FileLine): void {
    this.steps = [...this.steps.slice(1 - STEPS_TO_OUTLIVE), {offset, bytes: 0, lines: [line]}]
    // The other processes may finish a step or two after one has died.
    if (this.steps.length === STEPS_TO_OUTLIVE) this.forgetBefore((this.steps[0]?.offset ?? 0) - WIDEST_MARGIN)
  }

  private forgetBefore(offset: number): void {
    const [oldest] = this.first
    if (!oldest || oldest.offset + oldest.bytes > offset) return
    const left = [...this.first, ...this.latest].filter((each) => each.offset + each.bytes > offset)
    this.first = []
    this.latest = []
    this.shapes.clear()
    for (const each of left) this.add(each)
  }

  private spansIn(text: string): [from: number, to: number][] {
    const spans: [number, number][] = []
    for (const {pattern, margin} of MARKS) {
      pattern.lastIndex = 0
      for (let hits = 0; hits < (margin ? MOST_HITS : 20 * MOST_HITS) && pattern.test(text); hits++) {
        const [from, to] = [lineStart(text, pattern.lastIndex - 1), lineEnd(text, pattern.lastIndex)]
        if (margin === 0 || this.isNews(margin, text.slice(from, to))) spans.push([from - margin, to + margin - 1])
        pattern.lastIndex = to
      }
    }
    return spans
  }

  private isNews(margin: number, line: string): boolean {
    if (this.shapes.size > MOST_SHAPES) this.shapes.clear()
    const shape = `${margin} ${line.slice(0, 200).replace(/\d[\da-f]*/g, '')}`
    const times = (this.shapes.get(shape) ?? 0) + 1
    this.shapes.set(shape, times)
    return times <= MOST_ALIKE
  }

  private keep(block: Block, from: number, to: number): void {
    const start = Math.max(this.keptTo - block.offset, lineStart(block.text, from))
    const end = lineEnd(block.text, to)
    if (start >= end) return
    const part = partOf(block, start, end)
    this.keptTo = endOf(part)
    let lines: FileLine[] | undefined
    // A slice would hold on to its whole block. Most excerpts are dropped, so none is decoded before it is needed.
    const copy = {...part, text: Buffer.from(part.text, 'latin1').toString('latin1')}
    this.add({
      offset: part.offset,
      bytes: part.text.length,
      get lines(): FileLine[] {
        lines ??= linesOf(copy)
        return lines
      },
    })
  }

  private add(excerpt: Excerpt): void {
    const isFull = (all: Excerpt[]): boolean => sumOf(all, ({bytes}) => bytes + 200) > KEPT_BYTES
    if (this.latest.length === 0 && !isFull(this.first)) this.first.push(excerpt)
    else this.latest.push(excerpt)
    while (isFull(this.latest)) this.latest.shift()
  }
}
