import {isRecord, valueAt} from '../kubernetes/fields'
import {LAST_APPLIED} from '../kubernetes/metadata'
import type {FieldPath, KubeObject} from '../kubernetes/objects'
import {isStandIn, MASK, maskCredentials, namesCredential} from '../text/credentials'
import {leavesOf} from './field-path'

/** These tie the objects together and carry the verdict, so they stay even if a password is `worker` or `Failed`. */
export const STRUCTURE =
  /^(apiVersion|kind|name|namespace|uid|nodeName|node|pod|container|rank|role|phase|type|status|reason|code|severity|time|restartPolicy)$|(Time|Timestamp|At)$/
const LABEL_MAP = /^(labels|matchLabels|nodeSelector)$/

/** `HF_TOKEN` and `redis-password` are the user's keys. `topologyKey`, `auth.py` and `example.com/job-key` are not. */
const SETTING_KEY = /^([A-Z\d_]+|[a-z\d_-]+)$/

/** `NAME: value` inside a string, as in a RayJob's `runtimeEnvYAML`. */
const EMBEDDED_SETTING = /^([ \t]*"?([\w.-]+)"?:[ \t]+)(\S.*)$/gm

/**
 * A copy of an object or a spec without what is a credential by its name, its place or its looks.
 * `maskKnown` also takes known values out of each text.
 */
export function withoutCredentials<T>(whole: T, maskKnown = (text: string): string => text): T {
  const mask = (value: unknown, name = ''): unknown => {
    if (typeof value === 'string') {
      if (name !== '' && namesCredential(name) && !isStandIn(value)) return MASK
      return maskCredentials(maskKnown(value)).replace(EMBEDDED_SETTING, (line, lead, key, setting) =>
        namesCredential(key) && !isStandIn(setting) ? lead + MASK : line,
      )
    }
    if (Array.isArray(value)) return value.map((item, place) => mask(item, flagOf(item, value[place - 1] ?? name)))
    if (!isRecord(value)) return value
    const field = ([key, child]: [string, unknown]): [string, unknown] => {
      if (LABEL_MAP.test(key) || (typeof child === 'string' && STRUCTURE.test(key))) return [key, child]
      // It repeats the whole object, in a form where nothing is safe to pick out.
      if (key === LAST_APPLIED) return [key, MASK]
      if (key === 'value') return [key, mask(child, String(value.name ?? ''))]
      if (key === 'args' && Array.isArray(value.command)) return [key, mask(child, String(value.command.at(-1)))]
      return [key, mask(child, SETTING_KEY.test(key) ? key : '')]
    }
    return Object.fromEntries(Object.entries(value).map(field))
  }
  return mask(whole) as T
}

/** `--token VALUE`, as two arguments. A switch such as `--use-auth` is followed by another flag. */
function flagOf(argument: unknown, previous: unknown): string {
  return typeof previous === 'string' && /^--?[\w.-]+$/.test(previous) && !String(argument).startsWith('--')
    ? previous
    : ''
}

/** Whether the value at `path` may be a Secret's data or a credential. */
export function isSensitive(object: KubeObject, path: FieldPath): boolean {
  if (/^secret$/i.test(object.kind)) {
    return path[0] === 'metadata' ? path[1] === 'annotations' : !/^(apiVersion|kind|type)$/.test(String(path[0]))
  }
  const last = path.at(-1)
  const name = last === 'value' ? valueAt(object, path.with(-1, 'name')) : last
  return typeof name === 'string' && namesCredential(name)
}

/** A function that takes the object's secret values out of a text that may echo them, such as a webhook's answer. */
export function redactor(object: KubeObject): (text: string) => string {
  const values = [...leavesOf(object)]
    .filter(([path, value]) => value !== null && typeof value !== 'boolean' && isSensitive(object, path))
    .flatMap(([path, value]) => echoesOf(String(value), path[0] === 'data'))
  const longestFirst = [...new Set(values)].filter((value) => value.trim() !== '').sort((a, b) => b.length - a.length)
  // A short value is also part of many harmless words, so it is masked only where it stands in quotes.
  const mask = (text: string, value: string): string =>
    value.length < 4 ? text.replaceAll(`"${value}"`, `"${MASK}"`) : text.replaceAll(value, MASK)
  return (text) => maskCredentials(longestFirst.reduce(mask, text))
}

function echoesOf(value: string, isBase64: boolean): string[] {
  const recoded = isBase64 ? Buffer.from(value, 'base64').toString() : Buffer.from(value).toString('base64')
  return [value, recoded].flatMap((form) => [form, form.trim(), JSON.stringify(form).slice(1, -1)])
}
