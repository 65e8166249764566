import {createHash, randomInt, randomUUID} from 'node:crypto'
import {SUBMITTER} from '../contract/submitter'
import {dropKeys, isRecord} from '../kube/api/fields'
import {LAST_APPLIED, withoutServerFields} from '../kube/api/metadata'
import type {KubeObject} from '../kube/api/objects'

/** Tells whether a create whose reply was lost made this job, or someone else did. */
export const SUBMISSION_ID = 'trainctl.dev/submission-id'

/** Tells whether a live job was made from this manifest. */
export const MANIFEST_HASH = 'trainctl.dev/manifest-hash'

/** Tells whether the ConfigMaps that came with a live job were these. Secrets are left out: a hash can be guessed. */
export const CONFIG_HASHES = 'trainctl.dev/config-hashes'

/** The API server's own alphabet, which cannot spell words. */
const SUFFIX_ALPHABET = 'bcdfghjklmnpqrstvwxz2456789'
const SUFFIX_LENGTH = 5
const LONGEST_PREFIX = 63 - SUFFIX_LENGTH

/** trainctl makes the name itself, so that a create can be looked up and repeated under one name. */
export function generatedName(prefix: string): string {
  const suffix = Array.from({length: SUFFIX_LENGTH}, () => SUFFIX_ALPHABET[randomInt(SUFFIX_ALPHABET.length)])
  return prefix.slice(0, LONGEST_PREFIX) + suffix.join('')
}

/** Gives the object as a person would keep it: with no namespace, and nothing that marks one submission. */
export function unstamped(object: KubeObject): KubeObject {
  const copy = structuredClone(object)
  dropKeys(copy, ['metadata'], ['namespace'])
  dropKeys(copy, ['metadata', 'annotations'], [SUBMISSION_ID, MANIFEST_HASH, CONFIG_HASHES, SUBMITTER, LAST_APPLIED])
  if (Object.keys(copy.metadata.annotations ?? {}).length === 0) dropKeys(copy, ['metadata'], ['annotations'])
  return copy
}

/** The same for a manifest however its keys are ordered and wherever its namespace is given. */
export function manifestHash(object: KubeObject): string {
  const copy = unstamped(object)
  const inKeyOrder = (_: string, value: unknown): unknown =>
    isRecord(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value
  return createHash('sha256').update(JSON.stringify(copy, inKeyOrder)).digest('hex').slice(0, 32)
}

/** The hash of the manifest that a live job came from, whether trainctl or `kubectl apply` made it. */
export function originHash({metadata: {annotations = {}}}: KubeObject): string | undefined {
  try {
    return annotations[MANIFEST_HASH] ?? manifestHash(JSON.parse(annotations[LAST_APPLIED] ?? ''))
  } catch {
    return undefined
  }
}

export function submissionIdOf(job: KubeObject): string | undefined {
  return job.metadata.annotations?.[SUBMISSION_ID]
}

/** Tells whether a live object has changed, whatever the server has written into it meanwhile. */
export function fingerprintOf(object: KubeObject): string {
  return manifestHash(withoutServerFields(object))
}

export function annotated(job: KubeObject, more: Record<string, string>): KubeObject {
  // Annotations of the wrong shape go as they are, for the server to refuse.
  if (job.metadata.annotations && !isRecord(job.metadata.annotations)) return job
  return {...job, metadata: {...job.metadata, annotations: {...job.metadata.annotations, ...more}}}
}

/** A copy that names this user as its submitter, or else nobody. */
export function signed(job: KubeObject, user: string | undefined): KubeObject {
  if (user) return annotated(job, {[SUBMITTER]: user})
  const copy = structuredClone(job)
  dropKeys(copy, ['metadata', 'annotations'], [SUBMITTER])
  return copy
}

/** A copy with trainctl's two annotations, under a submission id of its own. */
export function stamped(job: KubeObject, hash = hashOf(job) ?? manifestHash(job)): KubeObject {
  return annotated(job, {[SUBMISSION_ID]: randomUUID(), [MANIFEST_HASH]: hash})
}

/** A copy still counts as made from the manifest of its original, where that is known. */
export function stampedAsCopy(copy: KubeObject, original: KubeObject): KubeObject {
  return stamped(copy, originHash(original) ?? manifestHash(copy))
}

export function hashOf(job: KubeObject): string | undefined {
  return job.metadata.annotations?.[MANIFEST_HASH]
}

/** An attempt's id follows from the one before, so whoever comes later knows an attempt that was made unseen. */
function nextSubmissionId(id: string): string {
  const digits = createHash('sha256').update(id).digest('hex')
  return digits.replace(/^(.{8})(.{4})(.{4})(.{4})(.{12}).*/, '$1-$2-$3-$4-$5')
}

export function submissionIdFor(first: KubeObject, attempt: number): string | undefined {
  let id = submissionIdOf(first)
  for (let number = 1; id && number < attempt; number++) id = nextSubmissionId(id)
  return id
}

export function isOfSubmission(job: KubeObject, first: KubeObject, attempt: number): boolean {
  return submissionIdOf(job) !== undefined && submissionIdOf(job) === submissionIdFor(first, attempt)
}

const MOST_ATTEMPTS_SOUGHT = 1000

/** Whether the job has this submission id, or is a later attempt of the one that had. */
export function stemsFrom(job: KubeObject, id: string | undefined): boolean {
  for (let later = 0, each = id; each && later < MOST_ATTEMPTS_SOUGHT; later++, each = nextSubmissionId(each))
    if (each === submissionIdOf(job)) return true
  return false
}
