import {spawn} from 'node:child_process'
import {fileURLToPath} from 'node:url'

/** Starts each program in a process group of its own, which ends with the program or with this process. */
export class Processes {
  #reaper

  /** @param {string} folder removed once everything has been killed */
  constructor(folder) {
    const script = fileURLToPath(new URL('reaper.mjs', import.meta.url))
    // It holds our standard error open, so whoever reads that to its end knows that nothing is left.
    this.#reaper = spawn(process.execPath, [script, folder], {detached: true, stdio: ['pipe', 'ignore', 'inherit']})
  }

  spawn(command, args, options) {
    const child = spawn(command, args, {...options, detached: true})
    if (child.pid === undefined) return child
    this.#reaper.stdin.write(`+${child.pid}\n`)
    child.once('exit', () => {
      killGroup(child)
      this.#reaper.stdin.write(`-${child.pid}\n`)
    })
    return child
  }
}

function killGroup(child) {
  try {
    process.kill(-child.pid, 'SIGKILL')
  } catch {
    // The program left nothing behind.
  }
}
