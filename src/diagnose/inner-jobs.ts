// An owner of any kind may own jobs of known kinds. Each is judged by its own rules, and the owner's report is made of theirs.
import {groupBy} from '../base/groups'
import {capitalised} from '../base/phrases'
import {parseTime} from '../base/time'
import type {Finding} from '../contract/findings'
import {hintOf} from '../contract/hints'
import type {StatementReport} from '../contract/result'
import type {InnerJob, JobKind} from '../kinds/job-kind'
import {createdAt, isTerminating, ownerOf, uidOf} from '../kube/api/metadata'
import type {KubeObject} from '../kube/api/objects'
import type {Snapshot} from '../snapshot/snapshot'
import type {Assessment} from './assess'
import {isFinal} from './phase'
import {outlookUnder} from './prospect'
import {isActive} from './ranks'
import {byWeight, type Diagnosis} from './situation'
import {MOST_REPORTED} from './statements/quotes'
import {summaryOf} from './summary'
import {timelineOf} from './timeline'

type Judge = (snapshot: Snapshot, kind: JobKind) => Assessment

/** A diagnosis, the finding that the owner's report has for it, and the one that it was made from. */
type Said = [Diagnosis, Finding, Finding?]

/** `whole` is the owner as the common rules see it. Its ranks and its verdict stand, and its findings are made anew. */
export function withInnerJobs(whole: Assessment, judge: Judge): Assessment {
  const {kind, snapshot} = whole.situation
  const jobs = kind.innerJobs?.(snapshot) ?? []
  if (jobs.length === 0) return whole
  const reader = kind.declaration?.runs ? {...snapshot.reader, whole: nameOf(whole)} : snapshot.reader
  const {shares, rest} = divided({...snapshot, reader}, jobs)
  const inner = shares.map(([share, own]) => withInnerJobs(judge(share, own), judge))
  const outer = judge(rest, kind)
  const current = inner.filter((each) => !isSuperseded(each, inner))
  const ofOwner = saidOf(whole).filter(([each]) => isAboutAbsence(each) && isOwnersTurn(each, whole, current))
  const awaited = awaitedInVain(whole, outer, current)
  const hasLost = current.some(({report}) => report.phase === 'Failed')
  const gathered = [
    ...current.flatMap((each) => saidOf(each).map((pair) => about(each, pair, whole, each === awaited))),
    ...saidOf(outer).filter(([each]) => !isAboutAbsence(each)),
    // An owner that comes to notice its job's failure is unlikely to succeed of that.
    ...ofOwner.map(
      ([each, finding, source]): Said => [each, hasLost ? {...finding, outlook: undefined} : finding, source],
    ),
    ...inner
      .filter((each) => !current.includes(each))
      .flatMap(earlierFailure)
      .slice(0, 1),
  ].sort(([a], [b]) => byWeight(a, b))
  const isOver = isFinal(whole.report.phase)
  const isHeldForGood = gathered.some(([{outlook}]) => outlook === 'permanent')
  const prospect = {canSucceed: isOver ? whole.prospect.canSucceed : !isHeldForGood, lost: []}
  const said = gathered.map(([each, finding, source]): Said => {
    const outlook = outlookUnder(prospect, whole.report.phase, finding)
    return [{...each, outlook}, {...finding, outlook}, source]
  })
  const diagnoses = said.map(([each]) => each)

  const atWork = current.filter(({report}) => !isFinal(report.phase) && !['Terminating', 'Idle'].includes(report.phase))
  const lead = atWork.find(({report}) => report.phase === 'Running') ?? atWork[0]
  const isOwnPhase = !lead || ['Succeeded', 'Failed', 'Terminating', 'Suspended', 'Queued'].includes(whole.report.phase)
  // Failed pods are no sign of a restart where their job has ended.
  const ownPhase = whole.report.phase === 'Restarting' && hasLost ? 'Running' : whole.report.phase
  const phase = isOwnPhase ? ownPhase : lead.report.phase
  const situation = {...whole.situation, phase}
  const progress = isOwnPhase ? whole.report.progress : lead.report.progress
  const isAlarm = diagnoses[0] !== undefined && diagnoses[0].severity !== 'info'
  const speaksForAll = !isOwnPhase && !isAlarm && (atWork.length === 1 || phase !== 'Running')
  const {admittedAt, startedAt, endedAt} = whole.report
  const times = {admittedAt: parseTime(admittedAt), startedAt: parseTime(startedAt), endedAt: parseTime(endedAt)}
  const parts = [outer, ...inner]
  return {
    ...whole,
    situation,
    diagnoses,
    prospect,
    phaseSince: isOwnPhase ? whole.phaseSince : lead.phaseSince,
    wants: {
      ...whole.wants,
      queries: [whole, ...parts].flatMap(({wants}) => wants.queries),
      logs: [outer, ...current, whole].flatMap(({wants}) => wants.logs),
      progress: lead?.wants.progress ?? whole.wants.progress,
      verdictLogs: [whole, ...current].flatMap(({wants}) => wants.verdictLogs),
      clusterUse: parts.some(({wants}) => wants.clusterUse),
    },
    report: {
      ...whole.report,
      phase,
      progress,
      failure: whole.report.failure && (diagnoses[0]?.failure ?? whole.report.failure),
      queue: whole.report.queue ?? lead?.report.queue ?? null,
      summary: speaksForAll
        ? `${nameOf(lead)}: ${lead.report.summary}`
        : summaryOf(situation, diagnoses, {...whole.ready, of: whole.ready.of || Number(hasLost)}, progress),
      findings: said.map(([, finding]) => finding),
      statements: (ofOwner.length > 0 ? [whole] : [...current, outer])
        .flatMap((each) => statementsOf(each, said))
        .slice(0, MOST_REPORTED),
      timeline: timelineOf(situation, diagnoses, times),
    },
  }
}

/** Gives each job what is about it, and leaves the owner the rest. */
function divided(snapshot: Snapshot, jobs: InnerJob[]): {shares: [Snapshot, JobKind][]; rest: Snapshot} {
  const jobOver = new Map<string | undefined, InnerJob>()
  for (const each of jobs)
    for (const object of [each.family.job, ...each.family.parts, ...each.family.pods]) jobOver.set(uidOf(object), each)
  for (const pod of snapshot.deletedPods) {
    const job = jobOver.get(ownerOf(pod)?.uid)
    if (job) jobOver.set(uidOf(pod), job)
  }
  const deleted = groupBy(snapshot.deletedPods, (pod) => jobOver.get(uidOf(pod)))
  const events = groupBy(snapshot.events, ({involvedObject}) => jobOver.get(involvedObject.uid))
  const shareOf = (job: InnerJob | undefined): Snapshot => ({
    ...snapshot,
    deletedPods: deleted.get(job) ?? [],
    events: events.get(job) ?? [],
  })
  const isOwn = (object: KubeObject): boolean => !jobOver.has(uidOf(object))
  // An owner that stays deletes its job because that has ended, as Katib does within the second.
  const sawFirst = isTerminating(snapshot.job) || snapshot.gone ? undefined : ('verdict' as const)
  const ofOwnerAlone = {leftovers: [], gone: undefined, sawFirst, stacks: undefined, usage: undefined}
  return {
    shares: jobs.map((each) => [
      {...shareOf(each), ...each.family, events: events.get(each) ?? [], ...ofOwnerAlone},
      each.kind,
    ]),
    rest: {...shareOf(undefined), parts: snapshot.parts.filter(isOwn), pods: snapshot.pods.filter(isOwn)},
  }
}

/** The owner is judged without its jobs' pods, so what it makes of having none is not true. */
function isAboutAbsence({code, pod, failure}: Diagnosis): boolean {
  if (pod) return false
  if (code === 'container-failed') return failure === 'unknown'
  return ['starting', 'controller-silent', 'status-contradicts-pods'].includes(code)
}

/** None of its jobs accounts for the owner's failure, or for its standing still. */
function isOwnersTurn({code, isOverdue}: Diagnosis, {situation}: Assessment, jobs: Assessment[]): boolean {
  if (code === 'container-failed') return jobs.every(({report}) => report.phase !== 'Failed')
  return Boolean(isOverdue) && !situation.kind.noVerdict && jobs.every(({report}) => isFinal(report.phase))
}

/** The job that never started, where the owner failed by running out of time. */
function awaitedInVain({report}: Assessment, outer: Assessment, jobs: Assessment[]): Assessment | undefined {
  const isTimeout = /timed? ?out|deadline/i.test(outer.diagnoses[0]?.headline ?? '')
  if (report.phase !== 'Failed' || !isTimeout) return undefined
  return jobs.find((job) => job.report.phase === 'Pending' || job.report.phase === 'Queued')
}

function saidOf({diagnoses, report}: Assessment): Said[] {
  return diagnoses.flatMap((each, place): Said[] =>
    report.findings[place] ? [[each, report.findings[place], report.findings[place]]] : [],
  )
}

function statementsOf({report: {statements = [], findings}}: Assessment, said: Said[]): StatementReport[] {
  return statements.map((each) => {
    const place =
      each.quotedBy === null ? -1 : said.findIndex(([, , source]) => source === findings[each.quotedBy ?? 0])
    return {...each, quotedBy: place < 0 ? null : place}
  })
}

function nameOf({situation, report}: Assessment): string {
  return `${situation.kind.id}/${report.name}`
}

/** Ranks are named as their own job names them, so the words say which job that is. */
function about(job: Assessment, [diagnosis, finding]: Said, owner: Assessment, isAwaited: boolean): Said {
  // An owner that succeeded has got over it.
  const own = owner.report.phase === 'Succeeded' && finding.severity === 'error' ? 'warning' : finding.severity
  const isLead = diagnosis === job.diagnoses[0]
  const severity = isAwaited && isLead ? 'error' : own
  const failed = job.report.phase === 'Failed' && !isFinal(owner.report.phase) ? ' has failed' : ''
  const state = isAwaited ? ' never started' : failed
  // A job that has ended holds its owner back no longer, and the owner may try it again.
  const ofJob = isFinal(job.report.phase) ? undefined : finding.outlook
  const outlook = ofJob === 'permanent' && mayGoOnWithout(owner, job) ? 'uncertain' : ofJob
  const changed = {severity, outlook, message: `${nameOf(job)}: ${finding.message}`}
  return [
    {...diagnosis, ...changed, headline: `${nameOf(job)}${state}: ${diagnosis.headline}`},
    {...finding, ...changed},
    finding,
  ]
}

/** A workflow may have left the job to itself. Or the job ends at its deadline, and is tried again or done without. */
function mayGoOnWithout({situation: owner}: Assessment, {situation: {snapshot, status}}: Assessment): boolean {
  if (!owner.kind.declaration?.steps) return false
  if (status.deadlineAt !== undefined) return true
  const others = owner.ranks.filter(({pod}) => ownerOf(pod)?.uid === uidOf(owner.snapshot.job))
  // The step that made the job stays for as long as it waits for it. A later one shows that the workflow goes on.
  const atWork = others.filter(isActive)
  return atWork.length > 0 && atWork.every(({pod}) => createdAt(pod) > createdAt(snapshot.job))
}

/** A later run has taken its place, as a CronJob's next Job does. */
function isSuperseded({report, situation}: Assessment, all: Assessment[]): boolean {
  const seriesOf = ({kind, metadata: {generateName, name}}: KubeObject): string =>
    `${kind} ${generateName ?? name.replace(/-\d+$/, '')}`
  const {job} = situation.snapshot
  const endedAt = parseTime(report.endedAt) ?? createdAt(job)
  const isLater = ({situation: {snapshot: other}}: Assessment): boolean =>
    createdAt(other.job) > createdAt(job) && createdAt(other.job) >= endedAt && seriesOf(other.job) === seriesOf(job)
  return isFinal(report.phase) && all.some(isLater)
}

function earlierFailure(job: Assessment): Said[] {
  const [cause] = job.diagnoses
  if (job.report.phase !== 'Failed' || !cause) return []
  const headline = `earlier, ${nameOf(job)} failed: ${cause.headline}`
  const finding: Finding = {
    code: cause.code,
    severity: 'info',
    message: `${capitalised(headline)}.`,
    hint: hintOf('To see that run:', job.situation.command('describe')),
  }
  return [[{...finding, headline}, finding]]
}
