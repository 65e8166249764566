import {mapInParallel} from '../../base/parallel'
import type {Fit} from '../../capacity/fit'
import {CommandError} from '../../contract/command-error'
import {combineExitCodes, EXIT} from '../../contract/exit-codes'
import {type Finding, finding, isError} from '../../contract/findings'
import {hintOf} from '../../contract/hints'
import {type Draft, type JobDraft, repeatedNames} from '../../draft/draft'
import type {Problem} from '../../kinds/checks/kind-checks'
import type {Kinds} from '../../kinds/kinds'
import {isTerminating, namespaceOf} from '../../kube/api/metadata'
import type {KubeObject} from '../../kube/api/objects'
import {isWithin} from '../../manifest/field-path'
import type {Manifest} from '../../manifest/manifest'
import {Inventory} from '../../validate/live/inventory'
import {type ClusterReport, checkInCluster, reviewWithRuntime} from '../../validate/live/live-checks'
import {reconcile, type ServerAnswer} from '../../validate/live/reconcile'
import {findingsOf, withoutRepeats} from '../../validate/offline/findings'
import {type CheckResults, checkOffline, type Judged, suppliesOf, tell} from '../../validate/offline/offline'
import {type Review, reviewManifest} from '../../validate/offline/review'
import {asCommandError} from '../session/command-errors'
import {referenceTo} from '../session/job-names'
import type {Session} from '../session/session'
import {askServer, withSubmitter} from './server-check'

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
  namesakeOf(job: JobDraft): Promise<KubeObject | undefined>
  /** What this command makes for a job, besides the companions. */
  alsoMade(job: JobDraft): Promise<KubeObject[]>
}

export interface Checked extends CheckResults {
  answers: Map<Manifest, ServerAnswer>
}

type Answered = Judged & {answer: ServerAnswer; fit?: Fit}

/** What is wrong with the manifest need not wait until the cluster answers: a failure to ask it says that too. */
export async function withOfflineErrors<T>(
  kinds: Kinds,
  draft: Draft,
  options: Pick<PreflightOptions, 'preflight'>,
  askCluster: () => Promise<T>,
): Promise<T> {
  try {
    return await askCluster()
  } catch (error) {
    const {exitCode, findings} = asCommandError(error)
    if (exitCode !== EXIT.cluster || !options.preflight) throw error
    const errors = withoutRepeats(checkOffline(kinds, draft).flatMap((each) => each.findings.filter(isError)))
    // No cluster serves a kind that is misspelt.
    if (errors.some(({field}) => field === 'kind' || field === 'apiVersion'))
      throw new CommandError(EXIT.invalid, errors)
    throw new CommandError(exitCode, [...findings, ...errors])
  }
}

/** Every check of a placed draft, changing nothing. Warnings and notes are emitted; errors come back as `refusal`. */
export async function preflight(session: Session, draft: Draft, options: PreflightOptions): Promise<Checked> {
  const cluster = await session.cluster()
  const inventory = new Inventory(session.kinds, cluster, suppliesOf(draft))
  // What goes with an old job may make room for a companion.
  const anyReplaced = async (): Promise<KubeObject | undefined> =>
    options.isOnlyAsking || options.leavesTakenNames
      ? undefined
      : (await mapInParallel(draft.jobs, options.namesakeOf)).find(Boolean)
  const [companions, jobs] = await Promise.all([
    mapInParallel(draft.companions, async (manifest): Promise<Answered> => {
      const answer = await askServer(session.kinds, cluster, manifest, draft, anyReplaced)
      const review = options.preflight ? reviewManifest(session.kinds, manifest.object) : undefined
      return {
        manifest,
        answer,
        findings: findingsOf(manifest, reconcile(session.kinds, manifest.object, review, answer)),
      }
    }),
    mapInParallel(draft.jobs, (job) => {
      const asking = withSubmitter(cluster, job).then((sent) =>
        askServer(session.kinds, cluster, sent, draft, () => options.namesakeOf(job)),
      )
      return checkJob(session.kinds, inventory, job, asking, options)
    }),
  ])
  const all = [...companions, ...jobs]
  const obstacles = all.flatMap((each) => obstacleOf(each, inventory, options))
  const general = [
    ...repeatedNames(session.kinds, [...draft.companions, ...draft.jobs]),
    ...draft.notes,
    ...inventory.notes,
  ]
  const {refusal, findings} = tell(session, all, general, options.strict)
  const errors = [...(refusal ? [refusal] : []), ...obstacles]
  if (errors.length === 0)
    for (const each of jobs.flatMap((job) => fitFinding(job, jobs.length === 1))) session.tell(each)
  return {
    findings,
    answers: new Map(all.map(({manifest, answer}) => [manifest, answer])),
    refusal: errors.length > 0 ? together(errors) : undefined,
  }
}

async function checkJob(
  kinds: Kinds,
  inventory: Inventory,
  manifest: JobDraft,
  asking: Promise<ServerAnswer>,
  options: PreflightOptions,
): Promise<Answered> {
  const {object, kind} = manifest
  const own = async (): Promise<Partial<{review: Review; report: ClusterReport}>> => {
    const review = await reviewWithRuntime(inventory, reviewManifest(kinds, object, kind), kind)
    const taken = options.leavesTakenNames ? await options.namesakeOf(manifest) : undefined
    if (taken && !isTerminating(taken)) return {review}
    const alsoMade = await options.alsoMade(manifest)
    const stored = asking.then(
      (answer) => answer.object,
      () => undefined,
    )
    const tellsFit =
      options.isOnlyAsking || options.dryRun ? {replacesJob: Boolean(await options.namesakeOf(manifest))} : undefined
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
    kinds,
    object,
    review,
    withTooOld(manifest, answer),
    answer.outcome === 'no-namespace' ? undefined : report,
  )
  return {manifest, answer, findings: findingsOf(manifest, problems), fit: report?.fit}
}

/** Of several jobs, each is judged as if it came alone. */
function fitFinding({manifest: {object}, fit}: Answered, isAlone: boolean): Finding[] {
  if (!fit) return []
  const hint = fit.canStart
    ? undefined
    : hintOf('To see what is free:', {verb: 'capacity', namespace: namespaceOf(object)})
  return [finding('capacity', isAlone ? fit.words : `${referenceTo(object)}: ${fit.words}`, {hint})]
}

/** The server calls the field that `--files` wrote unknown, and the user never typed it. */
function withTooOld({kind, files}: JobDraft, answer: ServerAnswer): ServerAnswer {
  const {mountField} = kind.controls
  if (!files || !mountField) return answer
  const plain = {
    message: `--files needs ${mountField.since} or later, and this cluster's is older.`,
    hint: 'Leave out --files, and put the code in the image or on a volume that the runtime mounts.',
  }
  const isOurs = ({reason, path}: Problem): boolean => reason === 'unknown-field' && isWithin(mountField.path, path)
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
