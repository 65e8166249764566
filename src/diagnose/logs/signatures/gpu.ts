import {GPU_MEMORY} from './gpu-memory'
import {byCase, ORDINARY, type Signature} from './signature'

const SHOWS_LINE = 'CUDA_LAUNCH_BLOCKING=1 shows the line.'
const CODE_OR_GPU = `A bug and a faulty GPU both do this. If it comes back on another node it is the code, and ${SHOWS_LINE}`

// biome-ignore format: one row per case
const OF_ASSERT = byCase(() => [
  [/\b(cur_target|t) < n_classes/, `A label is negative, or not below the number of classes. ${SHOWS_LINE}`],
  [/input_val >= zero|target_val >= zero/, 'Binary cross entropy got a NaN, or a value outside 0 to 1. Check what the model puts out, and the labels.'],
  [/probability tensor contains|input\[0\] != 0/, 'The probabilities to sample from hold a NaN or an infinity. Check the precision and the weights.'],
  [/srcSelectDimSize|out of bounds|idx_dim >= 0|ind >= ?0/, `An index is out of range, such as a token or a position that the model lacks. ${SHOWS_LINE}`],
  [/thread: \[\d|device-side assert/, SHOWS_LINE],
], ORDINARY)

// biome-ignore format: one row per case
const OF_CUDA_ERROR = byCase(() => [
  [/error: initialization error/, 'This is usually CUDA in a forked process, such as a data loader worker. Keep tensors on the CPU there.'],
  [/invalid configuration argument|too many resources requested|_STATUS_(NOT_SUPPORTED|BAD_PARAM|INVALID_VALUE)/, `A kernel refused the size, type or layout of its input. ${SHOWS_LINE}`],
  [/launch failure|LAUNCH_FAILED|EXECUTION_FAILED|unknown error/, CODE_OR_GPU],
  [/ncclUnhandledCudaError/, 'Set NCCL_DEBUG=INFO to see which call failed.'],
])

// biome-ignore format: one row per case
const OF_BUSY = byCase(() => [
  [/busy or unavailable|is\/are busy/, 'Another process has the GPU to itself, or the GPU is at fault. Check that no two ranks share one, and try another node.'],
], {advice: 'CUDA could not start. Try another node, and check that nothing changes CUDA_VISIBLE_DEVICES after the program starts.'})

/** Errors of CUDA and HIP that prove no fault of the node. */
// biome-ignore format: one row per signature
export const gpu = (): Signature[] => [
  {id: 'gpu-compat-library', pattern: /unsupported display driver \/ cuda driver|CUDA_ERROR_SYSTEM_DRIVER_MISMATCH|cudaErrorSystemDriverMismatch/, example: 'RuntimeError: Unexpected error from cudaGetDeviceCount(). Error 803: system has unsupported display driver / cuda driver combination', meaning: "loaded a libcuda that does not suit the node's driver", advice: "This is usually the image's cuda-compat library, on a node with a newer driver. Take /usr/local/cuda/compat out of LD_LIBRARY_PATH and ld.so.conf.d.", failure: 'unknown', explains: true},
  {id: 'gpu-driver-too-old', pattern: /driver version is insufficient|NVIDIA driver on your system is too old|forward compatibility was attempted|PTX was compiled with an unsupported toolchain|INSUFFICIENT_DRIVER/, example: 'RuntimeError: The NVIDIA driver on your system is too old (found version 11040).', meaning: "needs a newer GPU driver than the node's", advice: 'Use an image with an older CUDA version, or nodes with a newer driver.', failure: 'unknown', explains: true},
  {id: 'gpu-wrong-architecture', pattern: /no kernel image is available|hipErrorNoBinaryForGpu|(HIP|CUDA) error: invalid device function/, example: 'RuntimeError: CUDA error: no kernel image is available for execution on the device', meaning: 'has no code for this model of GPU', advice: "Use an image that is built for the node's GPUs, or select other nodes."},
  {id: 'gpu-busy', pattern: /devices? (is\/are|are|is) busy or unavailable|device\(s\) is\/are busy|CUDA unknown error|CUDA driver initialization failed|cuInit.{0,20}(UNKNOWN|failed)/, example: 'RuntimeError: CUDA error: CUDA-capable device(s) is/are busy or unavailable', meaning: 'found no usable GPU', failure: 'unknown', details: OF_BUSY},
  {id: 'gpu-absent', pattern: /Found no NVIDIA driver|No (CUDA|HIP) GPUs are available|no (CUDA|ROCm)-capable device|only supported with GPUs, no GPUs found/i, example: 'RuntimeError: No CUDA GPUs are available', meaning: 'found no usable GPU', advice: "Check that the container asks for a GPU, and that the image's CUDA version suits the node.", failure: 'unknown'},
  {id: 'gpu-ordinal', pattern: /invalid device ordinal|Duplicate GPU detected|Multiple Ranks are using the same GPU/, example: 'RuntimeError: CUDA error: invalid device ordinal', meaning: 'has more processes than GPUs, or two on one GPU', advice: 'Start one process for each GPU of the pod, and give each the GPU of its local rank.', explains: true, bringsOn: ['nccl-usage', 'nccl-error']},
  {id: 'gpu-out-of-memory', pattern: /(CUDA|HIP|XPU|NPU)( error:)? out of memory|torch\.(cuda\.)?OutOfMemoryError|Cuda failure.{0,8}out of memory|(CUBLAS|CUDNN)_STATUS_ALLOC_FAILED|CUDA_ERROR_OUT_OF_MEMORY|hipErrorOutOfMemory|Triton Error \[CUDA\]: out of memory|Failed to CUDA calloc/i, example: 'torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB.', ...GPU_MEMORY},
  {id: 'cuda-assert', pattern: /Assertion `.{1,200}` failed/, example: 'Indexing.cu:1308: indexSelectLargeIndex: block: [1,0,0], thread: [0,0,0] Assertion `srcIndex < srcSelectDimSize` failed.', meaning: 'failed a device-side assert', explains: true, details: OF_ASSERT},
  {id: 'cuda-assert-triggered', pattern: /device-side assert triggered/, example: 'RuntimeError: CUDA error: device-side assert triggered', meaning: 'failed a device-side assert', isSymptom: true, isPlain: true, details: OF_ASSERT},
  {id: 'gpu-peer-access', pattern: /peer GPU memory over nvlink|cudaErrorContained|CUDA_ERROR_CONTAINED/, example: 'RuntimeError: CUDA error: Invalid access of peer GPU memory over nvlink or a hardware error', meaning: 'crashed on the GPU', advice: CODE_OR_GPU, failure: 'unknown', isSymptom: true},
  {id: 'cuda-illegal-access', pattern: /illegal (memory access|instruction was)|misaligned address|ILLEGAL_ADDRESS|hipErrorIllegalAddress|Memory access fault by GPU|HW Exception by GPU|HSA_STATUS_ERROR/, example: 'RuntimeError: CUDA error: an illegal memory access was encountered', meaning: 'crashed on the GPU', advice: CODE_OR_GPU, failure: 'unknown', isSymptom: true},
  {id: 'cuda-error', pattern: /(CUDA|HIP) (runtime |driver )?error|CU(BLAS|DNN|SOLVER|SPARSE)_STATUS_[A-Z]|cuDNN error|CUDA_ERROR_[A-Z]|Cuda failure|ncclUnhandledCudaError/, example: 'RuntimeError: CUDA error: unspecified launch failure', failure: 'unknown', isSymptom: true, details: OF_CUDA_ERROR},
]
