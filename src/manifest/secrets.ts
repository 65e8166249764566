import {valueAt} from '../kubernetes/fields'
import type {FieldPath, KubeObject} from '../kubernetes/objects'
import {leavesOf} from './field-path'

export const MASK = '***'

const CREDENTIAL_WORD =
  /(^|_)(\w*(token|secret|password|passwd|passphrase|apikey|credential)|secrets|credentials|key|pass|pwd|pw|pat|auth|authorization|dsn|cookie|webhook|sas|connection_string)\d*(_|$)/

/** Names of a setting about a credential, or of where one is kept. */
const NOT_THE_CREDENTIAL =
  /_(name|ref|file|path|dir|seconds)$|^(key|secret|topology_key|image_pull_secrets|automount_\w+)$/

const TOKEN_SHAPE =
  /\b(?:hf_|gh[pousr]_|github_pat_|glpat-|sk-|xox[a-z]-|AKIA|ASIA|AIza|eyJ|wandb_v1_)[\w.+/=-]{12,}|(?<=:\/\/[^\s:/@]{0,100}:)[^\s@]{1,200}(?=@)|(?<=\b(?:Bearer|Basic) )[\w.+/=-]{8,}/g

/** `HF_TOKEN`, `dbPassword` and `--api-key` are; `MAX_TOKENS`, `TOKENIZER` and `secretName` are not. */
export function namesCredential(name: string): boolean {
  const words = name
    .slice(-100)
    .replace(/([a-z])([A-Z])/g, '$1_$2')
    .toLowerCase()
    .replace(/[^a-z\d]+/g, '_')
  return name === 'KEY' || name === 'SECRET' || (CREDENTIAL_WORD.test(words) && !NOT_THE_CREDENTIAL.test(words))
}

/** Masks what is a credential by its looks: a known token prefix, a password in a URL, `--token=...`. */
export function maskCredentials(text: string): string {
  return text
    .replace(TOKEN_SHAPE, MASK)
    .replace(/(?<![\w-])([\w-]+=|--[\w-]+ +(?!-))(?=(\\?"[^"]*"|'[^']*'|[^\s"']+))/g, (lead: string) =>
      namesCredential(lead.replace(/[= ]+$/, '')) ? `${lead}\0` : lead,
    )
    .replace(/\0(\\?"[^"]*"|'[^']*'|[^\s"']+)/g, MASK)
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
