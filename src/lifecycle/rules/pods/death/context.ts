import {holdsAccelerator} from '../../../../kubernetes/accelerators'
import {containerNamed} from '../../../../kubernetes/pods'
import type {LogReading} from '../../../logs/reading'
import type {Signature} from '../../../logs/signatures/signature'
import type {Incident} from './pod-failure'

const MESH_PROXY = /^(istio-proxy|linkerd-proxy)$/
const NO_NETWORK = /connection (refused|reset)|i\/o timeout|timed out|no such host|Could not resolve/i

/** Some errors mean one thing in one pod, and another in the next. */
export function inContext(reading: LogReading, {rank: {pod}, container}: Incident): LogReading {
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
  const own = containerNamed(pod, container)
  if (error.signature.id === 'gpu-absent' && own && !holdsAccelerator(own))
    return as({advice: 'The container asks for no GPU. Add one to its limits, such as nvidia.com/gpu: 1.'})
  return reading
}
