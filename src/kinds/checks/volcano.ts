import {sumOf} from '../../collections/sums'
import {valueAt} from '../../kubernetes/fields'
import type {FieldPath, Volume} from '../../kubernetes/objects'
import {parseQuantity} from '../../kubernetes/quantity'
import {count} from '../../text/phrases'
import {choose} from '../../text/suggestions'
import {itemsAt} from '../loose-fields'
import {DEFAULT_QUEUE, VOLCANO_QUEUE} from '../queues/gangs/api'
import {completesJob, gangSize, hasPlugin, type Policy, type Task, tasksOf, type VolcanoJob} from '../volcano-tasks'
import {
  error,
  type KindChecks,
  type Need,
  type Problems,
  warning,
  withAll,
  withVolumes,
  writtenPods,
} from './kind-checks'
import {type Derived, HOST, jobName, LABEL, lastIndex, SUBDOMAIN, wellNamed} from './names'
import {atLeast, defined, notBoth, oneOf, quoted, required, unique} from './values'

const TASKS = ['spec', 'tasks']
const VOLUMES = ['spec', 'volumes']
const PLUGINS = ['ssh', 'env', 'svc', 'tensorflow', 'mpi', 'pytorch', 'hcclrank', 'ray']
const EVENTS = ['*', 'PodFailed', 'PodEvicted', 'PodPending', 'Unknown', 'TaskCompleted', 'TaskFailed', 'JobUpdated']
const ACTIONS = [
  'AbortJob',
  'RestartJob',
  'RestartTask',
  'RestartPod',
  'RestartPartition',
  'TerminateJob',
  'CompleteJob',
  'ResumeJob',
]

interface JobVolume {
  mountPath?: string
  volumeClaim?: unknown
  volumeClaimName?: string
}

export const volcanoChecks: KindChecks<VolcanoJob> = {
  *problems(job) {
    const tasks = tasksOf(job)
    yield* jobName(job, hasService(job) ? HOST : hasPlugin(job, 'ssh') ? LABEL : SUBDOMAIN, derivedNames(job, tasks))
    yield* required(job, TASKS, 'Add a task, with replicas and a pod template.')
    yield* unique(
      'task name',
      tasks.map(({name, place}) => [name, [...TASKS, place, 'name']]),
    )
    for (const task of tasks) yield* taskProblems(job, task)
    yield* sizeProblems(job, tasks)
    yield* dependencyProblems(tasks)
    yield* policyProblems(job, ['spec', 'policies'])
    yield* pluginProblems(job, tasks)
    yield* volumeProblems(job)
    yield* topologyProblems(job, ['spec', 'networkTopology'])
  },
  pods(job, kind) {
    const {name} = job.metadata
    const tasks = tasksOf(job)
    const minimums = new Map(tasks.map((task) => [task.name, task.minAvailable]))
    const isAnyPods = gangSize(job, tasks) < sum(tasks, 'minAvailable')
    const volumes: Volume[] = [
      ...(hasPlugin(job, 'ssh', 'mpi') ? [{name: `${name}-ssh`, secret: {secretName: `${name}-ssh`}}] : []),
      ...(hasService(job) ? [{name: `${name}-svc`, configMap: {name: `${name}-svc`}}] : []),
    ]
    return writtenPods(job, kind).map((pod) => ({
      ...withVolumes(pod, ...volumes),
      labels: {'volcano.sh/job-name': name},
      least: isAnyPods ? 0 : (minimums.get(pod.role) ?? 0),
    }))
  },
  gangSize: (job) => gangSize(job, tasksOf(job)),
  gangQueue: (job) => {
    const name = valueAt(job, ['spec', 'queue']) || DEFAULT_QUEUE
    return {...VOLCANO_QUEUE, name: String(name), path: ['spec', 'queue']}
  },
  needs,
}

function hasService(job: VolcanoJob): boolean {
  return hasPlugin(job, 'svc', 'mpi', 'tensorflow', 'pytorch', 'ray')
}

function sum(tasks: Task[], key: 'replicas' | 'minAvailable'): number {
  return sumOf(tasks, (task) => task[key])
}

function derivedNames(job: VolcanoJob, tasks: Task[]): Derived[] {
  // The webhook numbers a pod by its task's place in the list. With a Service, the real name is a host name too.
  const pods = tasks.map(({name, place, replicas}) => ({
    what: 'a pod',
    after: `-${name}${lastIndex(Math.max(place + 1, hasService(job) ? replicas : 0))}`,
  }))
  const volumes = itemsAt(job, VOLUMES).length > 0 ? [{what: 'a volume', after: `-${'x'.repeat(12)}`}] : []
  return [...pods, ...volumes]
}

function* taskProblems(job: VolcanoJob, {name, place, replicas, template}: Task): Problems {
  const at = [...TASKS, place]
  yield* wellNamed(job, [...at, 'name'], LABEL)
  yield* atLeast(job, at, 0, 'replicas', 'minAvailable', 'maxRetry')
  yield* required(job, [...at, 'template'], 'Add a pod template.')
  yield* policyProblems(job, [...at, 'policies'])
  yield* withAll(oneOf(job, [...at, 'dependsOn', 'iteration'], ['any', 'all']), {severity: 'warning'})
  const least = Number(valueAt(job, [...at, 'minAvailable']) ?? 0)
  if (least > replicas)
    yield error(
      [...at, 'minAvailable'],
      `minAvailable is ${least}, and task ${name} has only ${count(replicas, 'replica')}.`,
      `Lower it to ${replicas}, or add replicas.`,
    )
  else if (valueAt(job, [...at, 'replicas']) === undefined)
    yield warning(
      [...at, 'replicas'],
      `Task ${name} does not set replicas, and Volcano's default is 0.`,
      'Add replicas: 1.',
    )

  const policy = [...at, 'topologyPolicy']
  yield* oneOf(job, policy, ['none', 'best-effort', 'restricted', 'single-numa-node'])
  for (const [step, {resources}] of (template?.spec?.containers ?? []).entries()) {
    const cpus = parseQuantity({...resources?.limits, ...resources?.requests}.cpu) ?? 0
    if ((valueAt(job, policy) || 'none') !== 'none' && (cpus < 1 || !Number.isInteger(cpus)))
      yield error(
        [...at, 'template', 'spec', 'containers', step, 'resources'],
        'With a topologyPolicy, each container must ask for whole CPUs.',
        'Set requests.cpu to 1 or more.',
      )
  }

  const partitions = [...at, 'partitionPolicy']
  if (!valueAt(job, partitions)) return
  const {totalPartitions = 0, partitionSize = 0, minPartitions = 0} = valueAt(job, partitions) as Record<string, number>
  if (totalPartitions <= 0 || partitionSize <= 0 || totalPartitions * partitionSize !== replicas)
    yield error(
      partitions,
      `totalPartitions times partitionSize must equal replicas, ${replicas}, and both must be above 0.`,
      'Change the sizes.',
    )
  else if (
    minPartitions > 0 &&
    valueAt(job, [...at, 'minAvailable']) !== undefined &&
    minPartitions * partitionSize !== least
  )
    yield error(
      [...at, 'minAvailable'],
      `minAvailable must be minPartitions times partitionSize, ${minPartitions * partitionSize}.`,
      'Remove it: that is its default.',
    )
  yield* topologyProblems(job, [...partitions, 'networkTopology'])
}

function* sizeProblems(job: VolcanoJob, tasks: Task[]): Problems {
  yield* atLeast(job, ['spec'], 0, 'minAvailable', 'maxRetry', 'ttlSecondsAfterFinished')
  yield* atLeast(job, ['spec'], 1, 'minSuccess')
  if (tasks.length === 0) return
  const path = ['spec', 'minAvailable']
  const [gang, total] = [gangSize(job, tasks), sum(tasks, 'replicas')]
  const free = sum(
    tasks.filter(({dependsOn}) => !dependsOn?.name?.length),
    'replicas',
  )
  if (gang > total)
    yield error(
      path,
      `minAvailable is ${gang}, and the tasks have only ${count(total, 'replica')} in all.`,
      `Lower it to ${total}, or add replicas.`,
    )
  else if (gang > free && free > 0)
    yield warning(
      path,
      `The gang needs ${gang} pods at once, and only ${free} are made at first: the rest wait on dependsOn for those to run.`,
      `Set spec.minAvailable: ${free}.`,
    )
  if ((job.spec?.minSuccess ?? 0) > total)
    yield warning(
      ['spec', 'minSuccess'],
      `minSuccess is above the ${count(total, 'replica')} of the job.`,
      `Lower it to ${total}.`,
    )
  const restarts = ({template}: Task): boolean =>
    Boolean(template?.spec) && (template?.spec?.restartPolicy || 'Always') === 'Always'
  const decides = (task: Task): boolean => Boolean(task.policies?.length) && completesJob(job, task)
  const endless = tasks.every(restarts) ? tasks[0] : tasks.find((task) => restarts(task) && decides(task))
  if (endless)
    yield warning(
      [...TASKS, endless.place, 'template', 'spec', 'restartPolicy'],
      `The pods of task ${endless.name} restart always, so they never succeed and the job never completes.`,
      'Set restartPolicy: Never, or OnFailure.',
    )
}

function* dependencyProblems(tasks: Task[]): Problems {
  const byName = new Map(tasks.map((task) => [task.name, task]))
  const names = [...byName.keys()]
  const pathOf = ({place}: Task): FieldPath => [...TASKS, place, 'dependsOn', 'name']
  for (const task of tasks) {
    for (const [step, name] of (task.dependsOn?.name ?? []).entries())
      if (!byName.has(name)) yield* defined('task', name, [...pathOf(task), step], names)
  }
  const cycle = cycleIn(byName)
  if (cycle?.[0])
    yield error(
      pathOf(cycle[0]),
      `dependsOn forms a cycle: ${[...cycle, cycle[0]].map(({name}) => name).join(' -> ')}.`,
      'Remove one of these dependencies.',
    )
}

/** A depth-first walk with a stack of its own, since a chain may be as long as the file. */
function cycleIn(byName: Map<string, Task>): Task[] | undefined {
  const states = new Map<Task, 'open' | 'done'>()
  for (const start of byName.values()) {
    const trail = states.has(start) ? [] : [{task: start, next: 0}]
    for (let top = trail.at(-1); top; top = trail.at(-1)) {
      const name = top.task.dependsOn?.name?.[top.next++]
      states.set(top.task, name === undefined ? 'done' : 'open')
      if (name === undefined) trail.pop()
      const task = name === undefined ? undefined : byName.get(name)
      if (task && states.get(task) === 'open')
        return trail.slice(trail.findIndex((each) => each.task === task)).map((each) => each.task)
      if (task && !states.has(task)) trail.push({task, next: 0})
    }
  }
  return undefined
}

function* policyProblems(job: VolcanoJob, at: FieldPath): Problems {
  const events: [string, FieldPath][] = []
  const policies = itemsAt<Policy>(job, at)
  for (const [place, {event, events: listed = [], exitCode}] of policies) {
    const own = new Map(listed.map((name, step): [string, FieldPath] => [name, [...at, place, 'events', step]]))
    if (event) own.set(event, [...at, place, 'event'])
    if (own.size > 0 === (exitCode !== undefined))
      yield error(
        [...at, place],
        'A policy needs either events or an exitCode, and not both.',
        'Give each a policy of its own.',
      )
    if (exitCode === 0)
      yield error([...at, place, 'exitCode'], 'Exit code 0 is no failure.', 'Use event: TaskCompleted instead.')
    for (const path of own.values()) yield* oneOf(job, path, EVENTS)
    if (own.size > 0) yield* required(job, [...at, place, 'action'], 'Add one, such as RestartJob.')
    yield* withAll(oneOf(job, [...at, place, 'action'], ACTIONS), own.size > 0 ? {} : {severity: 'warning'})
    events.push(...own)
  }
  yield* unique('event', events)
  yield* unique(
    'exit code',
    policies.map(([place, {exitCode}]) => [exitCode, [...at, place, 'exitCode']]),
  )
  const [, any] = events.find(([name]) => name === '*') ?? []
  if (any && events.some(([name]) => name !== '*'))
    yield error(
      any,
      'The event "*" must be the only one in its list of policies.',
      'Name the events, or remove the others.',
    )
}

function* pluginProblems(job: VolcanoJob, tasks: Task[]): Problems {
  const plugins = (job.spec?.plugins ?? {}) as Record<string, string[]>
  for (const name of Object.keys(plugins).filter((each) => !PLUGINS.includes(each)))
    yield error(['spec', 'plugins', name], `Volcano has no plugin ${quoted(name)}.`, choose(name, PLUGINS), {
      ifAccepted: 'warn',
    })
  const master = /(?:^|\s)--?master[= ](\S+)/.exec(plugins.mpi?.join(' ') ?? '')?.[1] ?? 'master'
  if (plugins.mpi && !tasks.some(({name}) => name === master))
    yield error(
      ['spec', 'plugins', 'mpi'],
      `The mpi plugin needs a task named ${quoted(master)}.`,
      'Rename the task, or name it to the plugin: mpi: ["--master=NAME"].',
    )
}

function* volumeProblems(job: VolcanoJob): Problems {
  const volumes = itemsAt<JobVolume>(job, VOLUMES)
  yield* unique(
    'mountPath',
    volumes.map(([place, {mountPath}]) => [mountPath, [...VOLUMES, place, 'mountPath']]),
  )
  for (const [place, {mountPath, volumeClaim, volumeClaimName}] of volumes) {
    const at = [...VOLUMES, place]
    yield* required(job, [...at, 'mountPath'], 'Say where the containers get the volume.')
    if (mountPath?.includes(':'))
      yield error([...at, 'mountPath'], 'mountPath cannot hold a colon.', 'Give only the path in the container.')
    if (!volumeClaim && !volumeClaimName)
      yield error(
        at,
        'A volume needs a volumeClaim or a volumeClaimName.',
        'Name an existing claim, or describe a new one.',
      )
    yield* notBoth(job, at, 'volumeClaim', 'volumeClaimName')
    yield* wellNamed(job, [...at, 'volumeClaimName'], SUBDOMAIN)
  }
}

function* topologyProblems(job: VolcanoJob, at: FieldPath): Problems {
  yield* oneOf(job, [...at, 'mode'], ['hard', 'soft'])
  yield* notBoth(job, at, 'highestTierAllowed', 'highestTierName')
}

function needs(job: VolcanoJob): Need[] {
  const claims = itemsAt<JobVolume>(job, VOLUMES).flatMap(([place, {volumeClaimName: name}]) =>
    name
      ? {
          group: '',
          kind: 'PersistentVolumeClaim',
          name,
          path: [...VOLUMES, place, 'volumeClaimName'],
          mayComeLater: true,
        }
      : [],
  )
  const path = ['spec', 'priorityClassName']
  const name = valueAt(job, path)
  return [...claims, ...(name ? [{group: 'scheduling.k8s.io', kind: 'PriorityClass', name: String(name), path}] : [])]
}
