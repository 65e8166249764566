import {groupsOf} from '../../collections/groups'
import {usageError} from '../../contract/command-error'
import {EXIT} from '../../contract/exit-codes'
import {type Finding, finding, isError} from '../../contract/findings'
import {type CheckResults, checkOffline, tell} from '../../preflight/offline/offline'
import {type Draft, repeatedNames} from '../../submission/draft'
import {type LocalFiles, withFiles} from '../../submission/files/shipped-files'
import {overridden} from '../../submission/overridden'
import type {Overrides} from '../../submission/overrides'
import {count} from '../../text/phrases'
import {referenceTo} from '../session/job-names'
import {absentJobReport} from '../session/result-lines'
import type {Session} from '../session/session'
import {withRuntimes} from './runtimes'

export interface ValidateOptions {
  offline: boolean
  strict: boolean
  preflight: boolean
  overrides?: Overrides
  files?: LocalFiles
}

type CheckedDraft = CheckResults & {draft: Draft}

/** The checks of `submit`, changing nothing. A taken name is no fault here, and neither is input with no job. */
export async function validate(session: Session, input: Draft, options: ValidateOptions): Promise<number> {
  if (options.offline && !options.preflight)
    throw usageError('--offline with --no-preflight leaves nothing to check.', 'Leave out one of the two.')
  const asked = options.overrides ? overridden(input, options.overrides) : input
  const {draft, findings, refusal} = await (options.offline ? checkWithoutCluster : checkWithCluster)(
    session,
    asked,
    options,
  )
  if (draft.jobs.length === 0) {
    const message = `The input holds no job. ${count(draft.companions.length, 'other object was', 'other objects were')} checked.`
    session.ledger.add(finding('usage', message, {severity: 'info'}))
  }
  const faultOf = ({code, file, line, field}: Finding): string => JSON.stringify([code, file, line, field])
  const own = new Set([...findings.values()].flat().filter(isError).map(faultOf))
  const isBlocked = refusal?.findings.some((each) => !own.has(faultOf(each))) ?? false
  for (const job of draft.jobs) {
    const {summary, isValid} = summaryOf(findings.get(job) ?? [], isBlocked, options)
    // Offline, two files may hold one name. The worse outcome stands.
    if (session.ledger.entryFor(job.object)?.report.exitCode) continue
    session.ledger.record({
      report: absentJobReport(
        job.object,
        'validated',
        summary,
        isValid ? EXIT.done : (refusal?.exitCode ?? EXIT.invalid),
      ),
      line: `${referenceTo(job.object)} is ${summary}`,
    })
  }
  if (refusal) throw refusal
  return EXIT.done
}

function checkWithoutCluster(session: Session, asked: Draft, {files, strict}: ValidateOptions): CheckedDraft {
  const draft = withFiles(asked, files)
  return {draft, ...tell(session.ledger, checkOffline(draft), [...repeatedInOneFile(draft), ...draft.notes], strict)}
}

async function checkWithCluster(session: Session, asked: Draft, options: ValidateOptions): Promise<CheckedDraft> {
  const [{preflight, withOfflineErrors}, {placeInCluster}, {nameHoldersOf}] = await Promise.all([
    import('./preflight'),
    import('./server-check'),
    import('../find/holders'),
  ])
  return withOfflineErrors(asked, options, async () => {
    const cluster = await session.cluster()
    const placed = await placeInCluster(cluster, asked)
    const draft = withFiles(options.files ? await withRuntimes(cluster, placed) : placed, options.files)
    const holders = nameHoldersOf(cluster, draft.jobs)
    const checking = preflight(session, draft, {
      ...options,
      isOnlyAsking: true,
      holderOf: async (job) => (await holders)[draft.jobs.indexOf(job)],
      alsoMade: async ({files}) => files?.objects ?? [],
    })
    const [checked] = await Promise.all([checking, holders])
    return {draft, ...checked}
  })
}

/** A hook passes whichever files changed, and two of them may be variants of one job that are never submitted together. */
function repeatedInOneFile({companions, jobs}: Draft): Finding[] {
  return groupsOf([...companions, ...jobs], (manifest) => manifest.locate().file).flatMap(repeatedNames)
}

function summaryOf(
  findings: Finding[],
  isBlocked: boolean,
  {offline}: ValidateOptions,
): {summary: string; isValid: boolean} {
  const [errors, warnings] = ['error', 'warning'].map(
    (level) => findings.filter(({severity}) => severity === level).length,
  )
  if (errors) return {summary: `invalid: ${count(errors, 'error')}`, isValid: false}
  if (isBlocked) return {summary: 'not ready to submit', isValid: false}
  const summary = `valid${offline ? ' as far as can be told offline' : ''}${warnings ? `, with ${count(warnings, 'warning')}` : ''}`
  return {summary, isValid: true}
}
