import {GPU_MEMORY} from './gpu-memory'
import type {Signature} from './signature'

/** JAX, XLA and TensorFlow. */
// biome-ignore format: one row per signature
export const jaxAndTensorFlow = (): Signature[] => [
  {id: 'xla-out-of-memory', pattern: /RESOURCE_EXHAUSTED: .{0,80}(Out of memory|Ran out of memory|[Ff]ailed to allocate|Attempting to (allocate|reserve)|Error allocating)|OOM when allocating tensor|ResourceExhaustedError|Ran out of memory in memory space hbm/, example: 'jaxlib.xla_extension.XlaRuntimeError: RESOURCE_EXHAUSTED: Out of memory while trying to allocate 1024 bytes.', ...GPU_MEMORY},
  {id: 'tpu-unavailable', pattern: /TPU (initialization failed|is already in use)|Unable to initialize backend '(tpu|cuda|rocm)'|DNN library initialization failed/, example: "RuntimeError: Unable to initialize backend 'tpu': ABORTED: The TPU is already in use", meaning: 'could not start its accelerator', advice: 'Check that the pod asks for the accelerator, that one process uses it, and that the image suits it.', failure: 'unknown', isSymptom: true},
  {id: 'jax-peer-absent', pattern: /DEADLINE_EXCEEDED.{0,200}(RegisterTask|connect|Init)|Failed to connect to distributed JAX controller|failed to connect to all addresses/, example: 'DEADLINE_EXCEEDED: Deadline Exceeded while calling /tensorflow.CoordinationService/RegisterTask', blame: 'peer-absent'},
  {id: 'jax-peer-lost', pattern: /JAX distributed service detected fatal errors|another task died|stopped sending heartbeats|heartbeat timeout|Polled an error from coordination service|Collective ops is aborted|Coordination service.{0,60}(unavailable|error)/i, example: 'F0105 10:00:00.0 client.h:77] Terminating process because the JAX distributed service detected fatal errors.', blame: 'peer-lost'},
]
