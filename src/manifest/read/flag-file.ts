import {createReadStream} from 'node:fs'
import {CommandError} from '../../contract/command-error'
import {EXIT} from '../../contract/exit-codes'
import {finding} from '../../contract/findings'
import type {Hint} from '../../contract/hints'
import {mebibytes} from '../limits'
import {readUpTo} from './bounded-read'
import {decodeText} from './decode'

export const MOST_FILE_BYTES = 1024 * 1024

/** The text of a file of values that a flag names. `wanted` says what to give that flag. */
export async function readFlagFile(file: string, wanted: string): Promise<string> {
  const bytes = await readUpTo(MOST_FILE_BYTES, createReadStream(file)).catch(({code}: NodeJS.ErrnoException) => {
    const message = code === 'ENOENT' ? 'There is no such file.' : `This cannot be read (${code}).`
    throw fileError(file, undefined, message, wanted)
  })
  if (bytes) return decodeText(bytes, file)
  const message = `This is larger than the limit of ${mebibytes(MOST_FILE_BYTES)}.`
  throw fileError(file, undefined, message, 'Check that it is the file you meant.')
}

/** A fault in a file of settings or values. It has no excerpt, since such files hold tokens. */
export function fileError(file: string, line: number | undefined, message: string, hint: Hint): CommandError {
  return new CommandError(EXIT.invalid, [finding('invalid-settings', message, {hint, file, line})])
}
