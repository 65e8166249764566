import {CommandError, usageError} from '../../contract/command-error'
import {EXIT} from '../../contract/exit-codes'
import {hintOf} from '../../contract/hints'
import type {JobKind} from '../../kinds/job-kind'
import {jobKindsIn, KIND_IDS, kindNamed} from '../../kinds/registry'
import type {Manifest} from '../../manifest/manifest'
import {namespaceClash} from '../../submission/draft'
import {listOf, shorten} from '../../text/phrases'
import {shellLine} from '../../text/shell'

/** A job as the user names it. With no kind it may be of any. */
export interface JobReference {
  name: string
  kind?: JobKind
  namespace?: string
}

const JOB_NAME = /^[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?$/

/** Reads `NAME...`, `KIND/NAME...` and `KIND NAME...`. */
export function parseReferences(words: string[]): JobReference[] {
  const [first = '', ...rest] = words
  const kind = rest.length > 0 && !rest.some((word) => word.includes('/')) ? kindNamed(first) : undefined
  return kind ? rest.map((name) => ({kind, name: checked(name)})) : words.map(parseReference)
}

function parseReference(word: string): JobReference {
  if (/\.(ya?ml|json)$/i.test(word) && !JOB_NAME.test(word)) {
    throw usageError(`"${word}" looks like a file, not a job.`, hintOf('Name a file with -f:', shellLine('-f', word)))
  }
  const slash = word.indexOf('/')
  if (slash < 0) return {name: checked(word)}
  return {kind: knownKind(word.slice(0, slash)), name: checked(word.slice(slash + 1))}
}

export function knownKind(spelling: string): JobKind {
  const kind = kindNamed(spelling)
  if (kind) return kind
  throw usageError(
    `"${shorten(spelling, 60)}" is not a kind of job that trainctl knows.`,
    `The kinds are ${listOf(KIND_IDS, KIND_IDS.length)}.`,
  )
}

function checked(name: string): string {
  if (JOB_NAME.test(name)) return name
  throw usageError(
    name === '' ? 'The job name is empty.' : `"${shorten(name, 80)}" cannot be the name of a job.`,
    hintOf('A name has lower-case letters, digits, "-" and ".". To see the jobs:', 'trainctl list'),
  )
}

/** The jobs that files name. */
export function referencesIn(manifests: Manifest[], namespaceFlag: string | undefined): JobReference[] {
  const kinds = jobKindsIn(manifests.map(({object}) => object))
  const references = manifests.flatMap((manifest, place) => {
    const kind = kinds[place]
    if (!kind) return []
    const {name, generateName} = manifest.object.metadata
    if (!name) {
      throw usageError(
        `${manifest.locate().file} has generateName "${generateName}", so it names no job.`,
        hintOf('Give the name that submit printed. To see the jobs:', 'trainctl list'),
      )
    }
    const clash = namespaceClash(manifest, namespaceFlag)
    if (clash.length > 0) throw new CommandError(EXIT.invalid, clash)
    return [{kind, name: checked(name), namespace: manifest.object.metadata.namespace || namespaceFlag}]
  })
  if (references.length === 0)
    throw usageError('The input holds no job.', 'Give a file with a job in it, or name the job.')
  return references
}
