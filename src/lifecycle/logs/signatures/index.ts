import {GENERAL} from './general'
import {GPU} from './gpu'
import {HOST} from './host'
import {JAX_AND_TENSORFLOW} from './jax'
import {NCCL} from './nccl'
import {PEERS} from './peers'
import {SERVICES} from './services'
import type {Signature} from './signature'
import {TRAINING} from './training'

const isSymptom = (row: Signature): boolean => Boolean(row.isSymptom)
const OWN = [...GPU, ...HOST, ...NCCL, ...JAX_AND_TENSORFLOW, ...TRAINING, ...SERVICES]

/** The first row that matches any line of an error decides, so a cause comes before its symptoms. */
export const SIGNATURES: Signature[] = [
  ...OWN.filter((row) => !isSymptom(row)),
  ...OWN.filter(isSymptom),
  ...PEERS,
  ...GENERAL,
]

const ANY = SIGNATURES.map(({pattern}) => pattern)

export function hasSignature(text: string): boolean {
  return ANY.some((pattern) => pattern.test(text))
}

export function signatureNamed(id: string): Signature {
  const row = SIGNATURES.find((each) => each.id === id)
  if (!row) throw new Error(`There is no signature ${id}`)
  return row
}
