import type {FailureClass} from '../../../contract/result'

/**
 * `own`: the rank's own error. `vague`: an error, with nothing to say whose. `wrapper`: a launcher's report of one.
 * The rest point elsewhere: a peer went away, stopped answering or never came, or the rank was told to stop.
 */
export type Blame = 'own' | 'vague' | 'wrapper' | 'peer-lost' | 'peer-silent' | 'peer-absent' | 'stopped'

/** What one sort of error means. Patterns have no open-ended repeats, so that no line can make them slow. */
export interface Signature {
  /** A finding's `signature`. Scripts may rely on it. */
  id: string
  pattern: RegExp
  /** A line that the pattern matches. */
  example: string
  /** `own` unless given. */
  blame?: Blame
  /** The words that follow the rank's name. */
  meaning?: string
  advice?: string
  /** `workload` for an own error unless given, else `unknown`. */
  failure?: FailureClass
  /** The node is to blame: for certain, or likely. */
  node?: 'certain' | 'likely'
  /** Even as a warning it explains an error that comes with it, where that error is a symptom or points elsewhere. */
  explains?: true
  /** The ids of the only errors that it can explain. */
  bringsOn?: string[]
  /** It follows from many causes, and another line may name the real one. */
  isSymptom?: true
  /** The meaning says all that the line does. */
  isPlain?: true
  /** What the whole of one error, with its frames, changes of the row. */
  details?: (text: string) => Details
}

export type Details = Partial<Pick<Signature, 'meaning' | 'advice' | 'failure' | 'isPlain'>>

/** The first case that matches decides. A string is the advice. Where none matches, `otherwise` applies. */
export function byCase(cases: () => [RegExp, string | Details][], otherwise: Details = {}): (text: string) => Details {
  return (text) => {
    const found = cases().find(([pattern]) => pattern.test(text))?.[1] ?? otherwise
    return typeof found === 'string' ? {advice: found} : found
  }
}

/** The error only sounds like the row's. */
export const ORDINARY: Details = {meaning: undefined, advice: undefined, failure: 'workload', isPlain: undefined}

export function pointsElsewhere(blame: Blame | undefined): boolean {
  return blame !== undefined && (blame === 'stopped' || blame.startsWith('peer-'))
}

export const OTHER_NODE = 'Run it again on another node, and report this one to an administrator.'
