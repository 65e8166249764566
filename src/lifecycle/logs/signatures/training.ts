import type {Signature} from './signature'

/** Numerics, and the mistakes that distributed training invites. */
// biome-ignore format: one row per signature
export const TRAINING: Signature[] = [
  {id: 'not-finite', pattern: /\b(found|is|are|returned|contains?|detected|encountered|result|has|had) (an? |either )?[`'"]?(nan|inf|non-finite)\b|\bnan\b.{0,20}\b(detected|encountered|loss|in (the )?(loss|grad))|loss scale already at minimum|Minimum loss scale reached|FloatingPointError/i, example: 'RuntimeError: Rank 10: found NaN in local grad norm in backward pass', advice: 'Look at the learning rate, the precision and the data of that step. If it is always the same node, suspect its GPU.'},
  {id: 'ddp-unused-parameters', pattern: /Expected to have finished reduction in the prior iteration|Expected to mark a variable ready only once/, example: 'RuntimeError: Expected to have finished reduction in the prior iteration before starting a new one.', advice: 'Some parameters got no gradient. Use them all, or pass find_unused_parameters=True.'},
  {id: 'ranks-disagree', pattern: /DDP expects same model across all ranks|Detected mismatch between collectives|op\.preamble\.length <= op\.nbytes/, example: 'RuntimeError: Detected mismatch between collectives on ranks.', advice: 'Every rank must build the same model, and call the same collectives in the same order.'},
  {id: 'hydra-config', pattern: /^Error (locating|in call to) target|Could not override '|hydra\.errors\.|omegaconf\.errors\.|^Key '.{1,100}' (is )?not in /, example: "Error locating target 'app.models.Decoder', set env var HYDRA_FULL_ERROR=1 to see chained exception.", advice: 'Correct the Hydra configuration. HYDRA_FULL_ERROR=1 shows the whole error.'},
  {id: 'bad-arguments', pattern: /: error: (unrecognized arguments|the following arguments are required|argument )/, example: 'train.py: error: unrecognized arguments: --lrr 3', advice: "Correct the container's arguments."},
]
