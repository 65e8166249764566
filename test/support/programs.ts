import {execFile} from 'node:child_process'
import {mkdirSync, symlinkSync, writeFileSync} from 'node:fs'
import {join} from 'node:path'
import {promisify} from 'node:util'
import {buildExecutable} from '../../bin/executable/executable.mjs'
import {LAUNCHER, ROOT} from './paths'

export type Build = 'node' | 'executable'

export interface Programs {
  build: Build
  /** It is alone in its folder, under the name `trainctl`. */
  usual: string
  /** The same, with its clock `SKEW_MS` ahead. */
  skewed: string
}

const SKEWED_CLOCK = join(ROOT, 'test', 'support', 'skewed-clock.cjs')

/** Builds what a run of the end-to-end tests starts as trainctl. */
export async function buildPrograms(build: Build, scratch: string): Promise<Programs> {
  if (!process.env.TRAINCTL_TEST_NO_BUILD) await promisify(execFile)(process.execPath, [join(ROOT, 'bin', 'build.mjs')])
  const [usual, skewed] = [join(scratch, 'bin', 'trainctl'), join(scratch, 'skewed-trainctl')]
  mkdirSync(join(scratch, 'bin'))
  if (build === 'executable') {
    buildExecutable(usual)
    // In machine code, Date cannot be replaced.
    buildExecutable(skewed, {first: SKEWED_CLOCK, code: 'bytecode'})
  } else {
    symlinkSync(LAUNCHER, usual)
    writeFileSync(skewed, `#!/bin/sh\nexec node --require '${SKEWED_CLOCK}' -- '${LAUNCHER}' "$@"\n`, {mode: 0o755})
  }
  return {build, usual, skewed}
}
