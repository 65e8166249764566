import {quoted} from '../../base/phrases'
import {choose} from '../../base/suggestions'
import {sumOf} from '../../base/sums'
import {valueAt} from '../../kube/api/fields'
import type {Volume} from '../../kube/api/objects'
import {DEFAULT_QUEUE, VOLCANO_QUEUE} from '../../queues/gangs/api'
import {error, type KindChecks, type Need, type Problems, withVolumes, writtenPods} from '../checks/kind-checks'
import {type Derived, HOST, jobName, LABEL, lastIndex, SUBDOMAIN, wellNamed} from '../checks/names'
import {notBoth, required, unique} from '../checks/values'
import {itemsAt} from '../loose-fields'
import {claimedVolumes} from './adapter'
import type {VolcanoJob} from './api'
import {lifecyclePolicyProblems} from './policy-checks'
import {dependencyProblems, sizeProblems, TASKS, taskProblems, topologyProblems} from './task-checks'
import {gangSize, hasPlugin, hasService, hasSshKeys, type Task, tasksOf} from './tasks'

const VOLUMES = ['spec', 'volumes']
const PLUGINS = ['ssh', 'env', 'svc', 'tensorflow', 'mpi', 'pytorch', 'hcclrank', 'ray']

interface JobVolume {
  mountPath?: string
  volumeClaim?: unknown
  volumeClaimName?: string
}

export const volcanoChecks: KindChecks<VolcanoJob> = {
  schemaRules: {
    values: [
      ...['minAvailable', 'minSuccess', 'maxRetry', 'ttlSecondsAfterFinished'].map((key) => `spec.${key}`),
      ...['replicas', 'minAvailable', 'maxRetry', 'topologyPolicy'].map((key) => `tasks.${key}`),
      'networkTopology.mode',
    ],
    required: {'volumes.mountPath': 'Say where the containers get the volume.'},
  },
  *problems(job) {
    const tasks = tasksOf(job)
    const withoutService = hasPlugin(job, 'ssh') ? LABEL : SUBDOMAIN
    yield* jobName(job, hasService(job) ? HOST : withoutService, derivedNames(job, tasks))
    yield* required(job, TASKS, 'Add a task, with replicas and a pod template.')
    yield* unique(
      'task name',
      tasks.map(({name, place}) => [name, [...TASKS, place, 'name']]),
    )
    for (const task of tasks) yield* taskProblems(job, task)
    yield* sizeProblems(job, tasks)
    yield* dependencyProblems(tasks)
    yield* lifecyclePolicyProblems(job, ['spec', 'policies'])
    yield* pluginProblems(job, tasks)
    yield* volumeProblems(job)
    yield* topologyProblems(job, ['spec', 'networkTopology'])
  },
  pods(job, kind) {
    const {name} = job.metadata
    const tasks = tasksOf(job)
    const minimums = new Map(tasks.map((task) => [task.name, task.minAvailable]))
    const isAnyPods = gangSize(job, tasks) < sumOf(tasks, (task) => task.minAvailable)
    const volumes: Volume[] = [
      ...(hasSshKeys(job) ? [{name: `${name}-ssh`, secret: {secretName: `${name}-ssh`}}] : []),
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
  losesClaims: (job) => claimedVolumes(job).length > 0,
  webhooks: /volcano/,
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
  return [
    ...claims,
    ...(name
      ? [{group: 'scheduling.k8s.io', kind: 'PriorityClass', name: String(name), path, isClusterWide: true}]
      : []),
  ]
}
