import type {Signature} from './signature'

/** Launchers' reports, and errors of which nothing more is known. */
// biome-ignore format: one row per signature
export const general = (): Signature[] => [
  {id: 'launcher-report', pattern: /ChildFailedError|failed \(exitcode: -?\d{1,3}\) local_rank|Process(Exited|Raised)Exception: ?(process \d|$)|CalledProcessError: Command '\[.{0,200}(python|torchrun)|mpirun (detected|noticed) that|exits with return code|error_file: |To enable traceback see|TrainingFailedError|TuneError|WorkerGroupError/, example: 'torch.distributed.elastic.multiprocessing.errors.ChildFailedError:', blame: 'wrapper'},
  {id: 'ray-worker-died', pattern: /RayActorError|ActorDiedError|ActorUnavailableError|WorkerCrashedError|NodeDiedError/, example: 'ray.exceptions.ActorDiedError: The actor died unexpectedly before finishing this task.', blame: 'vague', advice: "Look for the cause in the logs of Ray's workers."},
  {id: 'nccl-error', pattern: /NCCL error|ncclSystemError|ncclInternalError|DistBackendError/, example: 'torch.distributed.DistBackendError: NCCL error in: NCCLUtils.hpp:268, unhandled system error', blame: 'vague', advice: 'Set NCCL_DEBUG=INFO to see what NCCL failed at.'},
  {id: 'data-loader-died', pattern: /DataLoader worker \(pid.{0,60}exited unexpectedly|Pin memory thread exited unexpectedly/, example: 'RuntimeError: DataLoader worker (pid(s) 812) exited unexpectedly', advice: 'Run it with num_workers=0 to see why.', isSymptom: true},
  {id: 'native-crash', pattern: /^Fatal Python error|Segmentation fault|^panic: /, example: 'Fatal Python error: Segmentation fault', isSymptom: true},
  {id: 'exception', pattern: /^(\S{1,80} ){0,4}[\w.]{0,200}(Error|Exception)(\(\w{1,100}\))?(: |:?$)|: (command )?not found$|: can't open file /, example: "KeyError: 'label'"},
  {id: 'error-line', pattern: /\b(ERROR|FATAL|CRITICAL)\b|\b([Ee]rror|[Ff]atal):/, example: 'ERROR could not load the shard', blame: 'vague', failure: 'workload'},
]
