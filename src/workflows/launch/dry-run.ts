import {EXIT} from '../../contract/exit-codes'
import {Observer} from '../../observe/observer'
import {isMarkedAsOwned} from '../../submission/ownership'
import {formatChange} from '../../submission/spec-changes'
import {count, listOf} from '../../text/phrases'
import {refuseObstructed, survey} from '../remove/wait-terminated'
import {referenceTo} from '../session/job-names'
import {absentJobReport, phaseWithTime} from '../session/result-lines'
import type {Session} from '../session/session'
import {isFresh, type JobPlan, type LaunchPlan} from './plan/plan'

/** Says what a plan would delete and create. */
export async function reportDryRun(session: Session, launch: LaunchPlan): Promise<number> {
  const {jobs} = launch
  const companions = launch.companions.map(({manifest}) => manifest)
  const fresh = jobs.filter(isFresh)
  const namesToFree = fresh.map(({nameToFree}) => nameToFree)
  const remains = await survey(session, new Observer(await session.cluster(), 'once', fresh.length), namesToFree)
  refuseObstructed(session, namesToFree, remains)
  session.ledger.objects.push(
    ...companions.map(({object}) => object),
    ...jobs.flatMap(({draft, carried}) => [...carried.filter(isMarkedAsOwned), draft.object]),
  )
  if (fresh.length > 0) for (const {object} of companions) session.reporter.say(`would apply ${referenceTo(object)}`)
  for (const plan of jobs) {
    const {object} = plan.draft
    const summary = intention(plan, remains[fresh.indexOf(plan)]?.pods.length ?? 0)
    const changes = plan.changes?.map(formatChange)
    const report = {...absentJobReport(object, 'none', summary), changes: plan.changes}
    session.ledger.record({report, line: `${referenceTo(object)} ${summary} (dry run)`, details: changes})
  }
  return EXIT.done
}

function intention({action, existing, changes, carried}: JobPlan, oldPods: number): string {
  const names = listOf(carried.map(referenceTo))
  if (action === 'create')
    return `would be created${names && ` with ${names}`}${oldPods > 0 ? `, once ${count(oldPods, 'old pod')} had gone` : ''}`
  if (action !== 'replace' || !existing) return 'already exists, and would be left as it is'
  const kept = names && `, keeping ${names}`
  const difference = !changes
    ? '; the fields that the manifest sets are unchanged'
    : changes.length === 0
      ? '; nothing changed in its spec'
      : `; ${count(changes.length, 'change')}`
  return `would be deleted (${phaseWithTime(existing)}, ${count(oldPods, 'pod')}) and created again${kept}${difference}`
}
