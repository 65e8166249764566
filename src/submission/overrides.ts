import {usageError} from '../contract/command-error'
import type {JobKind} from '../kinds/job-kind'
import {controlsOf} from '../kinds/registry'
import {listAt, mapAt, putNamed, setOwn} from '../kubernetes/fields'
import type {KubeObject} from '../kubernetes/objects'
import {listOf} from '../text/phrases'
import {setField} from './set-field'

export interface Overrides {
  name?: string
  image?: string
  queue?: string
  env?: string[]
  label?: string[]
  replicas?: string[]
  set?: string[]
}

export function applyOverrides(
  job: KubeObject,
  kind: JobKind,
  {name, image, queue, env = [], label = [], replicas = [], set = []}: Overrides,
): void {
  const controls = controlsOf(kind)
  for (const [flag, value] of Object.entries({name, image, queue})) {
    if (value === '') throw usageError(`--${flag} is empty.`, 'Give it a value, or leave it out.')
  }
  if (name !== undefined) {
    job.metadata.name = name
    delete job.metadata.generateName
  }
  if (queue !== undefined) controls.enqueue(job, queue)
  for (const [key, value] of label.map((each) => pair('label', each, 'sweep=lr')))
    setOwn(mapAt(job, ['metadata', 'labels']), key, value)
  for (const each of replicas) resize(job, kind, each)
  if (image !== undefined || env.length > 0) {
    const trainers = controls.trainers(job, kind)
    if (trainers.length === 0)
      throw usageError(
        `${kind.id}/${job.metadata.name} has no container of its own for --image or --env.`,
        'Use --set.',
      )
    for (const container of trainers.map((path) => mapAt(job, path))) {
      if (image !== undefined) container.image = image
      for (const [key, value] of env.map((each) => pair('env', each, 'LR=3e-4')))
        putNamed(listAt(container, 'env'), {name: key, value})
    }
  }
  for (const each of set) setField(job, each)
}

/** The text is not repeated in the error: a slip in `--env` is often a bare token. */
function pair(flag: string, text: string, example: string): [string, string] {
  const split = text.indexOf('=')
  if (split < 1) throw usageError(`--${flag} takes a name, "=" and a value.`, `As in --${flag} ${example}.`)
  return [text.slice(0, split), text.slice(split + 1)]
}

function resize(job: KubeObject, kind: JobKind, text: string): void {
  const roles = controlsOf(kind).roles(job, kind)
  const [, asked, digits] = /^(?:(.+)=)?(\d{1,9})$/.exec(text) ?? []
  const role =
    asked === undefined && roles.length === 1
      ? roles[0]
      : roles.find((each) => each.toLowerCase() === asked?.toLowerCase())
  const hint =
    roles.length > 0
      ? `Its roles are ${listOf(roles, 10)}, as in --replicas ${roles.at(-1)}=4.`
      : 'It has no role whose size can change.'
  if (digits === undefined || role === undefined)
    throw usageError(`--replicas ${text} names no role of ${kind.id}/${job.metadata.name} with a count.`, hint)
  const whyNot = controlsOf(kind).resize(job, role, Number(digits), kind)
  if (whyNot)
    throw usageError(`Role ${role} cannot have ${digits} pods: ${whyNot}.`, 'Choose another count, or use --set.')
}
