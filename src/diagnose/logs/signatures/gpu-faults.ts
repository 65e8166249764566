import {OTHER_NODE, type Signature} from './signature'

// These spend a retry and blame a node. So each pattern holds the words that the writing program puts around its
// message, and none matches the message alone.

/** A setting or a message that only quotes an error is no such error, but Python's `repr` of an exception is. */
const UNQUOTED = `(?<!(?<!Error\\()['"\\x60])`

/** One of CUDA's errors, by its words or, where a call is said to have returned it, by its names. */
function cuda(words: string, names: string): string {
  // How PyTorch, NCCL, XLA, Triton, CuPy and the check macros of extensions introduce CUDA's own words.
  const says = [
    String.raw`\b(CUDA|Cuda|cuda)[ _]?(runtime |driver |kernel )?([Ee]rror|ERROR|failure)\w{0,40}( at \S{1,200})?`,
    String.raw`\bError \[CUDA\]`,
    String.raw`\bcu(da)?[A-Z]\w{1,40}(\(\))? (failed|error)( with( error)?)?`,
    String.raw`\bcudaGetDeviceCount\(\)\..{0,120} Error`,
  ].join('|')
  const returned = String.raw`\b(results in|returned|failed( with)?( error)?:?|(CUDA|Cuda|cuda) ?(Runtime|Driver)?([Ee]rror|failure):?)`
  return String.raw`${UNQUOTED}(${says})[\s\d:,.=()'"-]{1,16}${words}|${returned} (${names})\b`
}

/** The kernel driver's report. Its number follows the bus address, which has numbers of its own. */
function xid(numbers: string): string {
  return String.raw`\bNVRM: Xid \([^)]{1,60}\): (${numbers}),`
}

/** NVML's errors as pynvml, nvidia-smi and NCCL give them. */
function nvml(words: string, names: string): string {
  const says = String.raw`NVMLError\w{0,40}|Failed to initialize NVML|\bnvml[A-Z]\w{1,60}(\([^)]{0,60}\))? failed|nvml error`
  return String.raw`${UNQUOTED}(${says}): (${words})|\bNVMLError_(${names})(: |$)`
}

const anyOf = (...sources: string[]): RegExp => new RegExp(sources.join('|'))

/** What a process says when it cannot get at its GPU. */
const AT_START = ['gpu-absent', 'gpu-busy', 'cuda-error', 'nccl-error', 'tpu-unavailable']
/** What it says when its GPU fails under it. */
const AT_WORK = [
  ...AT_START,
  'cuda-illegal-access',
  'gpu-peer-access',
  'native-crash',
  'collective-timeout',
  'launcher-report',
]

const HARDWARE = {
  advice: OTHER_NODE,
  failure: 'infrastructure',
  node: 'certain',
  explains: true,
  bringsOn: AT_WORK,
} satisfies Partial<Signature>
const SET_UP = {...HARDWARE, node: 'likely', bringsOn: AT_START} satisfies Partial<Signature>

/** Faults of a GPU, or of the node's driver and services for it. */
// biome-ignore format: one row per signature
export const gpuFaults = (): Signature[] => [
  {id: 'gpu-ecc', pattern: anyOf(cuda('uncorrectable ECC error', 'CUDA_ERROR_ECC_UNCORRECTABLE|cudaErrorECCUncorrectable'), xid('48|64|95|140'), String.raw`\bHW Exception by GPU node-.{1,80}reason ?: ?ECC`, String.raw`\b(HIP error: |failed with |returned )(uncorrectable ECC error|hipErrorECCNotCorrectable)`), example: 'RuntimeError: CUDA error: uncorrectable ECC error encountered', meaning: 'hit a GPU hardware fault', ...HARDWARE},
  {id: 'gpu-nvlink', pattern: anyOf(cuda('uncorrectable NVLink error', 'CUDA_ERROR_NVLINK_UNCORRECTABLE|cudaErrorNvlinkUncorrectable'), xid('74'), String.raw`\bSXid \([^)]{1,60}\): \d{1,6}, Fatal`), example: 'RuntimeError: CUDA error: uncorrectable NVLink error detected during the execution', meaning: 'hit an NVLink hardware fault', ...HARDWARE},
  {id: 'gpu-lost', pattern: anyOf(String.raw`${UNQUOTED}Unable to determine the device handle for (GPU|gpu) ?[\dA-Fa-f:. ]{1,30}: (Unknown Error|GPU is lost)`, nvml('GPU is lost|GPU requires reset', 'GpuIsLost|ResetRequired'), xid('79|119|120'), String.raw`\bNVRM: GPU (at )?[\dA-Fa-f:.]{7,20} (GPU )?has fallen off the bus`), example: 'Unable to determine the device handle for GPU0000:C3:00.0: Unknown Error', meaning: 'lost its GPU to a hardware fault', ...HARDWARE},
  {id: 'gpu-contained-error', pattern: anyOf(xid('94')), example: 'NVRM: Xid (PCI:0000:3b:00): 94, Contained: SM (0x1)', meaning: 'hit a GPU hardware fault', ...HARDWARE, node: 'likely'},
  {id: 'cuda-not-initialized', pattern: anyOf(cuda('system not yet initialized', 'CUDA_ERROR_SYSTEM_NOT_READY|cudaErrorSystemNotReady')), example: 'RuntimeError: Unexpected error from cudaGetDeviceCount(). Error 802: system not yet initialized', meaning: "found the node's NVLink fabric manager not ready", ...SET_UP},
  {id: 'gpu-driver-mismatch', pattern: anyOf(nvml('[Dd]river/library version mismatch|RM has detected an NVML/RM version mismatch', 'LibRmVersionMismatch'), `${UNQUOTED}Failed to initialize NVML: Unknown Error`, `${UNQUOTED}NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver`), example: 'Failed to initialize NVML: Driver/library version mismatch', meaning: "found the node's GPU driver broken", ...SET_UP},
  {id: 'nccl-nvls', pattern: /Failed to bind NVLink SHARP \(NVLS\) Multicast memory of size \d{1,20} : CUDA error (?!2 )\d/, example: "NCCL WARN Failed to bind NVLink SHARP (NVLS) Multicast memory of size 2097152 : CUDA error 401 'the operation cannot be performed in the present state'.", meaning: "could not use the node's NVSwitch fabric", ...SET_UP, advice: `NCCL blames the node's Fabric Manager or NVSwitches. ${OTHER_NODE} NCCL_NVLS_ENABLE=0 does without them.`},
]
