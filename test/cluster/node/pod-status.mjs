// A pod's status from the states of its containers, in a kubelet's words.

export const now = () => new Date().toISOString().replace(/\.\d+/, '')

export const condition = (type, holds, details = {}) => ({type, status: holds ? 'True' : 'False', ...details})

/** @param {{phase?: string, reason?: string, message?: string}} ending set once nothing runs or will run */
export function podStatus({initContainers, containers, startTime, sandboxReady, ending, previous}) {
  const names = (list) => `[${list.map(({spec}) => spec.name).join(' ')}]`
  const incomplete = initContainers.filter((each) => (each.isSidecar ? !each.hasRun : !each.succeeded))
  const unready = [...initContainers.filter((each) => each.isSidecar), ...containers].filter((each) => !each.running)
  const phase = ending?.phase ?? (containers.every((each) => each.hasRun) ? 'Running' : 'Pending')

  const whyUnready = ending
    ? {reason: phase === 'Succeeded' ? 'PodCompleted' : 'PodFailed'}
    : {reason: 'ContainersNotReady', message: `containers with unready status: ${names(unready)}`}
  const whyIncomplete = {
    reason: 'ContainersNotInitialized',
    message: `containers with incomplete status: ${names(incomplete)}`,
  }
  const conditions = [
    ['PodReadyToStartContainers', sandboxReady && !ending, {}],
    ['Initialized', incomplete.length === 0, whyIncomplete],
    ['Ready', unready.length === 0, whyUnready],
    ['ContainersReady', unready.length === 0, whyUnready],
    ['PodScheduled', true, {}],
  ].map(([type, holds, why]) => {
    // The status is sent as a patch, in which null removes the last one's reason.
    const next = condition(type, holds, {reason: null, message: null, ...(!holds && why)})
    const before = previous?.find((each) => each.type === type)
    return {...next, lastTransitionTime: before?.status === next.status ? before.lastTransitionTime : now()}
  })

  return {
    ...ending,
    phase,
    conditions,
    startTime,
    hostIP: '127.0.0.1',
    podIP: '127.0.0.1',
    initContainerStatuses: initContainers.map((each) => each.status()),
    containerStatuses: containers.map((each) => each.status()),
  }
}
