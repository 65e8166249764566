import type {Fit} from '../../capacity/fit'
import {mapInParallel} from '../../cluster/parallel'
import {CommandError} from '../../contract/command-error'
import {combineExitCodes, EXIT} from '../../contract/exit-codes'
import type {Finding} from '../../contract/findings'
import {finding, isError} from '../../contract/findings'
import {hintOf} from '../../contract/hints'
import {SUBDOMAIN} from '../../kinds/checks/names'
import {checksOf, controlsOf} from '../../kinds/registry'
import {isTerminating, namespaceOf} from '../../kubernetes/metadata'
import type {KubeObject} from '../../kubernetes/objects'
import type {Manifest} from '../../manifest/manifest'
import type {RefusedField} from '../../manifest/refusal/server-refusal'
import {type ClusterReport, checkInCluster} from '../../preflight/live/cluster-checks'
import {Inventory} from '../../preflight/live/inventory'
import {reconcile, type ServerAnswer} from '../../preflight/live/reconcile'
import {findingsOf, withoutRepeats} from '../../preflight/offline/findings'
import {type CheckResults, checkOffline, type Judged, suppliesOf, tell} from '../../preflight/offline/offline'
import {type Review, reviewForm, reviewJob, startsWith} from '../../preflight/offline/review'
import {type Draft, type JobDraft, repeatedNames} from '../../submission/draft'
import {shellLine} from '../../text/shell'
import {asCommandError} from '../session/command-errors'
import {referenceTo} from '../session/job-names'
import type {Session} from '../session/session'
import {askServer} from './server-check'

export interface PreflightOptions {
  strict: boolean
  /** Run trainctl's own checks. The server's always run. */
  preflight: boolean
  /** Nothing will be created, so a right or a quota that is lacking now is no error. */
  isOnlyAsking?: boolean
  dryRun?: boolean
  /** A job whose name is taken will be left alone, so what the cluster lacks for it does not matter. */
  leavesTakenNames?: boolean
  /** The job that has the name now. */
  holderOf(job: JobDraft): Promise<KubeObject | undefined>
  /** What this command makes for a job, besides the companions. */
  alsoMade(job: JobDraft): Promise<KubeObject[]>
}

export interface Checked extends CheckResults {
  answers: Map<Manifest, ServerAnswer>
}

type Answered = Judged & {answer: ServerAnswer; fit?: Fit}

/** What is wrong with the manifest need not wait until the cluster answers: a failure to ask it says that too. */
export async function withOfflineErrors<T>(
  draft: Draft,
  options: Pick<PreflightOptions, 'preflight'>,
  askCluster: () => Promise<T>,
): Promise<T> {
  try {
    return await askCluster()
  } catch (error) {
    const {exitCode, findings} = asCommandError(error)
    if (exitCode !== EXIT.cluster || !options.preflight) throw error
    const errors = withoutRepeats(checkOffline(draft).flatMap((each) => each.findings.filter(isError)))
    // No cluster serves a kind that is misspelt.
    if (errors.some(({field}) => field === 'kind' || field === 'apiVersion'))
      throw new CommandError(EXIT.invalid, errors)
    throw new CommandError(exitCode, [...findings, ...errors])
  }
}

/** Every check of a placed draft, changing nothing. Warnings and notes go to the ledger; errors come back as `refusal`. */
export async function preflight(session: Session, draft: Draft, options: PreflightOptions): Promise<Checked> {
  const cluster = await session.cluster()
  for (const job of draft.jobs) session.ledger.notePlace(job)
  const inventory = new Inventory(cluster, suppliesOf(draft))
  const [companions, jobs] = await Promise.all([
    mapInParallel(draft.companions, async (manifest): Promise<Answered> => {
      const answer = await askServer(cluster, manifest, draft, async () => undefined)
      const review = options.preflight ? reviewForm(manifest.object) : undefined
      return {manifest, answer, findings: findingsOf(manifest, reconcile(manifest.object, review, answer))}
    }),
    mapInParallel(draft.jobs, (job) => {
      const asking = askServer(cluster, job, draft, () => options.holderOf(job))
      return checkJob(inventory, job, asking, options)
    }),
  ])
  const all = [...companions, ...jobs]
  const obstacles = all.flatMap((each) => obstacleOf(each, inventory, options))
  const general = [...repeatedNames([...draft.companions, ...draft.jobs]), ...draft.notes, ...inventory.notes]
  const {refusal, findings} = tell(session.ledger, all, general, options.strict)
  const errors = [...(refusal ? [refusal] : []), ...obstacles]
  if (errors.length === 0)
    for (const each of jobs.flatMap((job) => fitFinding(session, job, jobs.length === 1))) session.ledger.add(each)
  return {
    findings,
    answers: new Map(all.map(({manifest, answer}) => [manifest, answer])),
    refusal: errors.length > 0 ? together(errors) : undefined,
  }
}

async function checkJob(
  inventory: Inventory,
  manifest: JobDraft,
  asking: Promise<ServerAnswer>,
  options: PreflightOptions,
): Promise<Answered> {
  const {object, kind} = manifest
  const own = async (): Promise<Partial<{review: Review; report: ClusterReport}>> => {
    const form = reviewForm(object, kind)
    const named = checksOf(kind).runtimeOf?.(form.object)
    const runtime =
      named &&
      SUBDOMAIN.pattern.test(named.name) &&
      (await inventory.find(named, object.metadata.namespace, named.name))
    const review = reviewJob(form, kind, typeof runtime === 'object' ? runtime : undefined)
    const taken = options.leavesTakenNames ? await options.holderOf(manifest) : undefined
    if (taken && !isTerminating(taken)) return {review}
    const alsoMade = await options.alsoMade(manifest)
    const stored = asking.then(
      (answer) => answer.object,
      () => undefined,
    )
    const tellsFit =
      options.isOnlyAsking || options.dryRun ? {replacesJob: Boolean(await options.holderOf(manifest))} : undefined
    return {
      review,
      report: await checkInCluster(inventory, review, kind, {alsoMade, stored, original: manifest.original, tellsFit}),
    }
  }
  const [answer, {review, report}] = await Promise.all([
    asking,
    options.preflight ? own() : {review: undefined, report: undefined},
  ])
  // In a namespace that does not exist, everything else is missing too.
  const problems = reconcile(
    object,
    review,
    withTooOld(manifest, answer),
    answer.outcome === 'homeless' ? undefined : report,
  )
  return {manifest, answer, findings: findingsOf(manifest, problems), fit: report?.fit}
}

/** Of several jobs, each is judged as if it came alone. */
function fitFinding(session: Session, {manifest: {object}, fit}: Answered, isAlone: boolean): Finding[] {
  if (!fit) return []
  const line = shellLine('trainctl', 'capacity', '-n', namespaceOf(object), ...session.connectionFlags)
  const hint = fit.canStart ? undefined : hintOf('To see what is free:', line)
  return [finding('capacity', isAlone ? fit.words : `${referenceTo(object)}: ${fit.words}`, {hint})]
}

/** The server calls the field that `--files` wrote unknown, and the user never typed it. */
function withTooOld({kind, files}: JobDraft, answer: ServerAnswer): ServerAnswer {
  const {mountField} = controlsOf(kind)
  if (!files || !mountField) return answer
  const plain = {
    message: `--files needs ${mountField.since} or later, and this cluster's is older.`,
    hint: 'Leave out --files, and put the code in the image or on a volume that the runtime mounts.',
  }
  const isOurs = ({reason, path}: RefusedField): boolean =>
    reason === 'unknown-field' && startsWith(mountField.path, path)
  return {...answer, refused: answer.refused.map((each) => (isOurs(each) ? {...each, ...plain} : each))}
}

/** Where it is no error, it becomes a note or a warning instead. */
function obstacleOf(judged: Answered, inventory: Inventory, {isOnlyAsking}: PreflightOptions): CommandError[] {
  const {outcome, obstacle} = judged.answer
  if (!obstacle) return []
  if (!isOnlyAsking || (outcome !== 'forbidden' && outcome !== 'over-quota')) return [obstacle]
  if (outcome === 'forbidden') inventory.noteForbidden(`write a ${judged.manifest.object.kind}, even as a dry run`)
  else
    judged.findings.push(
      ...obstacle.findings.map((each): Finding => ({...each, code: 'waiting-for-quota', severity: 'info'})),
    )
  return []
}

function together(errors: CommandError[]): CommandError {
  const codes = errors.map(({exitCode}) => exitCode)
  const findings = new Map(errors.flatMap((error) => error.findings).map((each) => [JSON.stringify(each), each]))
  return new CommandError(codes.includes(EXIT.invalid) ? EXIT.invalid : combineExitCodes(codes), [...findings.values()])
}
