import {groupsOf} from '../base/groups'
import {count, listOf, shorten} from '../base/phrases'
import {sumOf} from '../base/sums'
import type {RunReport} from '../contract/history'
import type {Assessment} from '../diagnose/assess'
import {paceOf} from '../diagnose/progress/pace'
import {reportedMetrics} from '../diagnose/progress/progress'
import {withLossAs} from '../diagnose/progress/steps'
import {prefixesOf} from '../kinds/command-prefix'
import type {JobKind} from '../kinds/job-kind'
import {totalOf} from '../kube/api/amounts'
import {unescaped} from '../kube/api/expansion'
import {valueAt} from '../kube/api/fields'
import type {Container, KubeObject} from '../kube/api/objects'
import {logKey, logRequest} from '../snapshot/snapshot'

export type Figures = Pick<RunReport, 'parameters' | 'metrics'>

const MOST_PARAMETERS = 60
/** These parameters follow from the name, the size or the attempt. */
const DERIVED =
  /^(TRAINCTL_|PET_|TQDM_|JAX_(COORDINATOR|NUM_PROC|PROCESS_ID)|MASTER_|(NNODES|NUM_PROCESSES|WORLD_SIZE|RANK|LOCAL_RANK|PYTHONUNBUFFERED)$)/

/** An installer's flags and pins say nothing of the training. This matches up to the end of its command. */
const INSTALLATION =
  /\b(pip[\d.]*|uv|conda|mamba|micromamba|apt|apt-get) +(-\S+ +){0,8}(install|sync|update)\b(\\\n|[^;&|\n])*/g

/** What could tell two runs of a sweep apart, from the job's first training container. */
export function parametersOf(
  job: KubeObject,
  kind: JobKind,
  {report}: Pick<Assessment, 'report'>,
): Record<string, string> {
  const [path = []] = kind.controls.trainers(job, kind)
  const {image, env = [], command = [], args = []} = (valueAt(job, path) ?? {}) as Partial<Container>
  const words = [...command.slice(prefixesOf(command).length), ...args]
    .map((word) => unescaped(String(word)))
    .join(' ')
    .slice(0, 20_000)
    .replace(INSTALLATION, ' ')
    .split(/[\s\\]+/)
  const pairs: [string, string | number | undefined][] = [
    ...env.flatMap(({name, value}): [string, string | undefined][] =>
      DERIVED.test(name) ? [] : [[name, value && unescaped(String(value))]],
    ),
    ...words.flatMap((word, place) => settingIn(word, words[place + 1])),
  ]
  const sizes = {
    image,
    pods: sumOf(report.roles, ({wanted}) => wanted),
    gpus: totalOf(report.accelerators),
  }
  return Object.fromEntries(
    [...pairs.slice(0, MOST_PARAMETERS), ...Object.entries(sizes)].flatMap(([name, value]) =>
      value === undefined ? [] : [[name, shorten(String(value), 200)]],
    ),
  )
}

/** `--lr 3e-4`, `--lr=3e-4`, a bare `--amp`, and Hydra's `optim.lr=3e-4`. */
function settingIn(word: string, next = '--'): [string, string][] {
  const [, dashes, name, value] = /^(--|\+*)([A-Za-z][\w.-]{0,60})(?:=(.*))?$/.exec(word) ?? []
  if (!name || (value === undefined && dashes !== '--')) return []
  return [[name, (value ?? (/^-(?![\d.])|^[;&|]|^$/.test(next) ? 'on' : next)).replace(/^["']|["';]+$/g, '')]]
}

/** For a failed job, gives the metrics last printed by its first rank that printed any. */
export function lastMetricsOf({report, situation: {ranks, snapshot}}: Assessment): Figures['metrics'] {
  if (Object.keys(report.progress?.metrics ?? {}).length > 0) return report.progress?.metrics ?? {}
  for (const rank of ranks) {
    const request = logRequest(rank, rank.logContainer ?? rank.container, false)
    const tail = request && snapshot.logs[logKey(request)]
    const {metrics = {}} = (tail && paceOf(tail, snapshot.progressPattern)) ?? {}
    if (Object.keys(metrics).length > 0) return reportedMetrics(metrics)
  }
  return {}
}

/** The parameters whose values differ. One that only repeats each job's name does not, and `LR` with `--lr` is one. */
export function differingParameters(runs: (Figures & {name: string})[]): string[] {
  const names = new Set(runs.flatMap(({parameters}) => Object.keys(parameters)))
  const valuesOf = (key: string): (string | undefined)[] =>
    runs.map(({parameters}) => (Object.hasOwn(parameters, key) ? parameters[key] : undefined))
  const alike = groupsOf([...names], (key) => JSON.stringify([key.toLowerCase(), valuesOf(key)]))
  return alike
    .map(([first]) => first)
    .filter((key) => {
      const values = valuesOf(key)
      const unnamed = runs.map(({name}, place) => values[place]?.replaceAll(name, '\0'))
      return new Set(values).size > 1 && new Set(unnamed).size > 1
    })
}

/** `loss`, or `accuracy:desc`. */
export interface Order {
  key: string
  isDescending: boolean
}

/** A metric, or else a parameter. */
function entryIn({metrics, parameters}: Figures, key: string): [string, unknown] | undefined {
  return [...Object.entries(withLossAs(key, metrics)), ...Object.entries(parameters)].find(
    ([name]) => name.toLowerCase() === key.toLowerCase(),
  )
}

/** It is NaN where there is no such number. */
function figureIn(run: Figures, key: string): number {
  return Number.parseFloat(String(entryIn(run, key)?.[1]))
}

/** Whether any run has what the order goes by, under any name that sorting accepts, and be it no number. */
export function isNamedIn(runs: Figures[], {key}: Order): boolean {
  return runs.some((run) => entryIn(run, key) !== undefined)
}

/** Names the runs that an order cannot place, if there are any. */
export function unrankedNote(runs: (Figures & {name: string})[], {key}: Order): string | undefined {
  const names = runs.filter((run) => Number.isNaN(figureIn(run, key))).map(({name}) => name)
  if (names.length === 0) return undefined
  const [is, has] = names.length === 1 ? ['is', 'it has'] : ['are', 'they have']
  return `${names.length} of ${count(runs.length, 'run')} ${is} not ranked, since ${has} no number for ${key}: ${listOf(names, 10)}.`
}

/** Runs that lack the figure come last. */
export function sortedBy<T>(runs: T[], figuresOf: (run: T) => Figures, {key, isDescending}: Order): T[] {
  const valued = runs.map((run) => ({run, value: figureIn(figuresOf(run), key) * (isDescending ? -1 : 1)}))
  return [
    ...valued.filter(({value}) => !Number.isNaN(value)).sort((a, b) => a.value - b.value),
    ...valued.filter(({value}) => Number.isNaN(value)),
  ].map(({run}) => run)
}
