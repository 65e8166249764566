import type {Signature} from './signature'
import {OTHER_NODE} from './signature'

const HARDWARE = {advice: OTHER_NODE, failure: 'infrastructure', node: 'certain', explains: true} as const
const BAD_INDEX =
  'This is usually an index out of range, such as a token or a label that the model lacks. CUDA_LAUNCH_BLOCKING=1 shows the line.'
const CODE_OR_GPU =
  'A bug and a faulty GPU both do this. If it comes back on another node it is the code, and CUDA_LAUNCH_BLOCKING=1 shows the line.'

export const GPU_MEMORY = {
  meaning: 'ran out of GPU memory',
  advice: "Lower the batch size, or shard or checkpoint the model. The pod's memory limit has no part in this.",
  isPlain: true,
} as const

/** CUDA and HIP. Faults of the hardware come first, since they bring on all the others. */
// biome-ignore format: one row per signature
export const GPU: Signature[] = [
  {id: 'gpu-ecc', pattern: /uncorrectable ECC|ECC_UNCORRECTABLE|ECCUncorrectable|ECCNotCorrectable|double[- ]bit ECC|uncontained (ECC|memory) error|\bXid\b.{0,40}\b(48|64|95|140)\b/i, example: 'RuntimeError: CUDA error: uncorrectable ECC error encountered', meaning: 'hit a GPU hardware fault', ...HARDWARE},
  {id: 'gpu-nvlink', pattern: /uncorrectable NVLink|NVLINK_UNCORRECTABLE|NvlinkUncorrectable|peer GPU memory over nvlink|\bS?Xid\b.{0,40}\b74\b|NVLink.{0,30}(fatal|is down|inactive)/i, example: 'RuntimeError: CUDA error: uncorrectable NVLink error detected during the execution', meaning: 'hit an NVLink hardware fault', ...HARDWARE},
  {id: 'gpu-lost', pattern: /fallen off the bus|GPU is lost|GpuIsLost|GPU_IS_LOST|Unable to determine the device handle for GPU|GPU requires (a )?reset|\bXid\b.{0,40}\b(79|119|120)\b|HW Exception by GPU|GPU Hang\b|amdgpu.{0,40}GPU reset/i, example: 'Unable to determine the device handle for GPU0000:C3:00.0: Unknown Error', meaning: 'lost its GPU to a hardware fault', ...HARDWARE},
  {id: 'gpu-contained-error', pattern: /\bXid\b.{0,40}\b(63|94)\b|\bcontained (ECC|memory) error/i, example: 'NVRM: Xid (PCI:0000:3b:00): 94, Contained: SM (0x1)', meaning: 'hit a GPU hardware fault', ...HARDWARE, node: 'likely'},
  {id: 'cuda-not-initialized', pattern: /Error 802|system not yet initialized|SYSTEM_NOT_READY|cudaErrorSystemNotReady/, example: 'RuntimeError: Unexpected error from cudaGetDeviceCount(). Error 802: system not yet initialized', meaning: "found the node's NVLink fabric manager not ready", ...HARDWARE, node: 'likely'},
  {id: 'gpu-driver-mismatch', pattern: /Driver\/library version mismatch|LibRmVersionMismatch|Error 803|unsupported display driver|SYSTEM_DRIVER_MISMATCH|Failed to initialize NVML: Unknown Error|couldn't communicate with the NVIDIA driver/, example: 'Failed to initialize NVML: Driver/library version mismatch', meaning: "found the node's GPU driver broken", ...HARDWARE, node: 'likely'},
  {id: 'gpu-driver-too-old', pattern: /driver version is insufficient|NVIDIA driver on your system is too old|Error 804|forward compatibility was attempted|PTX was compiled with an unsupported toolchain|INSUFFICIENT_DRIVER/, example: 'RuntimeError: The NVIDIA driver on your system is too old (found version 11040).', meaning: "needs a newer GPU driver than the node's", advice: 'Use an image with an older CUDA version, or nodes with a newer driver.', failure: 'unknown', explains: true},
  {id: 'gpu-wrong-architecture', pattern: /no kernel image is available|hipErrorNoBinaryForGpu|(HIP|CUDA) error: invalid device function/, example: 'RuntimeError: CUDA error: no kernel image is available for execution on the device', meaning: 'has no code for this model of GPU', advice: "Use an image that is built for the node's GPUs, or select other nodes."},
  {id: 'gpu-busy', pattern: /devices? (is\/are|are|is) busy or unavailable|device\(s\) is\/are busy|CUDA unknown error|CUDA driver initialization failed|cuInit.{0,20}(UNKNOWN|failed)/, example: 'RuntimeError: CUDA error: CUDA-capable device(s) is/are busy or unavailable', meaning: 'found no usable GPU', advice: 'Another process holds the GPU, or the node is at fault. Try another node.', failure: 'unknown'},
  {id: 'gpu-absent', pattern: /Found no NVIDIA driver|No (CUDA|HIP) GPUs are available|no (CUDA|ROCm)-capable device|only supported with GPUs, no GPUs found/i, example: 'RuntimeError: No CUDA GPUs are available', meaning: 'found no usable GPU', advice: "Check that the container asks for a GPU, and that the image's CUDA version suits the node.", failure: 'unknown'},
  {id: 'gpu-ordinal', pattern: /invalid device ordinal|Duplicate GPU detected/, example: 'RuntimeError: CUDA error: invalid device ordinal', meaning: 'has more processes than GPUs, or two on one GPU', advice: 'Start one process for each GPU of the pod, and give each the GPU of its local rank.'},
  {id: 'gpu-out-of-memory', pattern: /(CUDA|HIP|XPU|NPU)( error:)? out of memory|torch\.(cuda\.)?OutOfMemoryError|Cuda failure.{0,8}out of memory|(CUBLAS|CUDNN)_STATUS_ALLOC_FAILED|CUDA_ERROR_OUT_OF_MEMORY|hipErrorOutOfMemory|Triton Error \[CUDA\]: out of memory|Failed to CUDA calloc/i, example: 'torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB.', ...GPU_MEMORY},
  {id: 'cuda-assert', pattern: /Assertion `.{1,200}` failed/, example: 'Indexing.cu:1308: indexSelectLargeIndex: block: [1,0,0], thread: [0,0,0] Assertion `srcIndex < srcSelectDimSize` failed.', meaning: 'failed a device-side assert', advice: BAD_INDEX, explains: true},
  {id: 'cuda-assert-triggered', pattern: /device-side assert triggered/, example: 'RuntimeError: CUDA error: device-side assert triggered', meaning: 'failed a device-side assert', advice: BAD_INDEX, isSymptom: true, isPlain: true},
  {id: 'cuda-illegal-access', pattern: /illegal (memory access|instruction was)|misaligned address|ILLEGAL_ADDRESS|hipErrorIllegalAddress|Memory access fault by GPU|HSA_STATUS_ERROR/, example: 'RuntimeError: CUDA error: an illegal memory access was encountered', meaning: 'crashed on the GPU', advice: CODE_OR_GPU, failure: 'unknown', isSymptom: true},
  {id: 'cuda-error', pattern: /(CUDA|HIP) (runtime |driver )?error|CU(BLAS|DNN|SOLVER|SPARSE)_STATUS_[A-Z]|cuDNN error|CUDA_ERROR_[A-Z]|Cuda failure|ncclUnhandledCudaError/, example: 'RuntimeError: CUDA error: unspecified launch failure', advice: CODE_OR_GPU, failure: 'unknown', isSymptom: true},
]
