import {usageError} from '../../contract/command-error'
import {finding} from '../../contract/findings'
import {valueAt} from '../../kubernetes/fields'
import {inNamespace, namespaceOf} from '../../kubernetes/metadata'
import type {KubeObject} from '../../kubernetes/objects'
import {formatFieldPath, leavesOf} from '../../manifest/field-path'
import {unlocated} from '../../manifest/manifest'
import type {Draft} from '../../submission/draft'
import {filesMountOf} from '../../submission/files/files-mount'
import {freshCopy} from '../../submission/fresh-copy'
import {manifestHash, originHash, stamped} from '../../submission/identity'
import {overridden} from '../../submission/overridden'
import {listOf} from '../../text/phrases'
import type {OpenedRun} from '../find/runs'
import type {PlanOptions} from './plan/plan'

/** A longer row of stars is a script's own. */
const MASKED = /(?<!\*)\*{3}(?!\*)/

/** A job made again from the history. One that would start without its files or with a masked value is refused. */
export function draftOfRun(
  {summary, evidence, kind}: OpenedRun,
  namespace: string | undefined,
  {overrides, files}: Pick<PlanOptions, 'overrides' | 'files'>,
): Draft {
  const {snapshot, services, lost} = evidence
  const {id} = summary.run
  const home = namespace ?? namespaceOf(snapshot.job)
  const {job, notes} = freshCopy(snapshot, kind)
  const object = inNamespace(stamped(job, originHash(snapshot.job) ?? manifestHash(job)), home)
  const owned = services.map((each) => inNamespace(each, home))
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

/** A variable by its name, and anything else by its path. */
function maskedFields(job: KubeObject): string[] {
  const names = [...leavesOf(job.spec, ['spec'])].flatMap(([path, value]) => {
    if (typeof value !== 'string' || !MASKED.test(value)) return []
    const variable = path.at(-1) === 'value' && valueAt(job, [...path.slice(0, -1), 'name'])
    return variable ? String(variable) : formatFieldPath(path)
  })
  return [...new Set(names)]
}
