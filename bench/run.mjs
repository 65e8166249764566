// `npm run bench [-- BUILD... GROUP...]`: trainctl beside kubectl and stern, on the local cluster. Prints a table for each build.

import {cpus} from 'node:os'
import {ApiClient} from '../test/cluster/api-client.mjs'
import {startLocalCluster} from '../test/cluster/local-cluster.mjs'
import {manyNodes, manyRuns} from './cluster-wide.mjs'
import {copying} from './copying.mjs'
import {handingOver} from './handing-over.mjs'
import {hostileLogs} from './hostile-logs.mjs'
import {describing, idling, recreating, startUp, submitting, verdicts} from './latency.mjs'
import {logFile} from './log-file.mjs'
import {Programs} from './measure.mjs'
import {runningJobs} from './overview.mjs'
import {manyJobs, manyLines, manyPods} from './scale.mjs'
import {manyAttempts, supervising} from './supervisor.mjs'
import {sweeping} from './sweep.mjs'
import {unreadableLogs} from './unreadable-logs.mjs'

// The large ones come last, since what they leave in the cluster slows it.
const MEASUREMENTS = {
  startUp,
  describing,
  unreadableLogs,
  submitting,
  handingOver,
  verdicts,
  recreating,
  idling,
  supervising,
  manyAttempts,
  hostileLogs,
  logFile,
  copying,
  manyRuns,
  manyLines,
  sweeping,
  runningJobs,
  manyJobs,
  manyPods,
  manyNodes,
}

// Both builds ship the same supervisor, so these run with the first only.
const OF_THE_SUPERVISOR = ['supervising', 'manyAttempts']

const BUILDS = ['executable', 'node']

const words = process.argv.slice(2)
const known = [...BUILDS, ...Object.keys(MEASUREMENTS)]
const unknown = words.find((word) => !known.includes(word))
if (unknown) {
  console.error(`There is no build or measurement "${unknown}". They are: ${known.join(', ')}`)
  process.exit(2)
}

/** Those that were asked for, or all. */
function chosen(names) {
  const asked = names.filter((name) => words.includes(name))
  return asked.length > 0 ? asked : names
}

/** Each build gets a new cluster. */
async function measure(build) {
  const {details, stop} = await startLocalCluster()
  const api = new ApiClient(details.access)
  try {
    if (!details.kubectl) throw new Error('The comparison needs kubectl on PATH.')
    const programs = new Programs(details, build)
    const {gitVersion} = await api.get('/version')
    const runtime = programs.isExecutable ? 'The executable' : `Node ${process.version}`
    console.log(`\n${runtime}, Kubernetes ${gitVersion}, ${cpus().length} cores of ${cpus()[0].model}\n`)
    console.log('| Work | Measured | Target | Met |\n|---|---|---|---|')
    for (const name of chosen(Object.keys(MEASUREMENTS))) {
      if (OF_THE_SUPERVISOR.includes(name) && build !== chosen(BUILDS)[0]) continue
      const startedAt = performance.now()
      for await (const [work, measured, target, isMet] of MEASUREMENTS[name]({api, access: details.access, programs})) {
        console.log(`| ${work} | ${measured} | ${target} | ${isMet ? 'yes' : '**no**'} |`)
        if (!isMet) process.exitCode = 1
      }
      console.error(`(${name} took ${Math.round((performance.now() - startedAt) / 1000)} s)`)
    }
  } finally {
    api.close()
    await stop()
  }
}

for (const build of chosen(BUILDS)) await measure(build)
