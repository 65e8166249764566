import {batchJob} from '../batch-job'
import type {JobKind} from '../job-kind'
import {jobSet} from '../jobset'
import {mpiJobV2} from '../mpi-operator'
import {rayJob} from '../ray-job'
import {trainJob} from '../train-job'
import {jaxJob, mpiJobV1, mxJob, paddleJob, pyTorchJob, tfJob, xgBoostJob} from '../training-operator'
import {volcanoJob} from '../volcano-job'
import {batchJobChecks} from './batch-job'
import {jobSetChecks} from './jobset'
import {type KindChecks, writtenPods} from './kind-checks'
import {
  jaxChecks,
  mpiV1Checks,
  mpiV2Checks,
  mxChecks,
  paddleChecks,
  pyTorchChecks,
  tfChecks,
  xgBoostChecks,
} from './kubeflow'
import {rayJobChecks} from './ray-job'
import {trainJobChecks} from './train-job'
import {volcanoChecks} from './volcano'

const CHECKS = new Map<JobKind, KindChecks>([
  [batchJob, batchJobChecks],
  [pyTorchJob, pyTorchChecks],
  [tfJob, tfChecks],
  [xgBoostJob, xgBoostChecks],
  [paddleJob, paddleChecks],
  [jaxJob, jaxChecks],
  [mxJob, mxChecks],
  [mpiJobV2, mpiV2Checks],
  [mpiJobV1, mpiV1Checks],
  [trainJob, trainJobChecks],
  [jobSet, jobSetChecks],
  [volcanoJob, volcanoChecks],
  [rayJob, rayJobChecks],
])

/** A kind with no row still gets the rules that hold for every pod. */
export function checksOf(kind: JobKind): KindChecks {
  return CHECKS.get(kind) ?? {problems: () => [], pods: writtenPods}
}
