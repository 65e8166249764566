// Compiles trainctl's code, the supervisor in dist/ and Bun into one file.
import {execFileSync} from 'node:child_process'
import {mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync} from 'node:fs'
import {tmpdir} from 'node:os'
import {basename, dirname, join} from 'node:path'
import {fileURLToPath} from 'node:url'
import {thisPlatform} from './platforms.mjs'
import {runtimeFor} from './runtime.mjs'
import {withoutVariables} from './variables.mjs'

const here = (name) => fileURLToPath(new URL(name, import.meta.url))

/**
 * Machine code starts in half the time of bytecode. Bun makes it only for the platform that it runs on, and calls it
 * experimental, so it is kept to the one platform on which the whole suite runs.
 */
const codeFor = (platform) => (platform.name === 'linux-x64' && platform === thisPlatform() ? 'machine' : 'bytecode')

/** `first` is a script that runs before trainctl, for a measurement: the executable loads none from outside. */
export function buildExecutable(output, {platform = thisPlatform(), first = ''} = {}) {
  mkdirSync(dirname(output), {recursive: true})
  // Renamed into place, since a running executable cannot be written to.
  const draft = mkdtempSync(join(dirname(output), '.draft-'))
  // Bun writes its working folder into the executable, so that is not one of the checkout's.
  const modules = mkdtempSync(join(tmpdir(), 'trainctl-modules-'))
  try {
    execFileSync(process.execPath, [here('modules.mjs'), modules, first], {stdio: 'inherit'})
    const built = join(draft, basename(output))
    const runtime = join(draft, `runtime${platform.suffix}`)
    writeFileSync(runtime, withoutVariables(readFileSync(runtimeFor(platform))), {mode: 0o755})
    const given = [here('compile.mjs'), './main.js', built, `bun-${platform.name}`, runtime, codeFor(platform)]
    execFileSync(runtimeFor(thisPlatform()), ['--no-env-file', ...given], {cwd: modules, stdio: 'inherit'})
    renameSync(built, output)
  } finally {
    for (const folder of [draft, modules]) rmSync(folder, {recursive: true, force: true})
  }
  return output
}
