// `npm run bench [-- NAME...]`: trainctl beside kubectl and stern, on the local cluster. Prints a Markdown table.

import {cpus} from 'node:os'
import {ApiClient} from '../test/cluster/api-client.mjs'
import {startLocalCluster} from '../test/cluster/local-cluster.mjs'
import {manyNodes, manyRuns} from './cluster-wide.mjs'
import {copying} from './copying.mjs'
import {hostileLogs} from './hostile-logs.mjs'
import {describing, idling, recreating, startUp, verdicts} from './latency.mjs'
import {Programs} from './measure.mjs'
import {manyJobs, manyLines, manyPods} from './scale.mjs'

// The large ones come last, since what they leave in the cluster slows it.
const MEASUREMENTS = {
  startUp,
  describing,
  verdicts,
  recreating,
  idling,
  hostileLogs,
  copying,
  manyRuns,
  manyLines,
  manyJobs,
  manyPods,
  manyNodes,
}

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(MEASUREMENTS)
const unknown = names.find((name) => !Object.hasOwn(MEASUREMENTS, name))
if (unknown) {
  console.error(`There is no measurement "${unknown}". They are: ${Object.keys(MEASUREMENTS).join(', ')}`)
  process.exit(2)
}

const {details, stop} = await startLocalCluster()
const api = new ApiClient(details.access)
try {
  if (!details.kubectl) throw new Error('The comparison needs kubectl on PATH.')
  const {gitVersion} = await api.get('/version')
  console.log(`Node ${process.version}, Kubernetes ${gitVersion}, ${cpus().length} cores of ${cpus()[0].model}\n`)
  console.log('| Work | Measured | Target | Met |\n|---|---|---|---|')
  for (const name of names) {
    for await (const [work, measured, target, isMet] of MEASUREMENTS[name]({
      api,
      access: details.access,
      programs: new Programs(details),
    })) {
      console.log(`| ${work} | ${measured} | ${target} | ${isMet ? 'yes' : '**no**'} |`)
      if (!isMet) process.exitCode = 1
    }
  }
} finally {
  api.close()
  await stop()
}
