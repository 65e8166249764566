// The log reader on lines that are built to make patterns backtrack, through `describe --from`.
import {mkdirSync, readFileSync, rmSync, writeFileSync} from 'node:fs'
import {join} from 'node:path'

const SAMPLE = new URL('../test/fixtures/logs/timeout-all-alike/dump.json', import.meta.url)
const UNITS = [
  'a',
  'a.',
  'a ',
  ' ',
  '[',
  '[rank1]:',
  'NCCL ',
  'Xid ',
  'gloo',
  'it/s',
  '1',
  'Error',
  'Assertion `',
  '{"',
]
const [LINES, LINE_BYTES] = [5000, 1600]
const MEGABYTES_PER_POD = (LINES * LINE_BYTES) / 1e6

function writeArtifacts(folder, podCount) {
  const dump = JSON.parse(readFileSync(SAMPLE, 'utf8'))
  const [snapshot] = dump.jobs
  const [model] = snapshot.pods
  const lines = Array.from({length: LINES}, (_, place) => ({
    time: dump.savedAt,
    text: ''.padEnd(LINE_BYTES, UNITS[place % UNITS.length]),
  }))
  mkdirSync(join(folder, 'logs/train'), {recursive: true})
  snapshot.logs = {}
  snapshot.pods = Array.from({length: podCount}, (_, index) => {
    const [name, uid] = [`train-worker-${index}`, `pod-${index}`]
    const labels = {...model.metadata.labels, 'training.kubeflow.org/replica-index': String(index)}
    snapshot.logs[`${uid}/pytorch/0`] = lines.slice(-200)
    writeFileSync(
      join(folder, `logs/train/${name}.${uid}.pytorch.0.log`),
      lines.map(({time, text}) => `${time} ${text}\n`).join(''),
    )
    return {...model, metadata: {...model.metadata, name, uid, labels}}
  })
  writeFileSync(join(folder, 'dump.json'), JSON.stringify(dump))
}

export async function* hostileLogs({programs}) {
  const runs = []
  for (const podCount of [3, 13]) {
    const folder = join(programs.folder, 'hostile')
    writeArtifacts(folder, podCount)
    const {env, read} = programs.probe()
    const startedAt = performance.now()
    await programs.trainctl(`describe --from ${folder}`, {env}).done
    runs.push({
      size: podCount * MEGABYTES_PER_POD,
      seconds: (performance.now() - startedAt) / 1000,
      memory: read().at(-1).megabytes,
    })
    rmSync(folder, {recursive: true})
  }
  const [small, large] = runs
  yield [
    `\`describe\` of ${large.size} MB of hostile logs, against ${small.size} MB`,
    `${large.seconds.toFixed(1)} s against ${small.seconds.toFixed(1)} s; ${Math.round(large.memory)} MB against ${Math.round(small.memory)} MB`,
    'linear; under 250 MB',
    large.seconds / large.size <= (1.2 * small.seconds) / small.size && large.memory < 250,
  ]
}
