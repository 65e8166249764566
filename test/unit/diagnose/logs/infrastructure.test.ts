import {readFileSync} from 'node:fs'
import {expect, test} from 'vitest'
import {readLog} from '../../../../src/diagnose/logs/reading'
import {signatures, withDetails} from '../../../../src/diagnose/logs/signatures'
import {log} from '../../kit/objects'

const INNOCENT = readFileSync(new URL('../../../fixtures/no-infrastructure.txt', import.meta.url), 'utf8')
  .split('\n')
  .filter((line) => line && !/^# (?!HELP)/.test(line))

const traceback = (last: string) => [
  'Traceback (most recent call last):',
  '  File "/app/train.py", line 7, in <module>',
  '    main()',
  last,
]
const signatureOf = (...lines: string[]) => readLog(log(9, ...lines)).error?.signature
const CRASH = traceback('RuntimeError: CUDA error: unspecified launch failure')

test('no row blames the cluster for an ordinary error or a harmless line', () => {
  expect(INNOCENT.length).toBeGreaterThan(300)
  const blames = (line: string) =>
    signatures().some((row) => row.pattern.test(line) && withDetails(row, [line]).failure === 'infrastructure')
  expect(INNOCENT.filter(blames)).toEqual([])
})

test.each([
  ['the last line', (line: string) => [line]],
  ['an exception', traceback],
  ['a line before a crash', (line: string) => [line, ...CRASH]],
])('nor does a log that has one as %s', (_, logWith) => {
  expect(INNOCENT.filter((line) => signatureOf(...logWith(line))?.failure === 'infrastructure')).toEqual([])
})

// biome-ignore format: one row per writer
test.each([
  ['gpu-ecc', "w:1:2 [0] NCCL WARN Cuda failure 214 'uncorrectable ECC error encountered'"],
  ['gpu-ecc', "w:1:2 [0] NCCL WARN Cuda failure 'uncorrectable ECC error encountered'"],
  ['gpu-ecc', 'RuntimeError: cuda runtime error (214) : uncorrectable ECC error encountered at THCGeneral.cpp:47'],
  ['gpu-ecc', 'RuntimeError: Triton Error [CUDA]: uncorrectable ECC error encountered'],
  ['gpu-ecc', 'jaxlib.xla_extension.XlaRuntimeError: INTERNAL: Failed to launch: CUDA_ERROR_ECC_UNCORRECTABLE: uncorrectable ECC error encountered'],
  ['gpu-ecc', 'cupy_backends.cuda.api.runtime.CUDARuntimeError: cudaErrorECCUncorrectable: uncorrectable ECC error encountered'],
  ['gpu-ecc', 'numba.cuda.cudadrv.driver.CudaAPIError: [214] Call to cuMemAlloc results in CUDA_ERROR_ECC_UNCORRECTABLE'],
  ['gpu-ecc', "ERROR worker failed: RuntimeError('CUDA error: uncorrectable ECC error encountered')"],
  ['gpu-ecc', 'NVRM: Xid (PCI:0000:01:00 GPU-I:05): 95, pid=7194, Uncontained: LTC TAG'],
  ['gpu-nvlink', 'torch.AcceleratorError: CUDA error: uncorrectable NVLink error detected during the execution'],
  ['gpu-lost', 'NVRM: Xid (PCI:0000:31:00): 79, pid=0, GPU has fallen off the bus.'],
  ['gpu-lost', 'NVRM: GPU 0000:01:00.0: GPU has fallen off the bus.'],
  ['gpu-lost', 'Unable to determine the device handle for GPU 0000:05:00.0: GPU is lost.  Reboot the system to recover this GPU'],
  ['gpu-lost', 'Unable to determine the device handle for GPU3: 0000:C3:00.0: Unknown Error'],
  ['gpu-lost', 'pynvml.nvml.NVMLError_GpuIsLost: GPU is lost'],
  ['gpu-lost', 'w:1:2 [0] NCCL WARN nvmlDeviceGetHandleByIndex(3) failed: GPU is lost'],
  ['cuda-not-initialized', 'RuntimeError: CUDA error: system not yet initialized'],
  ['cuda-not-initialized', 'E cuda_driver.cc:271] failed call to cuInit: CUDA_ERROR_SYSTEM_NOT_READY: system not yet initialized'],
  ['cuda-not-initialized', 'pycuda._driver.LogicError: cuInit failed: system not yet initialized'],
  ['gpu-driver-mismatch', 'w:1:2 [0] NCCL WARN nvmlInit_v2() failed: Driver/library version mismatch'],
  ['gpu-driver-mismatch', 'pynvml.NVMLError_LibRmVersionMismatch: RM has detected an NVML/RM version mismatch.'],
  ['ib-port-down', 'w:1:2 [0] NCCL WARN NET/IB : mlx5_3:1 Got non-fatal async event: port error(10)'],
  ['ib-port-down', 'w:1:2 [0] NCCL WARN NET/IB : mlx5_3:1 async fatal event: local catastrophic error'],
  ['ib-port-down', 'w:1:2 [0] NCCL WARN NET/IB : Got async event : port error'],
  ['ib-transfer', 'w:1:2 [0] NCCL WARN NET/IB : Got completion with error 12, opcode 0, len 0, vendor err 129'],
  ['ib-transfer', 'w:1:2 [0] NCCL WARN NET/IB: Got completion from peer 192.0.2.7<41> with status=IBV_WC_RETRY_EXC_ERR(12) opcode=IBV_WC_SEND(0)'],
  ['storage-fault', 'OSError: [Errno 5] Input/output error'],
  ['storage-fault', "OSError: [Errno 107] Transport endpoint is not connected: '/bucket/shard-7.tar'"],
  ['storage-fault', "BrokenPipeError: [Errno 108] Cannot send after transport endpoint shutdown: '/lustre/a.bin'"],
  ['storage-fault', "OSError: Can't read data (file read failed: errno = 5, error message = 'Input/output error')"],
  ['storage-fault', "cp: cannot stat '/data/train.bin': Stale file handle"],
])('%s: %s', (id, line) => {
  expect(signatureOf(line)).toMatchObject({id, failure: 'infrastructure'})
})

const XID = 'NVRM: Xid (PCI:0000:31:00): 79, pid=0, GPU has fallen off the bus.'
const NO_DRIVER = 'Failed to initialize NVML: Driver/library version mismatch'
const PORT = 'w:1:2 [0] NCCL WARN NET/IB : mlx5_3:1 Got async event : port error'
const WORK = Array.from({length: 8}, (_, shard) => `read shard ${shard}`)
const OF_TRACKER = [
  'Traceback (most recent call last):',
  '  File "/lib/site-packages/wandb/gpu.py", line 3, in probe',
  'pynvml.NVMLError_LibRmVersionMismatch: RM has detected an NVML/RM version mismatch.',
]

// biome-ignore format: one row per log
test.each([
  ['a lost GPU explains a crash on it', [XID, ...CRASH], 'gpu-lost'],
  ['but not one that came much later', [XID, ...WORK, ...CRASH], 'cuda-error'],
  ["nor an error of the job's own", [XID, ...traceback('KeyError: 1')], 'exception'],
  ['a broken driver explains a missing GPU', [NO_DRIVER, ...WORK, ...traceback('RuntimeError: No CUDA GPUs are available')], 'gpu-driver-mismatch'],
  ['but not a rendezvous that fails', [NO_DRIVER, ...traceback('torch.distributed.DistStoreError: Timed out after 901 seconds waiting for clients.')], 'rendezvous'],
  ['nor an exit with no error', [NO_DRIVER, ...WORK], undefined],
  ["nor a job's error after a tracker has met it", [...OF_TRACKER, ...traceback('KeyError: 1')], 'exception'],
  ['a port that is down explains no illegal access', [PORT, ...traceback('RuntimeError: CUDA error: misaligned address')], 'cuda-illegal-access'],
])('%s', (_, lines, id) => {
  expect(signatureOf(...lines)?.id).toBe(id)
})
