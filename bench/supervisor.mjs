// What a supervisor's own process uses, in its pod. Rows are [work, measured, target, met].
import {writeFileSync} from 'node:fs'
import {join} from 'node:path'
import {setTimeout as sleep} from 'node:timers/promises'
import {median, until} from './measure.mjs'
import {createNamespace, job, podsIn} from './objects.mjs'
import {processOf, usageOf} from './process-usage.mjs'

const [MOST_MEGABYTES, MOST_PERCENT] = [128, 0.5]
const [SETTLING_MS, MEASURED_MS] = [60_000, 120_000]
const [RANKS, ATTEMPTS, CRASHES] = [4, 50, 3]

const STEP = 'step %d/100000 loss 1.%d lr 0.0003 tokens_per_second 51200\\n'
/** The first lines fill the tails that a wait keeps, as hours of training would. */
const FIRST_STEPS = `i=0; while [ $((i += 1)) -lt 1000 ]; do printf '${STEP}' $i $((99999 - i)); done`
const TRAINING = `${FIRST_STEPS}; while sleep 1; do printf '${STEP}' $((i += 1)) $((99999 - i)); done`

/** Submits a job in a namespace, and gives its supervisor's process and a way to read its record. */
async function supervised({api, programs}, namespace, manifest, flags = '') {
  const {name} = manifest.metadata
  const file = join(programs.folder, `${name}.json`)
  writeFileSync(file, JSON.stringify(manifest))
  await programs.trainctl(`submit -f ${file} -n ${namespace} --supervise --wait=false ${flags}`.trim()).done
  const record = async () => {
    const {data} = await api.get(`/api/v1/namespaces/${namespace}/configmaps/${name}-trainctl-record`)
    return JSON.parse(data['record.json'])
  }
  const {items} = await api.get(`${podsIn(namespace)}?labelSelector=job-name=${(await record()).supervisor}`)
  const [{metadata, spec}] = items
  const pid = await until(`the supervisor of ${name}`, () => processOf(metadata.name, spec.containers[0].command), 5000)
  return {pid, record}
}

export async function* supervising(bench) {
  const namespace = await createNamespace(bench.api, 'supervising')
  const cases = [
    ['plain', '', 'following', `follows ${RANKS} ranks that each print a step every second`],
    ['guarded', '--stall-timeout 10m', 'following', 'does so with `--stall-timeout`'],
    ['next', '--after plain', 'waiting', 'waits for that job, with `--after`'],
  ]
  const supervisors = []
  for (const [name, flags] of cases)
    supervisors.push(await supervised(bench, namespace, job(name, RANKS, TRAINING), flags))
  await sleep(SETTLING_MS)
  const before = supervisors.map(({pid}) => usageOf(pid))
  await sleep(MEASURED_MS)
  const after = supervisors.map(({pid}) => usageOf(pid))
  for (const [place, [name, , expected, work]] of cases.entries()) {
    const {stage} = await supervisors[place].record()
    if (stage !== expected) throw new Error(`The supervisor of ${name} is ${stage}, and not ${expected}.`)
    const [first, last] = [before[place], after[place]]
    const percent = (100 * (last.cpuMs - first.cpuMs)) / (last.at - first.at)
    yield [
      `A supervisor that ${work}`,
      `${percent.toFixed(2)}% of a core; ${Math.round(last.peakMegabytes)} MB`,
      `under ${MOST_PERCENT}%; under ${MOST_MEGABYTES} MB`,
      percent < MOST_PERCENT && last.peakMegabytes < MOST_MEGABYTES,
    ]
  }
  await bench.programs.trainctl(`delete next guarded plain -n ${namespace} --yes`).done
}

/** The pause after a crash doubles, so only the first attempts crash. In the others, the last rank never starts. */
function unluckyJob(folder) {
  const crash = `${FIRST_STEPS}; sleep 3; echo "RuntimeError: CUDA error: uncorrectable ECC error encountered"; exit 1`
  const crashes = `[ "$TRAINCTL_ATTEMPT" -le ${CRASHES} ]`
  // An init container is not told which attempt it belongs to, so the last one to crash leaves a mark.
  const mark = join(folder, 'has-crashed')
  const leaveMark = `[ "$TRAINCTL_ATTEMPT" -lt ${CRASHES} ] || (sleep 2; touch ${mark})`
  const manifest = job('unlucky', RANKS, `if ${crashes}; then ${leaveMark}; ${crash}; fi; ${TRAINING}`)
  const {spec} = manifest.spec.template
  const hold = `[ ! -e ${mark} ] || [ "$JOB_COMPLETION_INDEX" -lt ${RANKS - 1} ] || exec sleep 3600`
  spec.initContainers = [{name: 'fetch', image: 'busybox', command: ['sh', '-c', hold]}]
  return manifest
}

export async function* manyAttempts(bench) {
  const namespace = await createNamespace(bench.api, 'many-attempts')
  // It has attempts to spare, so that the process outlives the last one that is measured.
  const flags = `--retries ${CRASHES} --start-attempts ${2 * ATTEMPTS} --start-timeout 3s`
  const {pid, record} = await supervised(bench, namespace, unluckyJob(bench.programs.folder), flags)
  const samples = []
  let retry = {reasons: []}
  while (retry.reasons.length < ATTEMPTS) {
    const spent = retry.reasons.length
    retry = await until(`the end of attempt ${spent + 1}`, async () => {
      await sleep(200)
      samples.push({attempt: spent + 1, ...usageOf(pid)})
      const now = (await record()).retry
      return now.reasons.length > spent && now
    })
  }
  const {peakMegabytes} = usageOf(pid)
  await bench.programs.trainctl(`delete unlucky -n ${namespace} --yes`).done
  const tenUpTo = (last, name) =>
    median(samples.filter(({attempt}) => attempt > last - 10 && attempt <= last).map((each) => each[name]))
  const [early, late] = [20, ATTEMPTS].map((last) => tenUpTo(last, 'megabytes'))
  // On a busy machine, an attempt that is meant to crash may miss its start instead.
  const crashed = retry.reasons.filter((reason) => reason === 'failure').length
  yield [
    `A supervisor's memory over ${ATTEMPTS} attempts, of which ${crashed} crashed`,
    `at most ${Math.round(peakMegabytes)} MB; ${early.toFixed(1)} MB in attempts 11 to 20, and ${late.toFixed(1)} MB in the last ten`,
    `under ${MOST_MEGABYTES} MB; at most 5% more`,
    peakMegabytes < MOST_MEGABYTES && crashed > 0 && late <= 1.05 * early,
  ]
  const [few, many] = [20, ATTEMPTS].map((last) => tenUpTo(last, 'connections'))
  yield ['Its open connections, in the same attempts', `${few} and ${many}`, 'at most 2 more', many <= few + 2]
}
