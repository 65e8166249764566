import {lstatSync} from 'node:fs'
import {devNull} from 'node:os'
import {CommandError} from '../contract/command-error'
import {EXIT} from '../contract/exit-codes'
import {finding} from '../contract/findings'
import {builtInKinds} from '../kinds/built-in'
import type {Kinds} from '../kinds/kinds'
import {configFile} from '../local/folders'

/** The one place where the set of kinds is made. All code below the command line is handed it. */
export async function knownKinds(): Promise<Kinds> {
  const builtIn = builtInKinds()
  const named = process.env.TRAINCTL_KINDS
  const file = named || configFile('kinds.yaml')
  if (!named && !isThere(file)) return builtIn
  const {readDeclarations} = await import('../manifest/read/declarations')
  const remedy = named ? 'Check the path in TRAINCTL_KINDS, or unset it.' : 'Mend it, or move it away.'
  const declared = await readDeclarations(file, builtIn, remedy)
  // With its kind undeclared, a job beside another would be applied as a companion, and never judged.
  if (named && named !== devNull && declared.length === 0)
    throw new CommandError(EXIT.invalid, [finding('invalid-settings', 'This declares no kind.', {file, hint: remedy})])
  return builtIn.withDeclared(declared)
}

/** A broken link is there, and is reported. A home folder that may not be entered, as in many pods, has no file. */
function isThere(file: string): boolean {
  try {
    return lstatSync(file, {throwIfNoEntry: false}) !== undefined
  } catch {
    return false
  }
}
