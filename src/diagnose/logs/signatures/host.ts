import {byCase, ORDINARY, type Signature} from './signature'

/** Only a file system gives the first of these. A socket gives the others too, so they need a path. */
const [NO_HANDLE, NO_TRANSPORT] = [
  'Stale (NFS )?file handle|Remote I/O error',
  'Input/output error|Transport endpoint is not connected|Cannot send after transport endpoint shutdown',
]

/** The system's words as Python, HDF5, Rust and the usual commands give them. */
function storageFault(): RegExp {
  const path = String.raw`['‘]?(?!/dev/|/proc/|/sys/|\w{2,9}://)[^\s'’]{0,200}/[^'’]{0,300}['’]?`
  return new RegExp(
    [
      String.raw`(?<![\w.])(OS|IO|BrokenPipe)Error: \[Errno \d{1,3}\] (${NO_HANDLE}|Input/output error$|(${NO_TRANSPORT}): ${path})`,
      `errno = \\d{1,3}, error message = '(${NO_HANDLE}|${NO_TRANSPORT})'`,
      String.raw`\bStale file handle \(os error 116\)`,
      String.raw`^(cp|mv|ls|cat|tar|rm|mkdir|rsync|(/\w{1,9}){0,2}/?(ba)?sh): (.{0,80} )?${path}: (${NO_HANDLE}|${NO_TRANSPORT})$`,
    ].join('|'),
  )
}

// biome-ignore format: one row per case
const OF_HOST_MEMORY = byCase(() => [
  [/Unable to allocate (\d{3,4}\.? GiB|[\d.]{1,6} [TPE]iB)|tried to allocate \d{12,20} bytes/, 'It asked for over 100 GB at once. Check the shape of the array that this line makes.'],
  [/DataLoader worker/, 'This is usually a lack of host memory. Use fewer data loader workers, or raise the memory limit.'],
], {advice: 'This is usually a lack of host memory. Use less, or raise the memory limit.'})

// biome-ignore format: one row per case
const OF_DISK = byCase(() => [
  [/Disk quota exceeded/, 'It has used up its quota of space or of files on that volume. Delete some, or ask for more.'],
  [/(device|space).{0,40}\/\.cache\//, 'A cache in its home folder filled the disk. Point HF_HOME or XDG_CACHE_HOME at a larger volume.'],
  [/(device|space).{0,40}'\/tmp\//, '/tmp is full. Mount a larger volume there, or set TMPDIR.'],
])

// biome-ignore format: one row per case
const OF_DAMAGE = byCase(() => [
  [/invalid load key, '[v<]'|header too large|HeaderTooLarge/, 'The file is probably no checkpoint, but a Git LFS pointer or a web page. Download it again.'],
  [/Pytorch|deserializing header|torch\/serialization\.py/, 'It was probably cut off while it was saved or copied. Copy it again, or resume from the one before.'],
], ORDINARY)

// biome-ignore format: one row per case
const OF_MISMATCH = byCase(() => [
  [/Weights only load failed/, 'Since PyTorch 2.6, torch.load takes only weights. If you trust the file, pass weights_only=False.'],
  [/key\(s\) in state_dict: "(module|_orig_mod)\./, 'The keys differ by the prefix that DDP or torch.compile adds. Save and load the model without its wrapper.'],
])

// biome-ignore format: one row per case
const OF_ACCESS = byCase(() => [
  [/Read-only file system/, 'Write to a volume that is mounted for writing. Files from --files are read-only.'],
  [/denied: '\/(\.cache|\.local|\.config|\.triton|nonexistent)/, "The pod's user has no home folder. Set HOME to one that it may write to."],
  [/denied: '/, "Check the file's owner and mode against the pod's user and fsGroup."],
])

// biome-ignore format: one row per case
const OF_OPEN_FILES = byCase(() => [
  [/ancdata|DataLoader|dataloader\.py|multiprocessing\//, 'Use fewer data loader workers, or raise the limit with ulimit -n.'],
], {advice: 'Close the files that it has read, or raise the limit with ulimit -n.'})

// biome-ignore format: one row per case
const OF_IMPORT = byCase(() => [
  [/undefined symbol|version `\w{1,20}_[\d.]{1,12}' not found/, 'The package was built for another version of PyTorch, CUDA or the system libraries. Install a build that suits the image.'],
  [/cannot open shared object file/, 'The image lacks that system library, or LD_LIBRARY_PATH does not lead to it.'],
  [/circular import/, 'Two modules import each other, or a file of yours has the name of a package.'],
  [/attempted relative import/, 'Start it with python -m, as a module of its package.'],
  [/cannot import name .{1,200}-packages\//, 'The image has another version of that package than the code expects.'],
  [/No module named '\w{1,100}\./, "The package is there, but has no such module. Check its version, and that no file of yours has the package's name."],
  [/No module named/, 'Install the package in the image, or correct PYTHONPATH.'],
])

/** The pod's memory, its storage and checkpoints, and its image. */
// biome-ignore format: one row per signature
export const host = (): Signature[] => [
  {id: 'shared-memory', pattern: /insufficient shared memory|out of shared memory|unable to (write to file|allocate shared memory).{0,20}(<\/torch_|shm)|(creating|extend|attaching to) (shared memory segment )?\/dev\/shm|\/dev\/shm.{0,120}No space left|No space left.{0,120}\/dev\/shm|DataLoader worker.{0,40}Bus error/i, example: 'ERROR: Unexpected bus error encountered in worker. This might be caused by insufficient shared memory (shm).', meaning: 'ran out of shared memory (/dev/shm)', advice: 'Mount an emptyDir with medium: Memory at /dev/shm. Without one a container has 64 MB there.', explains: true, isPlain: true},
  {id: 'host-memory', pattern: /DataLoader worker.{0,40}killed by signal: Killed|DefaultCPUAllocator: (can't allocate|not enough) memory|^MemoryError\b|_ArrayMemoryError|std::bad_alloc|node running low on memory|\[Errno 12\]/, example: 'RuntimeError: DataLoader worker (pid 812) is killed by signal: Killed.', details: OF_HOST_MEMORY},
  {id: 'disk-full', pattern: /No space left on device|Disk quota exceeded|Not enough (free )?disk space/i, example: 'OSError: [Errno 28] No space left on device', meaning: 'ran out of disk space', advice: 'Free or enlarge the volume that it writes to.', isPlain: true, details: OF_DISK},
  {id: 'storage-fault', pattern: storageFault(), example: "OSError: [Errno 116] Stale file handle: '/data/shard-17'", meaning: 'lost its storage', advice: 'The file system failed under it. Run it again, and tell an administrator if it comes back.', failure: 'infrastructure'},
  {id: 'checkpoint-write', pattern: /PytorchStreamWriter failed|inline_container\.cc.{0,20}unexpected pos|Error while serializing: I\/?[oO]/, example: 'RuntimeError: [enforce fail at inline_container.cc:778] . PytorchStreamWriter failed writing file data/2: file write failed', meaning: 'could not write a checkpoint', advice: 'This is usually a full disk. Check the space on the volume that it saves to.', failure: 'unknown'},
  {id: 'io-error', pattern: new RegExp(`${NO_HANDLE}|${NO_TRANSPORT}`), example: 'OSError: [Errno 107] Transport endpoint is not connected', failure: 'unknown', isSymptom: true},
  {id: 'checkpoint-corrupt', pattern: /PytorchStreamReader failed|Error while deserializing header|UnpicklingError: (invalid load key|pickle data was truncated)|EOFError: Ran out of input/, example: 'RuntimeError: PytorchStreamReader failed reading zip archive: failed finding central directory', meaning: 'could not read a damaged checkpoint', details: OF_DAMAGE},
  {id: 'checkpoint-mismatch', pattern: /Error\(s\) in loading state_dict|Weights only load failed|Missing key in checkpoint state_dict/, example: 'RuntimeError: Error(s) in loading state_dict for Decoder:', advice: 'The checkpoint is of a model with other layers or sizes.', details: OF_MISMATCH},
  {id: 'file-access', pattern: /\[Errno (13|30)\]|Read-only file system/, example: "PermissionError: [Errno 13] Permission denied: '/out'", details: OF_ACCESS},
  {id: 'open-files', pattern: /Too many open files|received 0 items of ancdata/, example: 'OSError: [Errno 24] Too many open files', details: OF_OPEN_FILES},
  {id: 'wrong-platform', pattern: /exec format error/i, example: 'exec /app/run.sh: exec format error', advice: "Build the image for the node's architecture, and give a script its #! line."},
  {id: 'missing-module', pattern: /\b(ModuleNotFoundError|ImportError): /, example: "ModuleNotFoundError: No module named 'einops'", details: OF_IMPORT},
]
