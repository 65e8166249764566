import {readFile, stat} from 'node:fs/promises'
import {basename} from 'node:path'
import {MANIFEST_LIMITS} from '../limits'
import {decodeText} from './decode'
import {holdsOnlyUntyped} from './parse'
import {KUSTOMIZATION_NAME} from './read'

/** A file with one of these at its top level was meant as a manifest, however broken. */
const MANIFEST_KEY = /^(api_?version|kind|metadata|spec)\b|"(apiVersion|kind|metadata|spec)"/im

/** The files among the inputs that are sound YAML for some other tool, such as a CI workflow or a kustomization. */
export async function foreignFiles(inputs: string[]): Promise<string[]> {
  const foreign: string[] = []
  for (const input of inputs) if (input !== '-' && (await isForeign(input))) foreign.push(input)
  return foreign
}

/** Whatever else is wrong with an input is left for the reader to report. */
async function isForeign(file: string): Promise<boolean> {
  try {
    const entry = await stat(file)
    if (!entry.isFile() || entry.size > MANIFEST_LIMITS.bytes) return false
    if (KUSTOMIZATION_NAME.test(basename(file)) || basename(file) === 'Chart.yaml') return true
    const text = decodeText(await readFile(file), file)
    return !MANIFEST_KEY.test(text) && holdsOnlyUntyped(text, file)
  } catch {
    return false
  }
}
