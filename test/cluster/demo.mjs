// `npm run demo`: a tour of trainctl on a local cluster that lasts as long as the tour.
import {spawn} from 'node:child_process'
import {once} from 'node:events'
import {readFileSync} from 'node:fs'
import {join} from 'node:path'
import {fileURLToPath} from 'node:url'
import {ApiClient} from './api-client.mjs'
import {startLocalCluster} from './local-cluster.mjs'

const root = fileURLToPath(new URL('../..', import.meta.url))

console.log('Starting a local cluster: a real etcd, API server, controller manager and scheduler, and a small node.')
const {details, stop} = await startLocalCluster().catch((error) => {
  console.error(error.message)
  process.exit(1)
})
const api = new ApiClient(details.access)
const env = {...process.env, KUBECONFIG: details.kubeconfig, XDG_STATE_HOME: join(details.folder, 'state')}

async function show(caption, command, {expected = 0, input, pipedFrom = '', script} = {}) {
  console.log(`\n# ${caption}\n$ ${pipedFrom}trainctl ${command}${script ? ` '${script}'` : ''}`)
  const args = [join(root, 'bin', 'trainctl.js'), ...command.split(' '), ...(script ? [script] : [])]
  const child = spawn(process.execPath, args, {
    cwd: root,
    env,
    stdio: [input ? 'pipe' : 'inherit', 'inherit', 'inherit'],
  })
  child.stdin?.end(input)
  const [code] = await once(child, 'exit')
  console.log(`[exit ${code}]`)
  if (code !== expected) throw new Error(`The demo expected exit ${expected}.`)
}

async function showResults(job) {
  const pods = '/api/v1/namespaces/default/pods'
  console.log('\n# What it computed:')
  for (const {metadata} of (await api.get(`${pods}?labelSelector=job-name%3D${job}`)).items) {
    process.stdout.write(await api.text(`${pods}/${metadata.name}/log?tailLines=1`))
  }
}

try {
  await show('Run a command on two nodes, with no manifest.', 'run --image busybox --nodes 2 --name hello -- sh -c', {
    script: 'echo "rank $RANK of $WORLD_SIZE meets the others at $MASTER_ADDR"',
  })
  await show('Submit a manifest of four ranks, and wait for the verdict.', 'submit -f examples/estimate-pi.yaml --wait')
  await showResults('estimate-pi')
  await show('This job fails, and the exit code says so.', 'submit -f examples/diverging-fit.yaml --wait', {
    expected: 1,
  })
  await show('Ask why.', 'describe fit-line')
  await show('Lower the learning rate, and run it again under the same name.', 'recreate -f - --wait', {
    pipedFrom: `sed 's/"1.5"/"0.5"/' examples/diverging-fit.yaml | `,
    input: readFileSync(join(root, 'examples', 'diverging-fit.yaml'), 'utf8').replace('"1.5"', '"0.5"'),
  })
  await showResults('fit-line')
} catch (error) {
  console.error(error.message)
  process.exitCode = 1
} finally {
  api.close()
  await stop()
  console.log('\nThe cluster is stopped. `npm run cluster` keeps one up to play with.')
}
