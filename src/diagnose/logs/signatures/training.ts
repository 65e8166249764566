import {byCase, type Signature} from './signature'

// biome-ignore format: one row per case
const OF_NOT_FINITE = byCase(() => [
  [/loss scale/i, 'The gradients overflow at every scale. Use bf16 if the GPU has it, or lower the learning rate.'],
  [/^(?!\s{1,12}File ).{0,400}(loss|grad|Backward)/im, 'Look at the learning rate, the precision and the data of that step. If it is always the same node, suspect its GPU.'],
])

// biome-ignore format: one row per case
const OF_REDUCTION = byCase(() => [
  [/ready only once/, 'A parameter got two gradients in one step. With activation checkpointing, pass use_reentrant=False.'],
])

// biome-ignore format: one row per case
const OF_HYDRA = byCase(() => [
  [/Error in call to target/, 'The code that Hydra called raised this. HYDRA_FULL_ERROR=1 shows where.'],
])

/** Numerics, and the mistakes that distributed training invites. */
// biome-ignore format: one row per signature
export const training = (): Signature[] => [
  {id: 'not-finite', pattern: /\b(found|is|are|returned|contains?|detected|encountered|result|has|had) (an? |either )?[`'"]?(nan|inf|non-finite)\b|\bnan\b.{0,20}\b(detected|encountered|loss|in (the )?(loss|grad))|loss scale already at minimum|Minimum loss scale reached|FloatingPointError/i, example: 'RuntimeError: Rank 10: found NaN in local grad norm in backward pass', details: OF_NOT_FINITE},
  {id: 'ddp-unused-parameters', pattern: /Expected to have finished reduction in the prior iteration|Expected to mark a variable ready only once/, example: 'RuntimeError: Expected to have finished reduction in the prior iteration before starting a new one.', advice: 'Some parameters got no gradient. Use them all, or pass find_unused_parameters=True.', details: OF_REDUCTION},
  {id: 'ranks-disagree', pattern: /DDP expects same model across all ranks|Detected mismatch between collectives|op\.preamble\.length <= op\.nbytes/, example: 'RuntimeError: Detected mismatch between collectives on ranks.', advice: 'Every rank must build the same model, and call the same collectives in the same order.'},
  {id: 'hydra-config', pattern: /^Error (locating|in call to) target|Could not override '|hydra\.errors\.|omegaconf\.errors\.|^Key '.{1,100}' (is )?not in /, example: "Error locating target 'app.models.Decoder', set env var HYDRA_FULL_ERROR=1 to see chained exception.", advice: 'Correct the Hydra configuration. HYDRA_FULL_ERROR=1 shows the whole error.', details: OF_HYDRA},
  {id: 'bad-arguments', pattern: /: error: (unrecognized arguments|the following arguments are required|argument )/, example: 'train.py: error: unrecognized arguments: --lrr 3', advice: "Correct the container's arguments."},
]
