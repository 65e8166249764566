import {chmodSync} from 'node:fs'
import {delimiter, join} from 'node:path'
import {LAUNCHER} from './paths'
import type {Sandbox} from './sandbox'

/** Variables under which a shell finds the built bundle as `trainctl`. */
export function trainctlOnPath(sandbox: Sandbox) {
  const script = sandbox.write('.bin/trainctl', `#!/bin/sh\nexec '${process.execPath}' '${LAUNCHER}' "$@"\n`)
  chmodSync(join(sandbox.cwd, script), 0o755)
  return {PATH: [join(sandbox.cwd, '.bin'), sandbox.env.PATH].join(delimiter)}
}
