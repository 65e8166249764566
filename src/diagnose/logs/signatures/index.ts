import {onFirstUse} from '../../../base/remembered'
import {general} from './general'
import {gpu} from './gpu'
import {gpuFaults} from './gpu-faults'
import {host} from './host'
import {jaxAndTensorFlow} from './jax'
import {mpi} from './mpi'
import {nccl} from './nccl'
import {peers} from './peers'
import {services} from './services'
import type {Signature} from './signature'
import {training} from './training'

/** The first row that matches any line of an error decides, so a cause comes before its symptoms. */
export const signatures = onFirstUse((): Signature[] => {
  const own = [gpuFaults, gpu, host, nccl, mpi, jaxAndTensorFlow, training, services].flatMap((rows) => rows())
  return [...own.filter((row) => !row.isSymptom), ...own.filter((row) => row.isSymptom), ...peers(), ...general()]
})

export function hasSignature(text: string): boolean {
  return signatures().some(({pattern}) => pattern.test(text))
}

export function signatureNamed(id: string): Signature {
  const row = signatures().find((each) => each.id === id)
  if (!row) throw new Error(`There is no signature ${id}`)
  return row
}

/** Whether a warning of one signature can be the reason for an error of another. */
export function canExplain(warning: Signature, error: Signature): boolean {
  return Boolean(warning.explains) && warning.id !== error.id && (warning.bringsOn?.includes(error.id) ?? true)
}

/** The signature as it holds for one error, given all of that error's lines. */
export function withDetails(signature: Signature, lines: string[]): Signature {
  // A frame's source line can hold any words.
  const said = lines.filter((line, place) => !/^\s{4}/.test(line) || !/^\s{1,12}File "/.test(lines[place - 1] ?? ''))
  return {...signature, ...signature.details?.(said.join('\n'))}
}
