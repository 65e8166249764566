import {listOf} from '../../base/phrases'
import {type Finding, finding} from '../../contract/findings'
import {isOwnWord} from '../../kinds/command-prefix'
import type {JobKind} from '../../kinds/job-kind'
import {valueAt} from '../../kube/api/fields'
import type {FieldPath, KubeObject} from '../../kube/api/objects'
import {formatFieldPath, isWithin, leavesOf, setAt} from '../../manifest/field-path'
import type {Manifest} from '../../manifest/manifest'

const MOST_WARNINGS = 10

/** A string in the job, or in an object that comes with it. */
export interface Field {
  object: KubeObject
  path: FieldPath
  text: string
}

/** Text that the job's program reads: a variable, an argument, a script. */
export interface ProgramText extends Field {
  /** What names the value from outside it, as a shell would have it: `MASTER_ADDR=` or `--nnodes `. */
  lead: string
}

/** Carries a new name or size into the fields that depend on it. It edits the job and its objects in place. */
export class DependentFields {
  private readonly followed = new Set<string>()
  private readonly warnings = new Map<string, Finding>()

  /** `owned` are those of `related` that no other job uses. `given` are the fields that a flag has set. They stay as they were typed. */
  constructor(
    readonly original: Manifest,
    readonly job: KubeObject,
    readonly kind: JobKind,
    readonly related: KubeObject[],
    readonly owned: KubeObject[],
    private readonly given: FieldPath[],
  ) {}

  isGiven(path: FieldPath): boolean {
    return this.given.some((each) => isWithin(path, each))
  }

  fields(): Field[] {
    return [this.job, ...this.related].flatMap((object) =>
      [...leavesOf(object)].flatMap(([path, text]) => {
        const isGiven = object === this.job && this.isGiven(path)
        return typeof text !== 'string' ||
          isGiven ||
          isTrainctls(object, path) ||
          /^(metadata|status)$/.test(`${path[0]}`)
          ? []
          : {object, path, text}
      }),
    )
  }

  programTexts(): ProgramText[] {
    return this.fields().flatMap((field) => {
      const lead = leadOf(field)
      return lead === undefined ? [] : {...field, lead}
    })
  }

  /** Changes a field of the job, or of what it owns. A companion is also the original job's, so it only gets a warning. */
  change(field: Field, text: string, changes: string[]): void {
    if (text === field.text) return
    if (field.object === this.job || this.owned.includes(field.object))
      this.write(field.object, field.path, text, changes)
    else this.warn(field, `This is left as it is, since other jobs may use it. This job needs ${listOf(changes)}.`)
  }

  write(object: KubeObject, path: FieldPath, value: string | number, changes: string[]): void {
    setAt(object, path, value)
    for (const each of changes) this.followed.add(each)
  }

  warn({object, path}: Pick<Field, 'object' | 'path'>, words: string): void {
    const isJob = object === this.job
    const message = isJob ? words : `${object.kind} ${object.metadata.name}: ${words}`
    const place = isJob ? this.original.locate(path) : {field: formatFieldPath(path)}
    const hint = isJob
      ? 'If it must change too, change the manifest, or give it with --env or --set.'
      : `If it must change too, give this job a ${object.kind} of its own.`
    this.warnings.set(`${place.field} ${message}`, finding('override-incomplete', message, {...place, hint}))
  }

  notes(): Finding[] {
    const message = `Changed along with ${this.kind.id}/${this.job.metadata.name}: ${listOf([...this.followed], 8)}.`
    return [
      ...(this.followed.size > 0 ? [finding('override-incomplete', message, {severity: 'info'})] : []),
      ...[...this.warnings.values()].slice(0, MOST_WARNINGS),
    ]
  }
}

/** A job named `setup` has nothing to do with that word in a prefix's script. */
function isTrainctls(object: KubeObject, path: FieldPath): boolean {
  const command = path.at(-2) === 'command' ? valueAt(object, path.slice(0, -1)) : undefined
  return Array.isArray(command) && isOwnWord(command, Number(path.at(-1)))
}

function leadOf({object, path}: Field): string | undefined {
  const [last, parent, grandparent] = path.toReversed()
  if (last === 'value' && grandparent === 'env') return `${valueAt(object, path.with(-1, 'name'))}=`
  if (typeof last === 'number' && (parent === 'command' || parent === 'args')) {
    const container = valueAt(object, path.slice(0, -2))
    const listed = (key: string): unknown[] => [valueAt(container, [key]) ?? []].flat()
    const before = [...(parent === 'args' ? listed('command') : []), ...listed(parent).slice(0, last)]
    return `${before.slice(-20).join(' ')} `
  }
  if (object.kind === 'ConfigMap' && parent === 'data') return `${last}=`
  return last === 'entrypoint' || last === 'runtimeEnvYAML' ? '' : undefined
}
