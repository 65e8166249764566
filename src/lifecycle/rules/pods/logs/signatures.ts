import type {FailureClass} from '../../../../contract/result'

/**
 * `own`: the rank's own error. `vague`: an error, with nothing to say whose. `wrapper`: a launcher's report of one.
 * The rest point elsewhere: a peer went away, stopped answering or never came, or the rank was told to stop.
 */
export type Blame = 'own' | 'vague' | 'wrapper' | 'peer-lost' | 'peer-silent' | 'peer-absent' | 'stopped'

export interface Signature {
  pattern: RegExp
  blame: Blame
  /** Follows the rank's name. Without it, the line itself is quoted. */
  meaning?: string
  advice?: string
  failure?: FailureClass
}

/** What error lines of training logs mean. The first row that matches a line decides. */
// biome-ignore format: one row per signature
export const SIGNATURES: Signature[] = [
  {pattern: /(CUDA|HIP|XPU)( error:)? out of memory|torch\.(cuda\.)?OutOfMemoryError|Cuda failure.{0,6}out of memory|CUBLAS_STATUS_ALLOC_FAILED|RESOURCE_EXHAUSTED: Out of memory|OOM when allocating tensor/i, blame: 'own', meaning: 'ran out of GPU memory', advice: "Lower the batch size, or shard or checkpoint the model. The pod's memory limit has no part in this."},
  {pattern: /insufficient shared memory|out of shared memory|unable to (write to file|allocate shared memory).{0,20}(<\/torch_|shm)|(creating|extend|attaching to) (shared memory segment )?\/dev\/shm|\/dev\/shm.{0,120}No space left|No space left.{0,120}\/dev\/shm|DataLoader worker.{0,40}Bus error/i, blame: 'own', meaning: 'ran out of shared memory (/dev/shm)', advice: 'Mount an emptyDir with medium: Memory at /dev/shm. Without one a container has 64 MB there.'},
  {pattern: /uncorrectable (ECC|NVLink) error|fallen off the bus|GPU is lost|\bXid\b.{0,30}\b(48|63|64|74|79|94|95)\b/i, blame: 'own', meaning: 'hit a GPU hardware fault', advice: 'Run it again on another node, and report this one to an administrator.', failure: 'infrastructure'},
  {pattern: /Found no NVIDIA driver|No CUDA GPUs are available|driver version is insufficient|NVIDIA driver on your system is too old|no kernel image is available/i, blame: 'own', meaning: 'found no usable GPU', advice: "Check that the container asks for a GPU, and that the image's CUDA version suits the node."},
  {pattern: /DataLoader worker.{0,40}killed by signal: Killed|DefaultCPUAllocator: (can't allocate|not enough) memory|^MemoryError\b|std::bad_alloc/, blame: 'own', advice: 'This is usually a lack of host memory. Use fewer data loader workers, or raise the memory limit.'},
  {pattern: /No space left on device|Disk quota exceeded/i, blame: 'own', meaning: 'ran out of disk space', advice: 'Free or enlarge the volume that it writes to.'},
  {pattern: /exec format error/i, blame: 'own', advice: "Build the image for the node's architecture, and give a script its #! line."},
  {pattern: /\b(ModuleNotFoundError|ImportError): /, blame: 'own', advice: 'Install the package in the image, or correct PYTHONPATH.'},
  {pattern: /ncclInvalid(Usage|Argument)|Duplicate GPU detected|ncclUnhandledCudaError|EADDRINUSE|Address already in use/, blame: 'own'},
  // Trouble with a data store or a tracker reads like trouble with a peer.
  {pattern: /\b(urllib3?|botocore|requests|aiohttp|httpx|http\.client|psycopg2?|redis)\.[\w.]*(Error|Exception|Timeout)\b/, blame: 'own'},

  {pattern: /SignalException|Received (\d+|Signals\.\w+) death signal|Signal 15 \(SIGTERM\) received/, blame: 'stopped'},
  {pattern: /client socket has (timed out|failed to connect)|Timed out after \d+ seconds waiting for clients|Timed out initializing process group|Rendezvous(Timeout|Connection)Error|waiting for (the )?(master|rendezvous|peers?)\b.{0,40}(timed out|failed)|ssh: (Could not resolve hostname|connect to host)|ORTE was unable to reliably start|connectFullMesh failed|Connection refused|Name or service not known|Temporary failure in name resolution|nslookup: can't resolve|server can't find|DistStoreError/i, blame: 'peer-absent'},
  {pattern: /Watchdog caught collective operation timeout|collective.{0,30}time(d )?out|Timed out waiting \d+ ?ms for (recv|send)|NCCL.{0,40}time(d )?out|failed to pass monitoredBarrier|Socket Timeout|wait timeout after \d+ ?ms|Barrier timed out/i, blame: 'peer-silent'},
  {pattern: /Connection (closed|reset) by (remote )?peer|closed by remote|Broken pipe|ncclRemoteError|remote process exit|NCCL communicator was aborted|Failed to recv, got 0 bytes|Connection was likely closed|Socket (unexpectedly )?closed|RendezvousClosedError|DistNetworkError|(?<=gloo.{0,80})(Read|Write) error|lost communication with|another task died|shut down.{0,60}one of the ranks/i, blame: 'peer-lost'},

  {pattern: /ChildFailedError|failed \(exitcode: -?\d+\) local_rank|ProcessRaisedException|CalledProcessError|mpirun (detected|noticed) that|exits with return code|error_file: |To enable traceback see/, blame: 'wrapper'},
  {pattern: /NCCL error|ncclSystemError|ncclInternalError|DistBackendError/, blame: 'vague', advice: 'Set NCCL_DEBUG=INFO to see what NCCL failed at.', failure: 'unknown'},
  {pattern: /^(\S+ ){0,4}[\w.]*(Error|Exception)(: |$)|^panic: |^Fatal Python error|Segmentation fault|: (command )?not found$/, blame: 'own'},
  {pattern: /\b(ERROR|FATAL|CRITICAL)\b|\b([Ee]rror|[Ff]atal):/, blame: 'vague'},
]

export function pointsElsewhere(blame: Blame | undefined): boolean {
  return blame !== undefined && (blame === 'stopped' || blame.startsWith('peer-'))
}
