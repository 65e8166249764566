import {uniqueBy} from '../../collections/groups'
import {sumOf} from '../../collections/sums'
import {dropKeys} from '../../kubernetes/fields'
import {isTerminating, trueCondition} from '../../kubernetes/metadata'
import type {KubeObject, Pod} from '../../kubernetes/objects'
import {queryFor} from '../../kubernetes/query'
import {groupKindKey, groupKindOf, isKind, POD, VOLUME_CLAIM} from '../../kubernetes/resources'
import {oneLine, sentence} from '../../text/phrases'
import {formatTime, latest, parseTime} from '../../text/time'
import {type ControllerStatus, type FailureCause, type Family, type JobKind, USUAL_KIND} from '../job-kind'
import {trainingContainerOf} from '../training-container'
import {type AppWrapper, componentsOf, type RowFinder, type WrappedJob, wrappedJobs} from './components'

const GROUP = 'workload.codeflare.dev'
const NAME_LABEL = `${GROUP}/appwrapper`
const RETRY_LIMIT = `${GROUP}.appwrapper/retryLimit`
const USUAL_RETRY_LIMIT = 3

/** The wrapper gives the verdict. Its ranks, and all that is said of them, are those of the jobs inside it. */
export function appWrapperOf(rowOf: RowFinder, wrappable: JobKind[]): JobKind<AppWrapper> {
  const inside = (family: Family<AppWrapper>): (WrappedJob & {family: Family})[] =>
    wrappedJobs(family.job, rowOf).map((each) => ({...each, family: familyOf(each, family)}))
  return {
    ...USUAL_KIND,
    id: 'appwrapper',
    group: GROUP,
    kind: 'AppWrapper',
    versions: ['v1beta2'],
    plural: 'appwrappers',
    shortNames: ['aw'],
    operator: 'the AppWrapper controller',
    partKinds: uniqueBy(
      wrappable.flatMap((kind) => [kind, ...kind.partKinds]),
      groupKindKey,
    ),
    status: (family) =>
      status(
        family.job,
        inside(family).map((each) => each.kind.status(each.family)),
      ),
    roles: (family) =>
      inside(family).flatMap(({kind, prefix, family: own}) =>
        kind
          .roles(own)
          .map((role) => ({...role, name: prefix + role.name, after: role.after?.map((each) => prefix + each)})),
      ),
    position(pod, family) {
      const jobs = wrappedJobs(family.job, rowOf)
      const job = jobs.length > 1 ? jobs.find((each) => isPodOf(each, pod)) : jobs[0]
      if (!job) return {role: 'pod', container: trainingContainerOf(pod), leader: false}
      const position = job.kind.position(pod, familyOf(job, {...family, pods: []}))
      return {...position, role: job.prefix + position.role, leader: position.leader && job === jobs[0]}
    },
    templates: (wrapper) =>
      wrappedJobs(wrapper, rowOf).flatMap(({kind, object, path, prefix}) =>
        kind.templates(object).map((each) => ({...each, role: prefix + each.role, path: [...path, ...each.path]})),
      ),
    isRoutine: (event) =>
      wrappable.some((kind) => kind.kind === event.involvedObject.kind && kind.isRoutine?.(event)) ||
      /BackoffLimitExceeded|JobFailed$/.test(event.reason ?? ''),
    familyQueries: (wrapper, parts) => [
      queryFor(POD, {labels: {[NAME_LABEL]: wrapper.metadata.name}}),
      ...wrappedJobs(wrapper, rowOf).flatMap((each) => {
        const live = liveJobOf(each, parts)
        const own = queryFor(each.kind, {labels: {[NAME_LABEL]: wrapper.metadata.name}})
        return [own, ...(live ? each.kind.familyQueries(live, parts) : [])]
      }),
    ],
    nameQueries: (name) => [queryFor(POD, {labels: {[NAME_LABEL]: name}})],
    bearsName: ({metadata}, name) => metadata.labels?.[NAME_LABEL] === name,
    dependents: (wrapper) => [
      ...componentsOf(wrapper).flatMap(({object}) =>
        object.metadata.name ? {...groupKindOf(object), name: object.metadata.name} : [],
      ),
      ...wrappedJobs(wrapper, rowOf).flatMap(({kind, object}) => (object.metadata.name ? kind.dependents(object) : [])),
    ],
    ownedClaims: (wrapper) =>
      componentsOf(wrapper).flatMap(({object}) => (isKind(object, VOLUME_CLAIM) ? object.metadata.name : [])),
    strip(copy) {
      dropKeys(copy, ['metadata', 'labels'], [`${GROUP}/user`, `${GROUP}/userid`])
      for (const {path} of componentsOf(copy)) dropKeys(copy, path.slice(0, -1), ['podSetInfos'])
    },
  }
}

function liveJobOf({kind, object: {metadata}}: WrappedJob, parts: KubeObject[]): KubeObject | undefined {
  const isIt = ({metadata: {name}}: KubeObject): boolean =>
    metadata.name ? name === metadata.name : name.startsWith(metadata.generateName ?? '')
  return parts.findLast((part) => isKind(part, kind) && isIt(part) && !isTerminating(part))
}

function isPodOf({kind, object}: WrappedJob, pod: Pod): boolean {
  return kind.bearsName(pod, object.metadata.name)
}

/** Before the job is made, and after the wrapper has removed it, its manifest stands in. */
function familyOf(job: WrappedJob, {parts, pods, events}: Family<AppWrapper>): Family {
  const own = job.prefix ? pods.filter((pod) => isPodOf(job, pod)) : pods
  const live = liveJobOf(job, [...parts, ...own])
  const written = {...job.object, metadata: {...job.object.metadata, name: job.object.metadata.name ?? ''}}
  return {job: live ?? written, parts: parts.filter((part) => part !== live), pods: own, events}
}

function status(wrapper: AppWrapper, jobs: ControllerStatus[]): ControllerStatus {
  const {phase = '', resettingCount = 0, conditions = []} = wrapper.status ?? {}
  const state = stateOf(wrapper)
  const unhealthy = trueCondition(conditions, 'Unhealthy')
  const resets =
    Math.max(0, Number(wrapper.metadata.annotations?.[RETRY_LIMIT] ?? USUAL_RETRY_LIMIT) - resettingCount) || 0
  const changedAt = latest(conditions.map(({lastTransitionTime}) => parseTime(lastTransitionTime)))
  const first = <Key extends keyof ControllerStatus>(key: Key): ControllerStatus[Key] | undefined =>
    jobs.find((job) => job[key])?.[key]
  const {managedBy = `${GROUP}/appwrapper-controller`} = wrapper.spec ?? {}
  return {
    state,
    reason: state === 'failed' ? unhealthy?.reason : undefined,
    message: state === 'failed' ? unhealthy?.message : undefined,
    since: changedAt === undefined ? undefined : formatTime(changedAt),
    conditions,
    // Its controller looks at a failed job only once a minute, so its own word is no claim against the job's.
    claimsRunning:
      phase === 'Running' &&
      trueCondition(conditions, 'PodsReady') !== undefined &&
      !jobs.some((job) => job.state === 'failed'),
    claimsPods: jobs.some(({claimsPods}) => claimsPods),
    notRunningBecause: phase === 'Running' ? first('notRunningBecause') : undefined,
    retriesLeft: state === 'failed' ? 0 : resets + sumOf(jobs, ({retriesLeft}) => retriesLeft),
    restarts: resettingCount,
    failing: resets === 0 && jobs.some((job) => job.failing || job.state === 'failed'),
    expires: false,
    managedBy: managedBy.startsWith(GROUP) ? undefined : managedBy,
    mayWithholdPods: jobs.some(({mayWithholdPods}) => mayWithholdPods),
    // It holds no kind whose pods trainctl can count.
    runsUnseen: jobs.length === 0 || first('runsUnseen'),
    doubt: first('doubt'),
    obstacle: first('obstacle'),
    cause: state === 'failed' ? (first('cause') ?? creationFailure(wrapper)) : undefined,
  }
}

function stateOf({spec, status: {phase, resettingCount} = {}}: AppWrapper): ControllerStatus['state'] {
  if (phase === 'Succeeded') return 'succeeded'
  if (phase === 'Failed') return 'failed'
  if (spec?.suspend) return 'suspended'
  if (phase === 'Resetting' || (phase === 'Resuming' && resettingCount)) return 'restarting'
  return phase ? 'active' : 'untouched'
}

function creationFailure({status: {conditions} = {}}: AppWrapper): FailureCause | undefined {
  const {reason, message = ''} = trueCondition(conditions, 'Unhealthy') ?? {}
  if (reason !== 'CreateFailed') return undefined
  return {
    code: 'validation-failed',
    failure: 'workload',
    headline: `what it wraps could not be created: ${oneLine(message, 140)}`,
    message: `The AppWrapper could not create a component: ${sentence(oneLine(message))}`,
  }
}
