import {uniqueBy} from '../base/groups'
import {PHASES} from '../contract/result'
import {containerNamesOf} from '../diagnose/ranks'
import {builtInKinds} from '../kinds/built-in'
import type {Kinds} from '../kinds/kinds'
import {valueAt} from '../kube/api/fields'
import type {KubeObject} from '../kube/api/objects'
import {CONFIG_MAP, isKind, NAMESPACE} from '../kube/api/resources'
import type {Cluster} from '../kube/client/cluster'
import {homeFolder} from '../local/folders'
import {inspect} from '../observe/inspect'
import {LEASED_BY} from '../operations/find/parts'
import {readableJobs, servedJobTypes} from '../operations/find/served-kinds'
import {referenceTo} from '../operations/session/job-names'
import {SUPERVISION} from '../supervision/names'
import {parseRecord, RECORD_KEY} from '../supervision/record'
import {readWords, splitCommand, type Words} from './argv'
import {COMMAND_IDS, commandNamed} from './commands'
import {SHELLS} from './completion-scripts'
import {GLOBAL_FLAGS} from './flags'
import {knownKinds} from './kinds'

/** A key press must not hang on a cluster that does not answer. */
const LIMIT_MS = 3000
const TAKE_NO_JOB = ['run', 'submit', 'validate', 'capacity', 'completion']

type FlagTable = Parameters<typeof readWords>[1] & Record<string, {options?: readonly string[]}>

/** What the last of the words could become. It never fails: the shell would show the error in the middle of a line. */
export async function complete(words: string[]): Promise<string[]> {
  const typed = words.at(-1) ?? ''
  const kinds = await knownKinds().catch(() => builtInKinds())
  const candidates = await candidatesFor(kinds, words.slice(0, -1), typed).catch(() => [])
  // The shell puts these on the command line as they are.
  return [...new Set(candidates)].filter((each) => each.startsWith(typed) && /^[\w./=:@-]+$/.test(each))
}

async function candidatesFor(kinds: Kinds, before: string[], typed: string): Promise<string[]> {
  if (before.includes('--')) return []
  const {command, rest} = splitCommand(before)
  const {id, command: found} = (await commandNamed(command ?? '')) ?? {}
  const table = {...GLOBAL_FLAGS, ...found?.flags} as FlagTable
  const optionNamed = (word = ''): string | undefined =>
    Object.keys(table).find(
      (name) => table[name]?.type === 'option' && (word === `--${name}` || word === `-${table[name].char}`),
    )
  const [attachedTo = ''] = typed.includes('=') ? typed.split('=') : []
  const awaiting = optionNamed(before.at(-1))
  const given = readWords(awaiting ? rest.slice(0, -1) : rest, table, id ?? '')
  const option = awaiting ?? optionNamed(attachedTo)
  if (option)
    return (option === 'kind' ? kindsFor(kinds, id) : await valuesOf(kinds, option, table, given)).map((value) =>
      awaiting ? value : `${attachedTo}=${value}`,
    )
  if (typed.startsWith('-'))
    return [
      '--help',
      ...Object.entries(table).flatMap(([name, {allowNo}]) => [`--${name}`, ...(allowNo ? [`--no-${name}`] : [])]),
    ]
  if (!id) return COMMAND_IDS
  if (id === 'completion') return SHELLS
  if (id === 'cp') return /[./~:]/.test(typed) ? [] : (await jobNames(kinds, given, typed)).map((name) => `${name}:`)
  return TAKE_NO_JOB.includes(id) ? [] : jobNames(kinds, given, typed)
}

function kindsFor(kinds: Kinds, command: string | undefined): readonly string[] {
  return command === 'run' ? kinds.runIds : kinds.ids
}

async function valuesOf(kinds: Kinds, option: string, table: FlagTable, given: Words): Promise<readonly string[]> {
  const {flags} = given
  if (option === 'context') return contextNames(flags)
  if (option === 'rank' || option === 'role' || option === 'container') return partNames(kinds, option, given)
  if (option === 'phase') return PHASES
  if (option !== 'namespace') return table[option]?.options ?? []
  const {items} = await (await connection(flags)).list(NAMESPACE, {})
  return items.map(({metadata}) => metadata.name)
}

async function contextNames(flags: string[]): Promise<string[]> {
  const {readKubeconfig} = await import('../kube/client/auth/kubeconfig-file')
  const {kubeconfigFiles} = await import('../kube/client/auth/target')
  const files = kubeconfigFiles(flagValue(flags, 'kubeconfig'), process.env)
  return files.flatMap((file) => [...(readKubeconfig(file)?.contexts.keys() ?? [])])
}

/** The ranks, roles or containers of the job that the line names. */
async function partNames(
  kinds: Kinds,
  part: 'rank' | 'role' | 'container',
  {flags, positional}: Words,
): Promise<string[]> {
  const cluster = await connection(flags)
  const [first = '', second] = positional.flatMap((word) => word.split('/'))
  const [spelling, name] = second !== undefined && kinds.named(first) ? [first, second] : ['', first]
  const job = (await jobsOf(kinds, cluster, flags, spelling)).find(({metadata}) => metadata.name === name)
  const kind = job && kinds.asJob(job)
  if (!kind) return []
  const [assessment] = await inspect(cluster, [{kind, job}], {depth: 'family'})
  const {ranks = [], roles = []} = assessment?.situation ?? {}
  return part === 'container' ? containerNamesOf(ranks) : {rank: ranks, role: roles}[part].map((each) => each.name)
}

/** Lists the jobs of the kind that `spelling` names, or else of every kind. */
async function jobsOf(kinds: Kinds, cluster: Cluster, flags: string[], spelling: string): Promise<KubeObject[]> {
  const kind = kinds.named(spelling)
  const types = (await servedJobTypes(kinds, cluster)).types.filter(
    (type) => !kind || (type.kind === kind.kind && type.group === kind.group),
  )
  const namespace = flagValue(flags, 'namespace') ?? cluster.namespace
  const jobs = await readableJobs(kinds, cluster, types, {namespace})
  return jobs.filter(({metadata}) => metadata.labels?.[LEASED_BY] === undefined)
}

/** The jobs that a record knows, which need not exist. */
async function recordedJobs(kinds: Kinds, cluster: Cluster, flags: string[], spelling: string): Promise<KubeObject[]> {
  const kind = kinds.named(spelling)
  const namespace = flagValue(flags, 'namespace') ?? cluster.namespace
  const {items} = await cluster.list(CONFIG_MAP, {namespace, labelSelector: `${SUPERVISION}=record`})
  return items.flatMap((holder) => {
    const record = parseRecord(String(valueAt(holder, ['data', RECORD_KEY])))
    return record !== 'unreadable' && (!kind || isKind(record.job, kind)) ? record.job : []
  })
}

async function jobNames(kinds: Kinds, {flags, positional}: Words, typed: string): Promise<string[]> {
  const [spelling = ''] = typed.includes('/') ? typed.split('/') : positional
  const cluster = await connection(flags)
  const lists = [jobsOf(kinds, cluster, flags, spelling), recordedJobs(kinds, cluster, flags, spelling).catch(() => [])]
  const jobs = uniqueBy((await Promise.all(lists)).flat(), referenceTo)
  const names = jobs.map(({metadata}) => metadata.name)
  if (typed.includes('/')) return kinds.named(spelling) ? names.map((name) => `${spelling}/${name}`) : []
  return jobs.map((job) =>
    names.indexOf(job.metadata.name) === names.lastIndexOf(job.metadata.name) ? job.metadata.name : referenceTo(job),
  )
}

async function connection(flags: string[]): Promise<Cluster> {
  const {connect} = await import('../kube/client/connect')
  const [kubeconfig, context, as] = ['kubeconfig', 'context', 'as'].map((name) => flagValue(flags, name))
  return connect({kubeconfig, context, as, signal: AbortSignal.timeout(LIMIT_MS)})
}

/** The shell has not expanded a `~` yet. */
function flagValue(flags: string[], name: string): string | undefined {
  return flags
    .find((flag) => flag.startsWith(`--${name}=`))
    ?.slice(name.length + 3)
    .replace(/^~(?=\/)/, homeFolder)
}
