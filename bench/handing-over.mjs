// What a supervisor adds to the command that makes a job. Rows are [work, measured, target, met].
import {writeFileSync} from 'node:fs'
import {join} from 'node:path'
import {median, ms, times, until} from './measure.mjs'
import {createNamespace, job, jobsIn, podsIn} from './objects.mjs'

const ROUNDS = 15
// The job's pods find no scheduler, so that no container's start takes a core from either contender.
const UNSCHEDULED = '--set spec.template.spec.schedulerName=nobody'
// A watch that is sent the whole program would hear late that it had been made.
const METADATA_ONLY = 'application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1'

export async function* handingOver({api, programs}) {
  const namespace = await createNamespace(api, 'handing-over')
  const file = join(programs.folder, 'applied.json')
  const rounds = []
  for (let round = 0; round <= ROUNDS; round++) {
    const name = `kept-${round}`
    const manifest = job(`applied-${round}`, 1, 'true')
    manifest.spec.template.spec.schedulerName = 'nobody'
    writeFileSync(file, JSON.stringify(manifest))
    const other = await timed(() => programs.kubectl(`apply -f ${file} -n ${namespace}`))
    const line = `run --name ${name} -n ${namespace} --image busybox ${UNSCHEDULED} --supervise --wait=false -- true`
    const start = await watchStart(api, namespace)
    const whole = await timed(() => programs.trainctl(line))
    const startMs = start.stop()
    if (round > 0) rounds.push({own: whole - startMs, startMs, other})
    await programs.trainctl(`delete ${name} -n ${namespace} --yes`).done
    await until('the supervisor to go', async () =>
      (await api.get(podsIn(namespace))).items.every(({spec}) => !spec.nodeName),
    )
  }
  const [own, startMs, other] = ['own', 'startMs', 'other'].map((name) => median(rounds.map((each) => each[name])))
  yield [
    "`run --supervise --wait=false`, less the supervisor's own start, against `kubectl apply`",
    `${times(own, other)}; the start took ${ms(startMs)}`,
    ...programs.limit(own / other, {executable: 2}),
  ]
}

async function timed(start) {
  const startedAt = performance.now()
  return (await start().done).exitedAt - startedAt
}

/** A supervisor's own start lasts from the making of its last Secret or binding until its Job says that it is ready. */
async function watchStart(api, namespace) {
  const stopping = new AbortController()
  let [madeAt, readyAt] = []
  const follow = async (path, onEvent) => {
    const {resourceVersion} = (await api.get(path)).metadata
    const hear = async () => {
      for await (const event of api.watch(path, resourceVersion, stopping.signal, METADATA_ONLY)) onEvent(event)
    }
    hear().catch(() => undefined)
  }
  const noteMade = ({type}) => {
    if (type === 'ADDED') madeAt = performance.now()
  }
  await follow(`/api/v1/namespaces/${namespace}/secrets`, noteMade)
  await follow(`/apis/rbac.authorization.k8s.io/v1/namespaces/${namespace}/rolebindings`, noteMade)
  await follow(jobsIn(namespace), ({object}) => {
    if (object.metadata.annotations?.['trainctl.dev/ready']) readyAt ??= performance.now()
  })
  return {
    stop() {
      stopping.abort()
      if (!(readyAt > madeAt)) throw new Error("The supervisor's start was not seen.")
      return readyAt - madeAt
    },
  }
}
