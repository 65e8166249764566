import {sumOf} from '../../collections/sums'
import type {PlannedPod, Problems} from '../../kinds/checks/kind-checks'
import {acceleratorsIn, acceleratorType, nameAccelerators} from '../../kubernetes/accelerators'
import type {Container} from '../../kubernetes/objects'
import {podRequests} from '../../kubernetes/requests'

const HINT = [
  "Mount a memory-backed volume there. Under the pod's volumes, then under the container's volumeMounts:",
  '  - {name: shm, emptyDir: {medium: Memory}}',
  '  - {name: shm, mountPath: /dev/shm}',
].join('\n')

/** Only what shares one pod talks through /dev/shm. Ranks in pods of their own use the network. */
export function* sharedMemoryProblems({template: {spec}, containerIndex, processes, ...pod}: PlannedPod): Problems {
  if (pod.bringsSharedMemory || pod.replicas === 0 || spec?.hostIPC) return
  for (const [place, container] of (spec?.containers ?? []).entries()) {
    // A TPU host runs one process for all its chips.
    const devices = Object.entries(acceleratorsIn(podRequests({containers: [container]})))
    const perProcess = devices.filter(([name]) => acceleratorType(name)?.noun !== 'TPU chip')
    const gpus = sumOf(perProcess, ([, amount]) => amount)
    const ranks = processesOf(container) ?? (place === containerIndex ? processes : undefined) ?? 1
    const isMounted = container.volumeMounts?.some(({mountPath}) => /^\/dev(\/shm)?\/?$/.test(mountPath))
    if (isMounted || (gpus < 2 && ranks < 2)) continue
    const sharers = gpus > 1 ? nameAccelerators(Object.fromEntries(perProcess)) : `${ranks} ranks`
    const mayUseNccl = gpus > 1 && perProcess.some(([name]) => name.startsWith('nvidia.com/'))
    const users = mayUseNccl ? 'NCCL and data loaders' : 'Data loaders, and processes that talk through it,'
    yield {
      code: 'shm-too-small',
      severity: 'warning',
      path: ['spec', 'containers', place],
      message: `The ${sharers} of each ${pod.role} pod share the default 64 MB of /dev/shm. ${users} run out of that, often as a "Bus error".`,
      role: pod.role,
      hint: HINT,
    }
  }
}

/** The count that the container's own launcher is given. */
function processesOf({command = [], args = [], env = []}: Container): number | undefined {
  const flag = /--nproc[-_]per[-_]node[= ]["']?(\d+)/.exec([...command, ...args].join(' '))?.[1]
  return Number(flag ?? env.find(({name}) => name === 'PET_NPROC_PER_NODE')?.value) || undefined
}
