import {isDeepStrictEqual} from 'node:util'
import {
  type Alias,
  isAlias,
  isMap,
  isScalar,
  isSeq,
  type ParsedNode,
  type Scalar,
  type YAMLMap,
  type YAMLSeq,
} from 'yaml'
import {quoted} from '../../base/phrases'
import {pastedCharacter, spaceInsideText} from '../../base/yaml-slips'
import {isRecord, setOwn} from '../../kube/api/fields'
import type {Mapping} from '../field-path'
import {mebibytes} from '../limits'
import {duplicateKey, tooDeep} from '../problems'
import {isUnsendable, numberAsKey, resolvePlain, UNSENDABLE} from '../scalars'
import type {ParsedDocument, Source, TextPosition, TextProblem} from '../source'
import {TEMPLATE} from './yaml-errors'

const STANDARD_TAG = 'tag:yaml.org,2002:'
const TYPE_OF_TAG: Record<string, string> = {int: 'number', float: 'number', bool: 'boolean', null: 'object'}
/** What a value costs beside its text, so that a flood of empty values counts too. */
const VALUE_SIZE = 16

interface Built {
  value: unknown
  children?: TextPosition['children']
}

interface Anchored extends Built {
  size: number
  depth: number
}

/** Turns the parser's nodes into the values that kubectl would make of them. One builder serves a whole file. */
export class ValueBuilder {
  private anchors = new Map<string, Anchored>()
  private warnings: NonNullable<ParsedDocument['warnings']> = []
  private readonly path: Array<string | number> = []
  private base = 0
  private size = 0
  private deepest = 0
  private aliasGrowth = 0

  constructor(private readonly source: Source) {}

  /** `base` is the offset in the file that the node's own offsets count from. */
  document(node: ParsedNode, base: number): ParsedDocument {
    this.anchors = new Map()
    this.warnings = []
    this.base = base
    const {value, children} = this.build(node)
    return {value, position: {offset: this.offsetOf(node), children}, warnings: this.warnings}
  }

  private build(node: ParsedNode | null): Built {
    if (node === null) return {value: null}
    if (isAlias(node)) return this.alias(node)
    const {size, deepest} = this
    this.deepest = 0
    this.reach(isScalar(node) ? 0 : 1, node)
    this.size += VALUE_SIZE
    if (node.anchor) this.anchors.delete(node.anchor)
    const built = isScalar(node) ? {value: this.scalar(node)} : this.collection(node)
    if (node.anchor)
      this.anchors.set(node.anchor, {...built, size: this.size - size, depth: this.deepest - this.path.length})
    this.deepest = Math.max(deepest, this.deepest)
    return built
  }

  private collection(node: YAMLSeq.Parsed | YAMLMap.Parsed): Built {
    return isSeq(node) ? this.list(node) : this.mapping(node)
  }

  private alias(node: Alias.Parsed): Built {
    const target = this.anchors.get(node.source)
    if (!target) {
      return {
        value: this.report(node, {
          message: 'This alias has no anchor that is complete above it in the same document.',
          hint: 'Anchors do not reach across a --- line. If this is text that starts with *, put it in quotes.',
        }),
      }
    }
    this.reach(target.depth, node)
    this.size += target.size
    this.aliasGrowth += target.size
    const limit = this.source.limits.aliasGrowth
    if (this.aliasGrowth > limit) {
      const message = `The aliases in this file expand to more than the limit of ${mebibytes(limit)}.`
      this.source.abandon(
        {message, hint: 'Look for aliases of anchors that hold aliases themselves.'},
        this.offsetOf(node),
      )
    }
    // A copy, so that a later change to one place does not show in the other.
    return {
      value: typeof target.value === 'object' ? structuredClone(target.value) : target.value,
      children: target.children,
    }
  }

  private scalar(node: Scalar.Parsed): unknown {
    const text = node.source
    this.size += text.length
    const tag = node.tag?.replace(STANDARD_TAG, '')
    if (tag === 'binary') return Buffer.from(text, 'base64').toString()
    const taggedType = tag !== undefined && Object.hasOwn(TYPE_OF_TAG, tag) ? TYPE_OF_TAG[tag] : undefined
    if (!taggedType && (tag !== undefined || node.type !== 'PLAIN')) return text
    const pasted = this.source.handWritten && pastedCharacter(text, 'value')
    if (pasted) return this.report(node, pasted)
    const doubt = spaceInsideText(text)
    if (doubt) this.warnings.push({...doubt, offset: this.offsetOf(node), path: [...this.path]})
    const value = resolvePlain(text)
    if (isUnsendable(value)) return this.report(node, UNSENDABLE[value.unsendable])
    if (!taggedType || typeof value === taggedType) return value
    return this.report(node, {message: `This value does not fit its tag !!${tag}.`, hint: 'Remove the tag.'})
  }

  private list(node: YAMLSeq.Parsed): Built {
    const children = new Map<number, TextPosition>()
    const value = node.items.map((item, index) => {
      const built = this.child(index, item)
      children.set(index, {offset: this.offsetOf(item), children: built.children})
      return built.value
    })
    return {value, children}
  }

  private mapping(node: YAMLMap.Parsed): Built {
    const value: Mapping = {}
    const children = new Map<string | number, TextPosition>()
    const written = new Map<string, number>()
    for (const pair of node.items) {
      if (isScalar(pair.key) && pair.key.type === 'PLAIN' && pair.key.source === '<<') {
        this.merge(pair.key, pair.value, value, children)
        continue
      }
      const key = this.key(pair.key, node)
      if (key === undefined) continue
      const offset = this.offsetOf(pair.key)
      const earlier = written.get(key)
      if (earlier === undefined) written.set(key, offset)
      const built = this.child(key, pair.value)
      // The same value twice loses nothing.
      if (earlier !== undefined && !isDeepStrictEqual(value[key], built.value))
        this.source.report(offset, duplicateKey(key, this.source.writtenLineAt(earlier)), [...this.path, key])
      setOwn(value, key, built.value)
      children.set(key, {offset, children: built.children})
    }
    return {value, children}
  }

  private key(node: ParsedNode, parent: YAMLMap.Parsed): string | undefined {
    if (isMap(node) && node.flow && parent.flow) return this.report(node, TEMPLATE)
    const pasted = isScalar(node) && node.type === 'PLAIN' ? pastedCharacter(node.source, 'key') : undefined
    if (pasted) return this.report(node, pasted)
    const {value} = this.build(node)
    if (value === undefined) return undefined
    if (typeof value === 'number' && isScalar(node)) return numberAsKey(value, node.source)
    if (typeof value !== 'object') return String(value)
    return this.report(node, {message: 'A key must be text, and this one is not.', hint: 'Put the key in quotes.'})
  }

  /** In kubectl, unlike in the YAML standard, a merge overrides the keys that are written above it. */
  private merge(
    key: ParsedNode,
    node: ParsedNode | null,
    into: Mapping,
    positions: Map<string | number, TextPosition>,
  ): void {
    const merged = new Set<string>()
    for (const item of isSeq(node) ? node.items : [node]) {
      const {value, children} = this.build(item)
      if (value === undefined) continue
      if (!isRecord(value)) {
        this.report(key, {
          message: 'The merge key << takes a mapping, or a list of mappings.',
          hint: 'Write it as <<: *anchor',
        })
        continue
      }
      for (const name of Object.keys(value).filter((name) => !merged.has(name))) {
        const earlier = positions.get(name)
        if (earlier && !isDeepStrictEqual(into[name], value[name])) this.warnOverridden(name, earlier, key)
        merged.add(name)
        setOwn(into, name, value[name])
        positions.set(name, children?.get(name) ?? {offset: this.offsetOf(key)})
      }
    }
  }

  private warnOverridden(name: string, {offset}: TextPosition, merge: ParsedNode): void {
    this.warnings.push({
      offset,
      path: [...this.path, name],
      message: `The << on line ${this.source.writtenLineAt(this.offsetOf(merge))} overrides this ${quoted(name)}, as it does in kubectl.`,
      hint: 'To keep this value, make << the first key of its mapping, and use it once: <<: [*first, *second]',
    })
  }

  private child(step: string | number, node: ParsedNode | null): Built {
    this.path.push(step)
    const built = this.build(node)
    this.path.pop()
    return built
  }

  private reach(levels: number, node: ParsedNode): void {
    this.deepest = Math.max(this.deepest, this.path.length + levels)
    if (this.deepest > this.source.limits.depth) this.source.abandon(tooDeep(this.source.limits), this.offsetOf(node))
  }

  private report(node: ParsedNode, problem: TextProblem): undefined {
    this.source.report(this.offsetOf(node), problem, this.path)
  }

  private offsetOf(node: ParsedNode): number {
    return this.base + node.range[0]
  }
}
