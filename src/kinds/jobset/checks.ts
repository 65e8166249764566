import {quoted} from '../../base/phrases'
import {valueAt} from '../../kube/api/fields'
import type {FieldPath} from '../../kube/api/objects'
import {JOB_SPEC_RULES, jobSpecProblems} from '../batch/checks'
import {
  error,
  type KindChecks,
  type PlannedPod,
  type Problems,
  withSpec,
  withVolumes,
  writtenPods,
} from '../checks/kind-checks'
import {type Derived, HOST, jobName, LABEL, lastIndex, nameFits, validManager, wellNamed} from '../checks/names'
import {atLeast, defined, oneOf, required, unique} from '../checks/values'
import {itemsAt} from '../loose-fields'
import {jobSet} from './adapter'
import {claimProblems, claimTemplates, madeClaims, mounts} from './claim-checks'
import {awaitedToComplete, isHelper, type JobSet, LABEL_PREFIX, replicatedJobsOf} from './replicated-jobs'

const JOBS = ['spec', 'replicatedJobs']
const INT32_MAX = 2 ** 31 - 1
const REASONS = [
  'BackoffLimitExceeded',
  'DeadlineExceeded',
  'FailedIndexes',
  'MaxFailedIndexesExceeded',
  'PodFailurePolicy',
]

interface FailureRule {
  name?: string
  targetReplicatedJobs?: string[]
  onJobFailureReasons?: string[]
}

export const jobSetChecks: KindChecks<JobSet> = {
  schemaRules: {
    values: [
      ...JOB_SPEC_RULES.values,
      'spec.ttlSecondsAfterFinished',
      'spec.volumeClaimPolicies',
      'replicatedJobs.dependsOn',
      'dependsOn.status',
      'startupPolicy.startupPolicyOrder',
      'successPolicy.operator',
      'failurePolicy.restartStrategy',
      'failurePolicy.rules.action',
    ],
    required: {
      ...JOB_SPEC_RULES.required,
      'replicatedJobs.name': 'Give each replicated job a name.',
      'dependsOn.name': 'Name an earlier replicated job.',
      'dependsOn.status': 'Add status: Ready, or Complete.',
      'failurePolicy.rules.action': 'Add one, such as RestartJobSet or FailJobSet.',
      'coordinator.replicatedJob': 'Name the replicated job that holds the coordinator.',
    },
  },
  *problems(set) {
    yield* jobSetName(set)
    yield* replicatedJobProblems(set)
    yield* policyProblems(set)
    yield* coordinatorProblems(set)
    yield* claimProblems(set)
  },
  pods: jobSetPods,
  makes: madeClaims,
  webhooks: /jobset/,
}

export function jobSetPods(set: JobSet): PlannedPod[] {
  const steps = awaitedToComplete(set)
  const claims = claimTemplates(set)
  return writtenPods(set, jobSet).map((written) => {
    const {role, template} = written
    const mounted = claims.filter(({name}) => mounts(template, name))
    const volumes = mounted.map(({name}) => ({
      name,
      persistentVolumeClaim: {claimName: `${name}-${set.metadata.name}`},
    }))
    return {
      ...withVolumes(withSpec(written, {restartPolicy: template.spec?.restartPolicy || 'OnFailure'}), ...volumes),
      labels: {[`${LABEL_PREFIX}jobset-name`]: set.metadata.name, [`${LABEL_PREFIX}replicatedjob-name`]: role},
      runsAlone: steps.has(role),
      serves: isHelper(set, role),
    }
  })
}

export function* jobSetName(set: JobSet): Problems {
  const children = replicatedJobsOf(set).map(({name, replicas, template}): Derived => {
    const {completions, completionMode = 'Indexed'} = template?.spec ?? {}
    const job = `-${name}${lastIndex(replicas)}`
    return completionMode === 'Indexed' && completions !== undefined
      ? {what: 'a pod', after: `${job}${lastIndex(completions)}-xxxxx`}
      : {what: 'a Job', after: job}
  })
  const claims = claimTemplates(set).map(({name}) => ({what: 'a volume claim', before: `${name}-`, after: ''}))
  const problems = [...jobName(set, HOST, [...children, ...claims])]
  const coordinator = set.spec?.coordinator as
    | {replicatedJob?: string; jobIndex?: number; podIndex?: number}
    | undefined
  if (!coordinator) {
    yield* problems
    return
  }
  // The coordinator's address is a label, and holds the name a second time unless a subdomain is set.
  const middle = `-${coordinator.replicatedJob}-${coordinator.jobIndex ?? 0}-${coordinator.podIndex ?? 0}.`
  const subdomain = set.spec?.network?.subdomain
  const room = 63 - middle.length - (subdomain?.length ?? 0)
  const longest = subdomain ? room : Math.floor(room / 2)
  const byChildren = Math.min(
    ...[...children, ...claims].map(({before = '', after}: Derived) => 63 - before.length - after.length),
  )
  yield* problems.filter(({code}) => longest >= byChildren || code !== 'name-too-long')
  if (longest < byChildren)
    yield* nameFits(set, longest, `the coordinator's address <name>${middle}${subdomain || '<name>'} must fit in 63`)
}

function* replicatedJobProblems(set: JobSet): Problems {
  const jobs = replicatedJobsOf(set)
  const names = jobs.map(({name}) => name)
  const isInOrder = set.spec?.startupPolicy?.startupPolicyOrder === 'InOrder'
  const isInPlace = valueAt(set, ['spec', 'failurePolicy', 'restartStrategy']) === 'InPlaceRestart'
  yield* required(set, JOBS, 'Add a replicated job, with a name and a Job template.')
  yield* unique(
    'name',
    jobs.map(({name, place}) => [name, [...JOBS, place, 'name']]),
  )
  for (const {place, replicas, dependsOn = [], template} of jobs) {
    const at = [...JOBS, place]
    const {parallelism, completions, backoffLimit, podReplacementPolicy} = template?.spec ?? {}
    yield* wellNamed(set, [...at, 'name'], LABEL)
    yield* wellNamed(set, [...at, 'groupName'], HOST)
    yield* atLeast(set, at, 0, 'replicas')
    yield* jobSpecProblems(set, [...at, 'template', 'spec'], {restartPolicy: 'OnFailure', completionMode: 'Indexed'})
    if (replicas * (parallelism ?? 1) > INT32_MAX)
      yield error([...at, 'replicas'], `replicas times parallelism is above ${INT32_MAX}.`, 'Lower one of the two.')
    if (
      isInPlace &&
      (backoffLimit !== INT32_MAX || podReplacementPolicy !== 'Failed' || !completions || completions !== parallelism)
    )
      yield error(
        [...at, 'template', 'spec'],
        'InPlaceRestart does not suit this Job template.',
        `Set backoffLimit: ${INT32_MAX}, podReplacementPolicy: Failed, and completions equal to parallelism.`,
      )
    if (isInOrder && dependsOn.length > 0)
      yield error(
        [...at, 'dependsOn'],
        'dependsOn cannot be used with startupPolicyOrder InOrder.',
        'Remove startupPolicy.',
      )
    for (const [step, {name}] of dependsOn.entries()) {
      const path = [...at, 'dependsOn', step]
      yield* defined('replicated job', name, [...path, 'name'], names)
      if (names.indexOf(name) >= place)
        yield error(
          [...path, 'name'],
          `A replicated job can depend only on earlier ones, and ${quoted(name)} is not one.`,
          'Reorder the list, or remove the dependency.',
        )
    }
  }
}

function* policyProblems(set: JobSet): Problems {
  const names = replicatedJobsOf(set).map(({name}) => name)
  function* targets(at: FieldPath, listed: string[] = []): Problems {
    for (const [step, name] of listed.entries())
      yield* defined('replicated job', name, [...at, 'targetReplicatedJobs', step], names)
  }
  yield* wellNamed(set, ['spec', 'network', 'subdomain'], HOST)
  yield* validManager(set, ['spec', 'managedBy'])
  yield* targets(['spec', 'successPolicy'], set.spec?.successPolicy?.targetReplicatedJobs)
  const at = ['spec', 'failurePolicy', 'rules']
  const rules = itemsAt<FailureRule>(set, at)
  yield* unique(
    'rule name',
    rules.map(([place, {name}]) => [name, [...at, place, 'name']]),
  )
  for (const [place, {name, targetReplicatedJobs, onJobFailureReasons = []}] of rules) {
    if (name && !/^[A-Za-z]([\w,:]{0,126}\w)?$/.test(name))
      yield error(
        [...at, place, 'name'],
        `${quoted(name)} is not a valid name for a rule.`,
        'Use up to 128 letters, digits and "_", starting with a letter.',
      )
    yield* targets([...at, place], targetReplicatedJobs)
    for (const step of onJobFailureReasons.keys())
      yield* oneOf(set, [...at, place, 'onJobFailureReasons', step], REASONS)
  }
}

function* coordinatorProblems(set: JobSet): Problems {
  const at = ['spec', 'coordinator']
  if (!set.spec?.coordinator) return
  const jobs = replicatedJobsOf(set)
  const name = set.spec.coordinator.replicatedJob
  yield* defined(
    'replicated job',
    name,
    [...at, 'replicatedJob'],
    jobs.map((each) => each.name),
  )
  const job = jobs.find((each) => each.name === name)
  if (!job) return
  const {completions, completionMode = 'Indexed'} = job.template?.spec ?? {}
  if (completionMode !== 'Indexed' || completions === undefined)
    yield error(
      [...at, 'replicatedJob'],
      `The coordinator's job, ${name}, must be Indexed and set completions.`,
      'Set both in its Job template.',
    )
  for (const [key, size] of [
    ['jobIndex', job.replicas],
    ['podIndex', completions],
  ] as const) {
    const index = Number(valueAt(set, [...at, key]) ?? 0)
    if (size !== undefined && (index < 0 || index >= size))
      yield error([...at, key], `${key} is ${index}, and ${name} has only ${size}.`, 'Indexes count from 0.')
  }
}
