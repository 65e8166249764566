// `capacity` on a large cluster, and `history` with a full record. Rows are [work, measured, target, met].
import {readdirSync, readFileSync, writeFileSync} from 'node:fs'
import {join} from 'node:path'
import {race, requestsOf, seconds} from './measure.mjs'
import {createNamespace, inParallel, job, jobsIn, podsIn} from './objects.mjs'

const [NODES, PODS, RUNS] = [2000, 30_000, 5000]

export async function* manyRuns({api, programs}) {
  const namespace = await createNamespace(api, 'runs')
  await api.post(jobsIn(namespace), job('trial', 4, 'echo "step 9/9 loss 1.5"'))
  const env = {XDG_STATE_HOME: join(programs.folder, 'runs')}
  await programs.trainctl(`recreate trial -n ${namespace} --wait -y`, {env}).done
  const folder = join(env.XDG_STATE_HOME, 'trainctl', 'history')
  const uid = (await api.get(`${jobsIn(namespace)}/trial`)).metadata.uid
  for (const name of readdirSync(folder).filter((each) => each.startsWith(uid))) {
    const text = readFileSync(join(folder, name), 'utf8')
    for (let place = 2; place < RUNS; place++) {
      const other = String(place).padStart(8, '0') + uid.slice(8)
      writeFileSync(join(folder, name.replace(uid, other)), text.replaceAll(uid, other))
    }
  }
  let lines = 0
  const [time] = await race(5, async () => {
    lines = (await programs.trainctl(`history -n ${namespace}`, {env}).done).stdout.trimEnd().split('\n').length
  })
  yield ['`history` of 5,000 runs', seconds(time), 'under 1 s', time < 1000 && lines === RUNS + 1]
}

/** The nodes are only objects, so the cluster soon takes them for lost. That changes no cost here. */
export async function* manyNodes({api, programs}) {
  const namespace = await createNamespace(api, 'crowd')
  const allocatable = {cpu: '96', memory: '1Ti', pods: '110', 'nvidia.com/gpu': '8'}
  await inParallel(NODES, (place) =>
    api.post('/api/v1/nodes', {
      metadata: {name: `gpu-${place}`, labels: {'nvidia.com/gpu.product': 'NVIDIA-H100-80GB-HBM3'}},
      status: {allocatable, capacity: allocatable},
    }),
  )
  const env = Array.from({length: 10}, (_, place) => ({name: `SETTING_${place}`, value: `/mnt/data/value-${place}`}))
  await inParallel(PODS, (place) => {
    const resources = {limits: {cpu: '1', memory: '1Gi', ...(place < 3 * NODES && {'nvidia.com/gpu': '2'})}}
    const spec = {
      nodeName: `gpu-${place % NODES}`,
      tolerations: [{operator: 'Exists'}],
      containers: [{name: 'main', image: 'any', env, resources}],
    }
    return api.post(podsIn(namespace), {metadata: {name: `pod-${place}`}, spec})
  })
  const probe = programs.probe()
  let run
  const [own, other] = await race(
    1,
    async () => (run = await programs.trainctl('capacity -v', {env: probe.env}).done),
    () => programs.kubectl('get nodes,pods -A -o json', {onOutput: () => {}}).done,
  )
  const [megabytes, requests] = [Math.max(...probe.read().map((usage) => usage.megabytes)), requestsOf(run).length]
  yield [
    '`capacity` of 2,000 nodes and 30,000 pods, against `kubectl get nodes,pods -A -o json`',
    `${seconds(own)} against ${seconds(other)}; ${Math.round(megabytes)} MB; ${requests} requests`,
    'faster; under 300 MB; no request per node',
    run.stdout.includes(` ${8 * NODES} `) && own < other && megabytes < 300 && requests < NODES / 10,
  ]
}
