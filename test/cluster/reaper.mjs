// Outlives the cluster's process by a moment, however that ended, to kill what it started and remove its folder.
// Standard input carries "+PID" and "-PID" for each process group, and closes when the cluster's process is gone.
import {rmSync} from 'node:fs'
import {createInterface} from 'node:readline'
import {setTimeout as sleep} from 'node:timers/promises'

for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => {})

const groups = new Set()
for await (const line of createInterface({input: process.stdin})) {
  if (line.startsWith('+')) groups.add(Number(line.slice(1)))
  else groups.delete(Number(line.slice(1)))
}

// Bounded, because a zombie that nobody collects stays in its group for ever.
for (let round = 0; groups.size > 0 && round < 100; round++) {
  for (const group of groups) {
    try {
      process.kill(-group, 'SIGKILL')
    } catch {
      groups.delete(group)
    }
  }
  await sleep(20)
}
rmSync(process.argv[2], {recursive: true, force: true, maxRetries: 5})
