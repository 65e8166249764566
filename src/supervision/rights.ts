import {groupsOf} from '../base/groups'
import {usesIn} from '../draft/uses'
import type {JobKind} from '../kinds/job-kind'
import type {KubeObject, ResourceType} from '../kube/api/objects'
import {
  BATCH_JOB,
  CONFIG_MAP,
  EVENT,
  type GroupKind,
  isKind,
  POD,
  SECRET,
  SERVICE,
  VOLUME_CLAIM,
} from '../kube/api/resources'
import {QUEUE_KINDS} from '../queues/registry'
import {ordersName, recordName, runsName, runsOf} from './names'
import type {JobRecord, KeptObject} from './record'

export interface Right {
  kind: GroupKind
  subresource?: string
  verbs: string[]
  /** Without them, it holds for every object of the kind in the namespace. */
  names?: string[]
  /** It only adds to a report, so a user who lacks it need not grant it. */
  isOptional?: boolean
  /** Granted for any name, it would be far more than a supervisor needs. */
  isOnlyByName?: boolean
}

export type ServedRight = Right & {kind: ResourceType}

interface Followed {
  kind: JobKind
  job: KubeObject
}

interface Served extends Followed {
  /** The object that holds the job's pod templates, if it has none of its own. */
  runtime?: KubeObject
  kept: KeptObject[]
}

/** What the flags ask of one supervisor. */
export interface Duties {
  supervisor: string
  jobs: Served[]
  after: (Followed & {record?: Pick<JobRecord, 'supervisor' | 'place'>})[]
  /** It makes the first attempts. */
  makesJobs: boolean
  retries: boolean
  cleansUp: boolean
  watchesStalls: boolean
  forcesPods: boolean
  /** Its jobs are too many to follow one by one. */
  listsJobs: boolean
  /** The same holds for the jobs that it waits for. */
  listsAfter: boolean
}

const READ = ['get', 'list', 'watch']

/** All that a supervisor's account may do. RBAC cannot limit a create, or pods and their parts, by name. */
export function rightsFor(duties: Duties): Right[] {
  const {supervisor, jobs, after, makesJobs, retries, cleansUp, watchesStalls, forcesPods, listsJobs} = duties
  const creates = retries || makesJobs
  const deletes = retries || cleansUp
  const records = jobs.flatMap(({job}, place) => [recordName(job.metadata.name), runsName(supervisor, place)])
  const when = (isWanted: boolean, ...rights: Right[]): Right[] => (isWanted ? rights : [])
  return [
    {kind: CONFIG_MAP, verbs: [...READ, 'patch'], names: records},
    {kind: BATCH_JOB, verbs: ['get', 'patch'], names: [supervisor]},
    {kind: SECRET, verbs: ['get', 'delete'], names: [ordersName(supervisor)], isOptional: true, isOnlyByName: true},
    ...[...jobs, ...after].flatMap(toFollow),
    ...after.flatMap((each) => [...toReadRecord(each), ...when(duties.listsAfter, {kind: each.kind, verbs: READ})]),
    {kind: POD, verbs: READ},
    {kind: POD, subresource: 'log', verbs: ['get'], isOptional: !watchesStalls},
    ...[EVENT, VOLUME_CLAIM, ...QUEUE_KINDS].map((each) => ({kind: each, verbs: READ, isOptional: true})),
    ...jobs.flatMap((each) => [
      ...toReadUsed(each),
      ...when(listsJobs, {kind: each.kind, verbs: READ}),
      ...when(creates, {kind: each.kind, verbs: ['create']}, ...toAwaitDependents(each), ...toKeep(each)),
      ...when(deletes, {kind: each.kind, verbs: ['delete'], names: [each.job.metadata.name]}),
    ]),
    ...when(
      watchesStalls,
      {kind: POD, subresource: 'exec', verbs: ['get', 'create']},
      {kind: POD, subresource: 'attach', verbs: ['get', 'create'], isOptional: true},
    ),
    ...when(creates && forcesPods, {kind: POD, verbs: ['delete', 'patch']}),
  ]
}

function toFollow({kind, job}: Followed): Right[] {
  const parts = kind.partKinds.map((part) => ({kind: part, verbs: READ, isOptional: kind.ownsAnything}))
  return [{kind, verbs: READ, names: [job.metadata.name]}, ...parts]
}

function toReadRecord({job, record}: Duties['after'][number]): Right[] {
  const own = {kind: CONFIG_MAP, verbs: READ, names: [recordName(job.metadata.name)]}
  if (!record?.supervisor) return [own]
  const runs = {kind: CONFIG_MAP, verbs: ['get'], names: [runsOf(record)]}
  return [own, runs, {kind: BATCH_JOB, verbs: ['get'], names: [record.supervisor]}]
}

/** The values of Secrets are read to mask them, and a missing key explains a pod that cannot start. */
function toReadUsed({job, runtime}: Served): Right[] {
  const used = [job, runtime ?? []].flat().flatMap(usesIn)
  return [SECRET, CONFIG_MAP, SERVICE].flatMap((kind) => {
    const names = [...new Set(used.filter((each) => each.kind === kind.kind).map(({name}) => name))]
    return names.length > 0 ? {kind, verbs: READ, names, isOptional: true} : []
  })
}

function toAwaitDependents({kind, job}: Served): Right[] {
  return kind.dependents(job).flatMap(({name, labels, ...type}) => {
    const isPrivate = [SECRET, CONFIG_MAP].some((each) => isKind({apiVersion: 'v1', kind: type.kind}, each))
    return labels && isPrivate ? [] : {kind: type, verbs: READ, names: labels ? undefined : [name], isOptional: true}
  })
}

function toKeep({kept}: Served): Right[] {
  return kept.flatMap(({kind, name}) => [
    {kind: {group: '', kind}, verbs: ['get', 'patch'], names: [name]},
    // Some clusters ask for this right of whoever changes an object's owners.
    {kind: {group: '', kind}, verbs: ['delete'], names: [name], isOptional: true, isOnlyByName: true},
  ])
}

export interface Rule {
  apiGroups: string[]
  resources: string[]
  verbs: string[]
  resourceNames?: string[]
}

/** Rights that differ only in their names become one. */
export function joined<T extends Right>(rights: T[]): T[] {
  const alike = groupsOf(rights, ({kind, subresource, verbs, names, isOptional, isOnlyByName}) =>
    JSON.stringify([kind.group, kind.kind, subresource, verbs, !names, !isOptional, !isOnlyByName]),
  )
  return alike.map((group) => ({
    ...group[0],
    names: group[0].names && [...new Set(group.flatMap(({names = []}) => names))],
  }))
}

export function rulesOf(rights: ServedRight[]): Rule[] {
  return joined(rights).map(({kind, subresource, verbs, names}) => ({
    apiGroups: [kind.group],
    resources: [[kind.plural, subresource ?? []].flat().join('/')],
    verbs,
    ...(names && {resourceNames: names}),
  }))
}

/** The rules of an account that serves any job of the same kind and flags. */
export function sharedRulesOf(rights: ServedRight[]): Rule[] {
  const unnamed = rulesOf(rights.flatMap((each) => (each.isOnlyByName ? [] : {...each, names: undefined})))
  return groupsOf(unnamed, ({apiGroups, resources}) => `${apiGroups} ${resources}`).map((group) => ({
    ...group[0],
    verbs: [...new Set(group.flatMap(({verbs}) => verbs))],
  }))
}
