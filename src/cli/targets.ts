import {usageError} from '../contract/command-error'
import {hintOf, joinHints} from '../contract/hints'
import type {JobKind} from '../kinds/job-kind'
import {workloadNamed} from '../kinds/spellings'
import type {Targets} from '../operations/find/find-jobs'
import {parseReferences, referencesIn} from '../operations/find/job-references'
import type {Session} from '../operations/session/session'
import type {Invocation} from './base-command'
import type {FILE_FLAGS, GLOBAL_FLAGS, Parsed, SELECTION_FLAGS} from './flags'
import {readInput} from './input'

/** A name that could be in any namespace is too loose a way to point at something that will be changed. */
export async function targetsToChange(
  command: string,
  {flags, positional, session}: Invocation<TargetFlags & {phase?: string[]}>,
): Promise<Targets> {
  const targets = await targetsFrom(command, positional, flags, session)
  if (targets.selector === undefined && (targets.allNamespaces || flags.phase)) {
    throw usageError(
      `With ${command}, ${flags.phase ? '--phase' : '-A'} goes only with a selector.`,
      'Add -l, or name the job and its namespace.',
    )
  }
  return targets
}

/** These change no object, so they may be pointed at what is no job. */
const TAKE_ANY_KIND = ['describe', 'logs', 'stacks', 'top', 'exec', 'shell', 'cp', 'port-forward', 'watch']

type TargetFlags = Partial<Parsed<typeof FILE_FLAGS & typeof SELECTION_FLAGS & Pick<typeof GLOBAL_FLAGS, 'namespace'>>>

/** The run that `--run` names, which goes with no other way to choose a job. */
export function runFrom(words: string[], flags: TargetFlags & {run?: string; from?: string[]}): string | undefined {
  if (flags.run !== undefined && (words.length > 0 || flags.filename || flags.from || flags.selector !== undefined))
    throw usageError('--run chooses the job, so it goes with no name, file or selector.', 'Leave out one of the two.')
  return flags.run
}

/** The words, with each declared kind among them written as its id. A lone word is a kind only if `mayBeAlone`. */
export async function withKindsRespelt(session: Session, words: string[], mayBeAlone: boolean): Promise<string[]> {
  if (!session.kinds.all.some(({declaredAt}) => declaredAt)) return words
  const {respelt} = await import('../operations/find/other-kinds')
  return Promise.all(
    words.map(async (word, place) => {
      const [first = '', ...rest] = word.split('/')
      const mayBeKind = rest.length > 0 || (place === 0 && (mayBeAlone || words.length > 1))
      return mayBeKind ? [await respelt(session, first), ...rest].join('/') : word
    }),
  )
}

function kindBeforeSelector({kinds}: Session, word: string, anyKind: boolean): JobKind | undefined {
  const workload = anyKind ? workloadNamed(word) : undefined
  return kinds.named(word) ?? (workload && kinds.other(workload))
}

/** The jobs meant by names, by `-f` or by `-l`: exactly one of the three. */
export async function targetsFrom(
  command: string,
  typed: string[],
  flags: TargetFlags & {from?: string[]},
  session: Session,
): Promise<Targets> {
  const {filename = [], selector, namespace} = flags
  const allNamespaces = flags['all-namespaces'] ?? false
  // An unset shell variable must not select every job.
  if (selector?.trim() === '') throw usageError('The selector is empty.', 'Give one, as in -l sweep=lr.')
  // A dump is read with no cluster to ask.
  const words = flags.from ? typed : await withKindsRespelt(session, typed, selector !== undefined)
  const anyKind = TAKE_ANY_KIND.includes(command)
  const kind = selector && words.length === 1 ? kindBeforeSelector(session, words[0] ?? '', anyKind) : undefined
  const ways = [words.length > 0 && !kind, filename.length > 0, selector !== undefined].filter(Boolean).length
  if (ways === 0)
    throw usageError(
      `${command} needs a job.`,
      joinHints(
        hintOf(
          `Name it, or its manifest with ${command === 'logs' ? '--filename' : '-f'} FILE:`,
          `trainctl ${command} NAME`,
        ),
        hintOf('To see the jobs:', 'trainctl list'),
      ),
    )
  if (ways > 1)
    throw usageError(
      'Jobs are chosen by name, by -f or by -l, and only one of those.',
      hintOf('To see examples:', `trainctl ${command} --help`),
    )
  if (filename.length === 0 && (flags.var || flags['var-file']))
    throw usageError(
      '--var and --var-file fill a manifest, and none is given.',
      'Add -f FILE. To set a variable in a container, use --env.',
    )
  // A wait for the jobs of a selector must not take their pods for them.
  if (selector)
    return {references: [], selector, kinds: kind && [kind], allNamespaces, takesGroups: anyKind && command !== 'watch'}
  return {
    references:
      words.length > 0
        ? parseReferences(session.kinds, words, anyKind)
        : referencesIn(session.kinds, await readInput(filename, flags, session), namespace, anyKind),
    allNamespaces,
    takesGroups: anyKind,
  }
}
