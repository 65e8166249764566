import {versionOf} from '../kubernetes/objects'
import {isKind} from '../kubernetes/resources'
import {batchJob} from './batch-job'
import type {JobKind} from './job-kind'
import {jobSet} from './jobset'
import {mpiJobV2} from './mpi-operator'
import {rayJob} from './ray-job'
import {trainJob} from './train-job'
import {jaxJob, mpiJobV1, mxJob, paddleJob, pyTorchJob, tfJob, xgBoostJob} from './training-operator'
import {volcanoJob} from './volcano-job'

/** batch/v1 comes first, so that `job` never means Volcano's. The two MPIJobs differ by API version. */
export const JOB_KINDS: JobKind[] = [
  batchJob,
  pyTorchJob,
  tfJob,
  xgBoostJob,
  paddleJob,
  jaxJob,
  mxJob,
  mpiJobV2,
  mpiJobV1,
  trainJob,
  jobSet,
  volcanoJob,
  rayJob,
]

/** The adapter for an object or a reference to one; `undefined` if it is no job. */
export function kindOf(object: {apiVersion: string; kind: string}): JobKind | undefined {
  const candidates = JOB_KINDS.filter((kind) => isKind(object, kind))
  return candidates.find(({versions}) => versions.includes(versionOf(object.apiVersion))) ?? candidates[0]
}

/** Takes what kubectl takes: `job`, `Jobs`, `vcjob`, `jobs.batch`, `job.v1.batch`. The first kind listed wins a tie. */
export function kindNamed(spelling: string): JobKind | undefined {
  const [name = '', ...rest] = spelling.toLowerCase().split('.')
  const qualifier = rest.join('.')
  return JOB_KINDS.find(
    ({id, kind, plural, shortNames, group, versions}) =>
      [id, kind.toLowerCase(), plural, ...shortNames].includes(name) &&
      (`${group}.`.startsWith(qualifier && `${qualifier}.`) ||
        versions.some((each) => qualifier === `${each}.${group}`)),
  )
}
