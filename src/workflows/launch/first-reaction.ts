import {atMost} from '../../cluster/parallel'
import {combineExitCodes, EXIT} from '../../contract/exit-codes'
import type {Assessment} from '../../lifecycle/assess'
import {Changes} from '../../observe/changes'
import type {LiveJob} from '../../observe/inspect'
import type {Observer} from '../../observe/observer'
import {verdictLine} from '../session/result-lines'
import type {Session} from '../session/session'
import {track} from '../session/tracking'

const LIMIT_MS = 3000

/** Stays a moment for controllers that validate only after creation. Returns 2 if one refuses its job, else 0. */
export async function awaitFirstReaction(session: Session, observer: Observer, created: LiveJob[]): Promise<number> {
  const {ledger, reporter} = session
  const trackers = created
    .filter(({kind}) => kind.validatesAfterCreation)
    .map((job) => track(session, observer, job, 'brief'))
  if (trackers.length === 0) return EXIT.done
  const giveUpAt = Date.now() + LIMIT_MS
  const changes = new Changes(session.signal)
  const unsubscribe = observer.subscribe(() => changes.notify())
  // The jobs exist by now, so a failure to look at them is no failure of the command.
  await atMost(LIMIT_MS, Promise.all(trackers.map((tracker) => tracker.settle())))
  let assessments = trackers.map((tracker) => tracker.assess())
  while (!assessments.every(hasReacted) && Date.now() < giveUpAt) {
    await changes.next(giveUpAt - Date.now())
    assessments = trackers.map((tracker) => tracker.assess())
  }
  unsubscribe()
  const refused = assessments.filter(({verdict}) => verdict === EXIT.invalid)
  for (const assessment of refused) {
    const {report} = assessment
    for (const each of report.findings) reporter.finding(each, report.name)
    ledger.record({
      report: {...report, exitCode: EXIT.invalid},
      line: verdictLine(assessment, EXIT.invalid),
      assessment,
    })
  }
  return combineExitCodes(refused.map(() => EXIT.invalid))
}

function hasReacted({verdict, situation: {status, ranks}}: Assessment): boolean {
  const isUntouched =
    status.state === 'untouched' || (status.state === 'suspended' && status.conditions.length === 0 && !status.since)
  return verdict !== undefined || !isUntouched || ranks.length > 0
}
