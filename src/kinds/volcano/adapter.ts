import {dropKeys} from '../../kube/api/fields'
import {type Query, queryFor} from '../../kube/api/query'
import {POD} from '../../kube/api/resources'
import {VOLCANO_GROUP, VOLCANO_JOB} from '../../queues/gangs/api'
import {type Adapter, type Dependent, USUAL_KIND} from '../job-kind'
import {itemsAt, textOr} from '../loose-fields'
import {roleTemplate} from '../training-container'
import type {VolcanoJob} from './api'
import {volcanoStatus} from './status'
import {hasService, hasSshKeys, taskPosition, taskRoles, tasksOf} from './tasks'

const NAME_LABEL = 'volcano.sh/job-name'

export const volcanoJob: Adapter<VolcanoJob> = {
  ...USUAL_KIND,
  ...VOLCANO_JOB,
  versions: ['v1alpha1'],
  plural: 'jobs',
  shortNames: ['vcjob', 'vj'],
  operator: 'Volcano',
  reportsRunning: true,
  status: volcanoStatus,
  roles: taskRoles,
  position: taskPosition,
  templates: (job) =>
    tasksOf(job).flatMap(({name, place, replicas}) =>
      roleTemplate(job, name, ['spec', 'tasks', place, 'template'], replicas),
    ),
  silenceHint:
    'Before Volcano 1.8, one job that was applied again too early can block the controller for other jobs too, until it is restarted.',
  familyQueries: (job) => nameQueries(job.metadata.name),
  nameQueries,
  bearsName: ({metadata}, name) => metadata.labels?.[NAME_LABEL] === name,
  dependents,
  ownedClaims: (job) => claimedVolumes(job).flatMap(([, {volumeClaimName}]) => textOr(volumeClaimName, '') || []),
  strip,
}

function nameQueries(name: string): Query[] {
  return [queryFor(POD, {labels: {[NAME_LABEL]: name}})]
}

/** A successor takes these over without owning them, and loses them to the garbage collector a moment later. */
function dependents(job: VolcanoJob): Dependent[] {
  const {name} = job.metadata
  const ssh = [{group: '', kind: 'Secret', name: `${name}-ssh`}]
  const svc = [
    {group: '', kind: 'ConfigMap', name: `${name}-svc`},
    {group: '', kind: 'Service', name},
    {group: 'networking.k8s.io', kind: 'NetworkPolicy', name},
  ]
  return [
    // From 1.6 on its name holds the UID, and no longer clashes.
    {...VOLCANO_GROUP, name},
    ...(hasSshKeys(job) ? ssh : []),
    ...(hasService(job) ? svc : []),
  ]
}

/** The controller makes a claim for each of these, and writes its name back into the spec. */
export function claimedVolumes(job: VolcanoJob): [number, {volumeClaimName?: string}][] {
  const volumes = itemsAt<{volumeClaim?: unknown; volumeClaimName?: string}>(job, ['spec', 'volumes'])
  return volumes.filter(([, {volumeClaim}]) => volumeClaim)
}

function strip(copy: VolcanoJob): void {
  dropKeys(copy, ['metadata', 'annotations'], ['volcano.sh/job-forwarding'])
  for (const [place] of claimedVolumes(copy)) dropKeys(copy, ['spec', 'volumes', place], ['volumeClaimName'])
}
