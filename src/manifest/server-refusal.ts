import {type Finding, finding} from '../contract/findings'
import {parseFieldPath} from './field-path'
import type {Manifest, SourcePlace} from './manifest'
import {redact} from './secrets'

export interface Refusal {
  message: string
  causes?: Array<{field?: string; message?: string; reason?: string}>
}

/** One located finding for each problem in the API server's refusal of an object. */
export function explainRefusal(manifest: Manifest, refusal: Refusal): Finding[] {
  const {object} = manifest
  const unknown = [...refusal.message.matchAll(/unknown field "([^"]*)"/g)].map(([message, field]) => ({
    message,
    field,
  }))
  const causes =
    unknown.length > 0 ? unknown : refusal.causes?.length ? refusal.causes : [{message: refusal.message, field: ''}]
  return causes.map(({field = '', message = refusal.message}) =>
    finding('invalid-manifest', redact(message, object), manifest.locate(parseFieldPath(field, object))),
  )
}

/** The place that a `Warning` header of the server is about. */
export function locateWarning(manifest: Manifest, text: string): SourcePlace {
  return manifest.locate(parseFieldPath(/\b(?:spec|metadata)\.[^\s:"]+/.exec(text)?.[0] ?? '', manifest.object))
}
