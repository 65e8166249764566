import {holdsAccelerator} from '../../kube/api/accelerators'
import {lastSeen} from '../../kube/api/events'
import type {KubeEvent} from '../../kube/api/objects'
import {containerNamed, containerStartTime, containerStatus} from '../../kube/api/pods'
import {containerOfEvent, EVENT_LAG_MS} from '../events'
import type {LogReading} from '../logs/reading'
import type {Signature} from '../logs/signatures/signature'
import type {Incident} from './pod-failure'

const MESH_PROXY = /^(istio-proxy|linkerd-proxy)$/
/** A container with no GPU has no driver either, and these are the words for that. */
const NO_DRIVER = /couldn't communicate with the NVIDIA driver|driver version is insufficient/
const NO_NETWORK = /connection (refused|reset)|i\/o timeout|timed out|no such host|Could not resolve/i

/** A proxy is ready within this time of its start, or its trouble is another. */
const PROXY_START_MS = 60_000

/** The container failed before the proxy had started, or while the proxy still failed its first probes. */
function cameBefore(proxy: string, {rank: {pod}, events, at}: Incident): boolean {
  const startedAt = containerStartTime(containerStatus(pod, proxy))
  if (startedAt === undefined || at - startedAt > PROXY_START_MS) return false
  const wasUnready = (event: KubeEvent): boolean =>
    event.reason === 'Unhealthy' && containerOfEvent(event) === proxy && lastSeen(event) >= at - EVENT_LAG_MS
  return at <= startedAt || events.some(wasUnready)
}

/** Some errors mean one thing in one pod, and another in the next. */
export function inContext(reading: LogReading, incident: Incident): LogReading {
  const {container} = incident
  const {pod} = incident.rank
  const {error} = reading
  if (!error) return reading
  const as = (changes: Partial<Signature>): LogReading => ({
    ...reading,
    error: {...error, blame: 'own', signature: {...error.signature, blame: 'own', failure: 'workload', ...changes}},
  })
  const isInit = pod.spec?.initContainers?.some(({name}) => name === container)
  const proxy = pod.spec?.containers.find(({name}) => MESH_PROXY.test(name))?.name
  if (isInit && proxy && NO_NETWORK.test(error.line))
    return as({
      id: 'mesh-blocks-init',
      meaning: `has no network, since the mesh's ${proxy} starts only after it`,
      advice: 'Turn off sidecar injection for these pods, or have the mesh run its proxy as a native sidecar.',
      isPlain: true,
    })
  if (proxy && NO_NETWORK.test(error.line) && cameBefore(proxy, incident))
    return as({
      id: 'mesh-not-ready',
      meaning: `had no network, since the mesh's ${proxy} was not ready yet`,
      advice: 'Turn off sidecar injection for these pods, or have the mesh start its proxy first, as a native sidecar.',
      isPlain: undefined,
    })
  const own = containerNamed(pod, container)
  const {id} = error.signature
  if (own && !holdsAccelerator(own) && (id === 'gpu-absent' || NO_DRIVER.test(error.line)))
    return as({
      meaning: 'found no usable GPU',
      advice: 'The container asks for no GPU. Add one to its limits, such as nvidia.com/gpu: 1.',
      node: undefined,
    })
  if (id === 'shared-memory' && own?.volumeMounts?.some(({mountPath}) => /^\/dev\/shm\/?$/.test(mountPath)))
    return as({
      advice:
        "The volume at /dev/shm is full. Raise its sizeLimit and the memory limit, or lower the data loader's workers or prefetch_factor.",
    })
  return reading
}
