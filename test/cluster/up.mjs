// `npm run cluster`: keeps a local cluster up until Ctrl-C.
import {dirname} from 'node:path'
import {fileURLToPath} from 'node:url'
import {startLocalCluster} from './local-cluster.mjs'

const quoted = (text) => `'${text.replaceAll("'", `'\\''`)}'`

console.error('Starting etcd, the API server, the controller manager, the scheduler and a small node')
const {details, ended, stop} = await startLocalCluster().catch((error) => {
  console.error(error.message)
  process.exit(1)
})
const launcher = fileURLToPath(new URL('../../bin/trainctl.js', import.meta.url))

console.log(`
The cluster is up at ${details.access.server}. Its pods run as your own processes, and images are ignored.
In another terminal:

  export KUBECONFIG=${quoted(details.kubeconfig)}${details.kubectl ? ` PATH=${quoted(dirname(details.kubectl))}:"$PATH"` : ''}
  trainctl() { node ${quoted(launcher)} "$@"; }
  trainctl submit -f examples/estimate-pi.yaml --wait

To run tests on it instead of starting another:

  export TRAINCTL_TEST_CLUSTER=${quoted(details.folder)}

Ctrl-C stops it and removes everything in it.`)

let asked = false
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
  process.on(signal, () => {
    asked = true
    stop()
  })
}
await ended
process.exitCode = asked ? 0 : 1
