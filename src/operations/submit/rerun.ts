import {listOf} from '../../base/phrases'
import {usageError} from '../../contract/command-error'
import {finding} from '../../contract/findings'
import type {Draft} from '../../draft/draft'
import {filesMountOf} from '../../draft/files/files-mount'
import type {LocalFiles} from '../../draft/files/shipped-files'
import {freshCopy} from '../../draft/fresh-copy'
import {signed, stampedAsCopy} from '../../draft/identity'
import {overridden} from '../../draft/overridden'
import {markedAsOwned} from '../../draft/ownership'
import {usesIn} from '../../draft/uses'
import type {JobKind} from '../../kinds/job-kind'
import {mapAt, setOwn, valueAt} from '../../kube/api/fields'
import {inNamespace, namespaceOf} from '../../kube/api/metadata'
import type {FieldPath, KubeObject} from '../../kube/api/objects'
import {formatFieldPath, leavesOf} from '../../manifest/field-path'
import {unlocated} from '../../manifest/manifest'
import {MASK} from '../../masking'
import {type OpenedRun, shipmentOf} from '../find/runs'
import type {PlanOptions} from '../launch/plan/plan'

/** Unlike stars, which a job may hold too, it tells a masked value through all the changes that a copy undergoes. */
const MARK = 'masked-by-trainctl-history'

/** A job made again from the history. One that would start without its files or with a masked value is refused. */
export function draftOfRun(
  {summary, evidence, kind, wasMadeHere}: OpenedRun,
  namespace: string | undefined,
  {overrides, files}: Pick<PlanOptions, 'overrides' | 'files'>,
): Draft {
  const {snapshot, services, lost} = evidence
  const {id} = summary.run
  const home = namespace ?? namespaceOf(snapshot.job)
  const {job, notes} = freshCopy({...snapshot, job: marked(snapshot.job, evidence.masked)}, kind)
  const object = inNamespace(signed(stampedAsCopy(job, snapshot.job), undefined), home)
  const owned = (wasMadeHere ? services : servicesOfRun(job, kind)).map((each) => inNamespace(each, home))
  const draft: Draft = {jobs: [{...unlocated(object), kind, original: snapshot.job, owned}], companions: [], notes}
  const masked = maskedFields((overrides ? overridden(draft, overrides) : draft).jobs[0]?.object ?? object)
  const gaps = [
    ...(!files && filesMountOf(object, kind) ? [{what: 'its shipped files', remedy: '--files DIR'}] : []),
    ...(masked.length > 0
      ? [{what: `the masked value of ${listOf(masked, 8)}`, remedy: 'each value, with --env or --set'}]
      : []),
  ]
  if (gaps.length > 0)
    throw usageError(
      `The history cannot bring back all of run ${id}: it lacks ${gaps.map(({what}) => what).join(', and ')}.`,
      `Give ${gaps.map(({remedy}) => remedy).join(', and ')}.`,
    )
  const message = `The history holds no Secret or ConfigMap, so it cannot bring back what run ${id} owned: ${listOf(lost, 8)}.`
  const warning = finding('missing-reference', message, {
    severity: 'warning',
    outlook: undefined,
    hint: 'Create them again.',
  })
  return {...draft, notes: [...notes, ...(lost.length > 0 ? [warning] : [])]}
}

/** The files of a run, as if `--files` had just read them. */
export async function filesOfRun(run: OpenedRun): Promise<LocalFiles | undefined> {
  const kept = await shipmentOf(run)
  if (!kept) return undefined
  const shipment = {content: kept.content, fileCount: kept.files.length, notes: []}
  return {folder: `run ${run.summary.run.id}`, shipment: () => shipment}
}

/** Only the command that makes a job records what it owns. The Service that `run` writes follows from the name alone. */
function servicesOfRun(job: KubeObject, kind: JobKind): KubeObject[] {
  const {name} = job.metadata
  const written = kind.run?.objects({name, nodes: 1, processesPerNode: 1, metadata: {}, pod: {}, container: {}}) ?? []
  const isUsed = (object: KubeObject): boolean =>
    usesIn(job).some((use) => use.kind === object.kind && use.name === object.metadata.name)
  return written.filter(isUsed).map(markedAsOwned)
}

function marked(job: KubeObject, fields: FieldPath[]): KubeObject {
  const copy = structuredClone(job)
  for (const path of fields)
    setOwn(mapAt(copy, path.slice(0, -1)), path.at(-1) ?? '', String(valueAt(job, path)).replaceAll(MASK, MARK))
  return copy
}

/** A variable by its name, and anything else by its path. */
function maskedFields(job: KubeObject): string[] {
  const names = [...leavesOf(job)].flatMap(([path, value]) => {
    if (typeof value !== 'string' || !value.includes(MARK)) return []
    const variable = path.at(-1) === 'value' && valueAt(job, [...path.slice(0, -1), 'name'])
    return variable ? String(variable) : formatFieldPath(path)
  })
  return [...new Set(names)]
}
