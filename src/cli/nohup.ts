import {fstatSync, readSync, statSync} from 'node:fs'
import {devNull} from 'node:os'
import {basename} from 'node:path'

/**
 * Node undoes nohup's work before any script runs, and a closed terminal must not make `--cleanup` delete the job of
 * someone who asked to outlast it. Two traces are left: bash and zsh put the program that they ran in `_`, and GNU nohup
 * replaces the keyboard with a /dev/null that cannot be read, which also reaches through a script.
 */
export function isUnderNohup(): boolean {
  if (basename(process.env._ ?? '') === 'nohup') return true
  try {
    if (fstatSync(0).rdev === statSync(devNull).rdev) readSync(0, Buffer.alloc(1))
    return false
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EBADF'
  }
}
