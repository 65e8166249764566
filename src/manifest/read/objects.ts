import {quoted} from '../../base/phrases'
import {folded} from '../../base/suggestions'
import {finding} from '../../contract/findings'
import {isRecord} from '../../kube/api/fields'
import type {FieldPath, KubeObject} from '../../kube/api/objects'
import {isWithin, type Mapping} from '../field-path'
import {MAX_PROBLEMS} from '../limits'
import type {Manifest} from '../manifest'
import {describeType, KUSTOMIZATION} from '../problems'
import {type ParsedDocument, positionAt, type Source, type TextProblem} from '../source'
import {visibleCause} from './yaml-errors'

type ShapeProblem = TextProblem & {path: FieldPath}

export interface Item {
  value: unknown
  /** Where it is in its document: empty, or `items[3]` in a List. */
  path: FieldPath
}

const NOT_AN_OBJECT = 'This is not a Kubernetes object: it has no apiVersion and no kind.'
const OBJECT_HINT = 'A manifest starts with apiVersion, kind and metadata. Check that this is the file you meant.'
const EXAMPLES = {apiVersion: 'apiVersion: batch/v1', kind: 'kind: Job', name: 'name: my-job'}

/** The Kubernetes objects of a document. What is not one is reported to `source`. */
export function manifestsOf(source: Source, document: ParsedDocument): Manifest[] {
  if (document.value === null) return []
  return itemsOf(document.value).flatMap(({value, path: prefix}) => {
    const root = positionAt(document.position, prefix)
    const problems = shapeProblems(value)
    for (const {path, ...problem} of problems) {
      const {offset} = positionAt(root, path)
      const cause = isRecord(value) ? undefined : visibleCause(source.textOfLine(source.lineAt(offset)).slice(0, 2000))
      source.report(offset, cause ?? problem, path)
    }
    if (problems.length > 0) return []
    const warnings = (document.warnings ?? [])
      .slice(0, MAX_PROBLEMS)
      .filter(({path}) => isWithin(path, prefix))
      .map(({offset, path, message, hint}) =>
        finding('invalid-manifest', message, {
          severity: 'warning',
          hint,
          ...source.place(offset, path.slice(prefix.length)),
        }),
      )
    const manifest: Manifest = {
      object: asObject(value),
      locate: (path = []) => source.place(positionAt(root, path).offset, path),
      ...(warnings.length > 0 && {warnings}),
    }
    return [manifest]
  })
}

/** The value itself, or the items of a List. Those of a typed list, such as a JobList, may leave their kind out. */
export function itemsOf(value: unknown, path: FieldPath = []): Item[] {
  if (!isRecord(value) || typeof value.kind !== 'string' || !value.kind.endsWith('List')) return [{value, path}]
  const {apiVersion, kind, items} = value
  if (items === null) return []
  if (!Array.isArray(items)) return [{value, path}]
  return items.flatMap((item, index) => {
    const inherits = isRecord(item) && kind !== 'List' && !item.kind && !item.apiVersion
    return itemsOf(inherits ? {...item, apiVersion, kind: kind.slice(0, -'List'.length)} : item, [
      ...path,
      'items',
      index,
    ])
  })
}

/** For a value with no shape problems. */
export function asObject(value: unknown): KubeObject {
  const object = value as KubeObject
  object.metadata.name ??= ''
  return object
}

export function shapeProblems(value: unknown): ShapeProblem[] {
  if (!isRecord(value)) {
    const hint = Array.isArray(value)
      ? 'Separate objects with --- lines, or make them the items of a "kind: List".'
      : OBJECT_HINT
    return [{path: [], message: `This is ${describeType(value)}, and not a Kubernetes object.`, hint}]
  }
  if (value.kind === 'Kustomization' && !/^kustomize\.toolkit/.test(String(value.apiVersion))) {
    return [{path: ['kind'], ...KUSTOMIZATION}]
  }
  if (value.kind === 'List') {
    return [
      miscased(value, [], 'items') ?? {
        path: ['items'],
        message: 'This List has no list of items.',
        hint: 'Put its objects under "items:", each after a dash.',
      },
    ]
  }
  if (isUntyped(value)) return [{path: [], message: NOT_AN_OBJECT, hint: OBJECT_HINT}]
  const problems = [requiredText(value, [], 'apiVersion'), requiredText(value, [], 'kind'), ...metadataProblems(value)]
  return problems.filter((problem) => problem !== undefined)
}

/** A mapping with neither apiVersion nor kind, in any spelling. */
export function isUntyped(value: unknown): boolean {
  return isRecord(value) && !Object.keys(value).some((key) => /^(api_?version|kind)$/i.test(key))
}

function metadataProblems(object: Mapping): Array<ShapeProblem | undefined> {
  const {metadata} = object
  const path = ['metadata']
  if (!isRecord(metadata)) {
    const message =
      metadata === undefined
        ? 'The object has no metadata.'
        : `metadata is ${describeType(metadata)}, and must be a mapping.`
    return [
      miscased(object, [], 'metadata') ?? {
        path,
        message,
        hint: `Write "metadata:", and indented below it "${EXAMPLES.name}".`,
      },
    ]
  }
  const unnamed = !(metadata.name ?? '') && !metadata.generateName && typeof (metadata.name ?? '') === 'string'
  return [
    unnamed ? (miscased(metadata, path, 'generateName') ?? requiredText(metadata, path, 'name')) : undefined,
    ...['name', 'generateName', 'namespace'].map((key) => notText(metadata, path, key)),
    ...['labels', 'annotations']
      .filter((key) => !isRecord(metadata[key] ?? {}))
      .map((key) => ({
        path: [...path, key],
        message: `${key} is ${describeType(metadata[key])}, and must be a mapping.`,
        hint: 'Write each as "key: value" on a line of its own, with no dash.',
      })),
  ]
}

function requiredText(parent: Mapping, path: FieldPath, key: keyof typeof EXAMPLES): ShapeProblem | undefined {
  if ((parent[key] ?? '') !== '') return notText(parent, path, key)
  return (
    miscased(parent, path, key) ?? {
      path: [...path, key],
      message: `The object has no ${key}.`,
      hint: `Add one, such as "${EXAMPLES[key]}".`,
    }
  )
}

function notText(parent: Mapping, path: FieldPath, key: string): ShapeProblem | undefined {
  const value = parent[key] ?? ''
  if (typeof value === 'string') return undefined
  const hint = typeof value === 'object' ? `Write it on one line, as "${key}: text".` : 'Put it in quotes.'
  return {
    path: [...path, key],
    message: `${key} must be a string, and YAML reads this one as ${describeType(value)}.`,
    hint,
  }
}

function miscased(parent: Mapping, path: FieldPath, key: string): ShapeProblem | undefined {
  const written = Object.keys(parent).find((other) => other !== key && folded(other) === folded(key))
  if (written === undefined) return undefined
  return {
    path: [...path, written],
    message: `The key ${quoted(written)} must be spelt "${key}": keys are case-sensitive.`,
    hint: `Write "${key}:".`,
  }
}
