import {CommandError} from '../../contract/command-error'
import {EXIT} from '../../contract/exit-codes'
import {type Finding, isError} from '../../contract/findings'
import type {Draft} from '../../draft/draft'
import type {Kinds} from '../../kinds/kinds'
import type {Manifest} from '../../manifest/manifest'
import {findingsOf, underStrict, withoutRepeats} from './findings'
import {reviewJob, reviewManifest} from './review'
import {Supplies} from './supplies'

export interface Judged {
  manifest: Manifest
  findings: Finding[]
}

export interface CheckResults {
  /** Each object's findings, before repeats are left out. */
  findings: Map<Manifest, Finding[]>
  refusal?: CommandError
}

export function suppliesOf({companions}: Draft): Supplies {
  return new Supplies(companions.map(({object}) => object))
}

/** The rules that need no cluster, for each object of a submission. */
export function checkOffline(kinds: Kinds, draft: Draft): Judged[] {
  const supplies = suppliesOf(draft)
  const companions = draft.companions.map((manifest) => ({
    manifest,
    findings: findingsOf(manifest, reviewManifest(kinds, manifest.object).problems),
  }))
  const jobs = draft.jobs.map((manifest) => {
    const {object, kind} = manifest
    const form = reviewManifest(kinds, object, kind)
    const named = kind.checks.runtimeOf?.(form.object)
    const runtime = named && supplies.find(named, object.metadata.namespace, named.name)
    return {manifest, findings: findingsOf(manifest, reviewJob(form, kind, runtime).problems)}
  })
  return [...companions, ...jobs]
}

/** Shows the warnings and notes, and gathers the errors into one refusal. `general` are about the input as a whole. */
export function tell(
  listener: {tell(finding: Finding): void},
  judged: Judged[],
  general: Finding[],
  strict: boolean,
): CheckResults {
  const graded = (findings: Finding[]): Finding[] => (strict ? findings.map(underStrict) : findings)
  const findings = new Map(judged.map((each) => [each.manifest, graded(each.findings)]))
  const all = withoutRepeats([...[...findings.values()].flat(), ...graded(general)])
  for (const each of all) if (!isError(each)) listener.tell(each)
  const errors = all.filter(isError)
  return {findings, refusal: errors.length > 0 ? new CommandError(EXIT.invalid, errors) : undefined}
}
