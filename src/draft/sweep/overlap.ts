import {groupsOf} from '../../base/groups'
import {listOf, quoted} from '../../base/phrases'
import {type Finding, finding} from '../../contract/findings'
import {valueAt} from '../../kube/api/fields'
import type {KubeObject} from '../../kube/api/objects'
import {entriesOf, leavesOf} from '../../manifest/field-path'
import type {Variables} from '../../manifest/template'
import type {JobDraft} from '../draft'

/** The names by which trainers are told where to write, in lower case and with `_` between their words. */
const OUTPUT =
  /(^|_)(o|out|outputs?|(out|outputs?|save|saving|checkpoints?|ckpt|logs?|logging|results?|run|work|exp|default_root)_?(dir|path|folder|file|root))$/
const INPUT = /load|resume|init|pretrain|from/
const SETTING = /(?<=^|[\s+])(?:--?([\w.-]+)[=\s]+|([\w.-]+)=)["']?([^\s"';&|]+)/g
const LASTING_VOLUMES = ['persistentVolumeClaim', 'nfs', 'hostPath', 'csi']

/** Warns of jobs that have the same values, or else of jobs whose outputs all go to the same lasting places. */
export function overlapFindings(jobs: JobDraft[], combinations: Variables[]): Finding[] {
  const members = jobs.map((job, place) => ({
    name: job.object.metadata.name,
    values: JSON.stringify([...(combinations[place] ?? [])]),
    outputs: outputsOf(job),
  }))
  const namesOf = (group: typeof members): string => listOf(group.map(({name}) => name))
  const twins = groupsOf(members, ({values}) => values).find(({length}) => length > 1)
  if (twins) {
    const hint = 'Take out the repeat, or tell them apart with a parameter such as SEED.'
    return [finding('sweep-overlap', `${namesOf(twins)} have the same values.`, {hint})]
  }
  const writers = members.filter(({outputs}) => outputs.length > 0)
  const rivals = groupsOf(writers, ({outputs}) => JSON.stringify(outputs)).find(({length}) => length > 1)
  if (!rivals) return []
  const path = rivals[0].outputs[0]?.path ?? ''
  const who = rivals.length === jobs.length ? `All ${jobs.length} jobs` : namesOf(rivals)
  const names = [...(combinations[0]?.keys() ?? [])]
  const hint = `Put every parameter in the path: ${names.map((name) => `{${name}}`).join('-')} in a command, or ${names.map((name) => `$${name}`).join('-')} in a manifest.`
  return [finding('sweep-overlap', `${who} would write to ${quoted(path)}, over each other.`, {hint})]
}

interface Output {
  path: string
  /** It tells the same path on two volumes apart. */
  store: unknown
}

function outputsOf({kind, object: job}: JobDraft): Output[] {
  const [trainer] = kind.controls.trainers(job, kind)
  if (!trainer) return []
  const listed = (key: string): unknown[] => [valueAt(job, [...trainer, key]) ?? []].flat()
  const env = new Map(listed('env').map((each) => [`${valueAt(each, ['name'])}`, valueAt(each, ['value'])]))
  const line = [...listed('command'), ...listed('args')].join(' ')
  const settings = [...env, ...Array.from(line.matchAll(SETTING), ([, flag, key, value]) => [flag ?? key, value])]
  return settings.flatMap(([name, value]) => {
    const words = `${name}`.toLowerCase().replace(/\W/g, '_')
    if (typeof value !== 'string' || !OUTPUT.test(words) || INPUT.test(words)) return []
    const path = value.replace(/\$[({]?(\w+)[)}]?/g, (all, key: string) => `${env.get(key) ?? all}`)
    // What only the pod can work out, such as its host name or the time, may well differ.
    const store = /[$`%]/.test(path) ? `${job.metadata.name}` : storeOf(job, path)
    return store === undefined ? [] : {path, store}
  })
}

/** Where the path leads, if that outlasts the pod. Each kind has its own place for volumes, so they are searched for. */
function storeOf(job: KubeObject, path: string): unknown {
  if (/^\w+:\/\//.test(path)) return path
  const itemsOf = (list: string, key: string): unknown[] =>
    [...leavesOf(job)].flatMap(([at]) =>
      at.at(-3) === list && at.at(-1) === key ? [valueAt(job, at.slice(0, -1))] : [],
    )
  const folderOf = (mount: unknown): string => `${valueAt(mount, ['mountPath'])}`.replace(/\/?$/, '/')
  const [mount] = itemsOf('volumeMounts', 'mountPath')
    .filter((each) => `${path}/`.startsWith(folderOf(each)))
    .sort((a, b) => folderOf(b).length - folderOf(a).length)
  if (!mount || valueAt(mount, ['readOnly']) || valueAt(mount, ['subPathExpr'])) return undefined
  const volume = itemsOf('volumes', 'name').find((each) => valueAt(each, ['name']) === valueAt(mount, ['name']))
  return entriesOf(volume).some(([key]) => LASTING_VOLUMES.includes(`${key}`)) ? [volume, mount] : undefined
}
