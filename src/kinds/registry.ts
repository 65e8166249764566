import {type KubeObject, versionOf} from '../kubernetes/objects'
import {isKind} from '../kubernetes/resources'
import {appWrapperOf} from './appwrapper/adapter'
import {appWrapperChecksOf} from './appwrapper/checks'
import type {KindRow} from './appwrapper/components'
import {appWrapperControlsOf} from './appwrapper/controls'
import {batchJob} from './batch/adapter'
import {batchJobChecks} from './batch/checks'
import {batchControls} from './batch/controls'
import {batchRun} from './batch/run'
import type {KindChecks} from './checks/kind-checks'
import type {Controls} from './controls'
import type {JobKind} from './job-kind'
import {jobSet} from './jobset/adapter'
import {jobSetChecks} from './jobset/checks'
import {jobSetControls} from './jobset/controls'
import {jobSetRun} from './jobset/run'
import {kubeflowControls} from './kubeflow/controls'
import {mpiV1Checks, mpiV2Checks} from './kubeflow/mpi-checks'
import {mpiJobV2} from './kubeflow/mpi-operator'
import {pyTorchRun} from './kubeflow/run'
import {jaxChecks, mxChecks, paddleChecks, pyTorchChecks, tfChecks, xgBoostChecks} from './kubeflow/training-checks'
import {jaxJob, mpiJobV1, mxJob, paddleJob, pyTorchJob, tfJob, xgBoostJob} from './kubeflow/training-operator'
import {lonePod} from './pod/adapter'
import {lonePodChecks} from './pod/checks'
import {lonePodControls} from './pod/controls'
import {rayJob} from './ray/adapter'
import {rayJobChecks} from './ray/checks'
import {rayControls} from './ray/controls'
import {trainJob} from './trainer/adapter'
import {trainJobChecks} from './trainer/checks'
import {trainJobControls} from './trainer/controls'
import {trainJobRun} from './trainer/run'
import {volcanoJob} from './volcano/adapter'
import {volcanoChecks} from './volcano/checks'
import {volcanoControls} from './volcano/controls'
import {volcanoRun} from './volcano/run'

/** batch/v1 comes first, so that `job` never means Volcano's. The two MPIJobs differ by API version. */
const PLAIN_ROWS: KindRow[] = [
  [batchJob, batchJobChecks, batchControls],
  [pyTorchJob, pyTorchChecks, kubeflowControls],
  [tfJob, tfChecks, kubeflowControls],
  [xgBoostJob, xgBoostChecks, kubeflowControls],
  [paddleJob, paddleChecks, kubeflowControls],
  [jaxJob, jaxChecks, kubeflowControls],
  [mxJob, mxChecks, kubeflowControls],
  [mpiJobV2, mpiV2Checks, kubeflowControls],
  [mpiJobV1, mpiV1Checks, kubeflowControls],
  [trainJob, trainJobChecks, trainJobControls],
  [jobSet, jobSetChecks, jobSetControls],
  [volcanoJob, volcanoChecks, volcanoControls],
  [rayJob, rayJobChecks, rayControls],
]

const POD_ROW: KindRow = [lonePod, lonePodChecks, lonePodControls]

const ROWS: KindRow[] = [
  ...PLAIN_ROWS,
  [
    appWrapperOf(
      wrappedRowOf,
      PLAIN_ROWS.map(([adapter]) => adapter),
    ),
    appWrapperChecksOf(wrappedRowOf),
    appWrapperControlsOf(wrappedRowOf),
  ],
  POD_ROW,
]

/** The kinds whose objects are always jobs. A Pod is one only where the user says so. */
export const JOB_KINDS: JobKind[] = ROWS.filter((row) => row !== POD_ROW).map(([adapter]) => adapter)

export const KIND_IDS = [...new Set(ROWS.map(([{id}]) => id))]

/** The kinds that `run` can write, the default first. */
export const RUN_KINDS = {
  job: batchRun,
  jobset: jobSetRun,
  pytorchjob: pyTorchRun,
  trainjob: trainJobRun,
  vcjob: volcanoRun,
}

function wrappedRowOf(object: KubeObject): KindRow | undefined {
  const kind = kindAsJob(object)
  return [...PLAIN_ROWS, POD_ROW].find(([adapter]) => adapter === kind)
}

export function checksOf(kind: JobKind): KindChecks {
  return rowOf(kind)[1]
}

export function controlsOf(kind: JobKind): Controls {
  return rowOf(kind)[2]
}

function rowOf(kind: JobKind): KindRow {
  const row = ROWS.find(([adapter]) => adapter === kind)
  if (!row) throw new Error(`The kind ${kind.id} has no row in the registry`)
  return row
}

/** The adapter for an object or a reference to one; `undefined` if it is no job. */
export function kindOf(object: {apiVersion: string; kind: string}): JobKind | undefined {
  const candidates = JOB_KINDS.filter((kind) => isKind(object, kind))
  return candidates.find(({versions}) => versions.includes(versionOf(object.apiVersion))) ?? candidates[0]
}

/** For an object that is known to be meant as a job, as a Pod may be. */
export function kindAsJob(object: {apiVersion: string; kind: string}): JobKind | undefined {
  return kindOf(object) ?? (isKind(object, lonePod) ? lonePod : undefined)
}

/** `PyTorchJob`, but `vcjob` for Volcano's Job, which would pass for that of batch/v1. */
export function kindName({id, kind}: JobKind): string {
  return id === kind.toLowerCase() ? kind : id
}

/** The kind of each object of one input that is a job. Pods are its jobs only where it has no others. */
export function jobKindsIn(objects: KubeObject[]): (JobKind | undefined)[] {
  return objects.map(objects.some(kindOf) ? kindOf : kindAsJob)
}

/** Takes what kubectl takes: `job`, `Jobs`, `vcjob`, `jobs.batch`, `job.v1.batch`. The first kind listed wins a tie. */
export function kindNamed(spelling: string): JobKind | undefined {
  const [name = '', ...rest] = spelling.toLowerCase().split('.')
  const qualifier = rest.join('.')
  return [...JOB_KINDS, lonePod].find(
    ({id, kind, plural, shortNames, group, versions}) =>
      [id, kind.toLowerCase(), plural, ...shortNames].includes(name) &&
      (`${group}.`.startsWith(qualifier && `${qualifier}.`) ||
        versions.some((each) => qualifier === `${each}.${group}`)),
  )
}
