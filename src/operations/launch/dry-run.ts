import {count, listOf} from '../../base/phrases'
import {isMarkedAsOwned} from '../../draft/ownership'
import {formatChange} from '../../draft/spec-changes'
import {Observer} from '../../observe/observer'
import {refuseObstructed, survey} from '../delete/wait-terminated'
import {referenceTo} from '../session/job-names'
import {absentJobReport, phaseWithTime} from '../session/result-lines'
import {done, type JobResult, type JobsResult} from '../session/results'
import type {Session} from '../session/session'
import {isFresh, type JobPlan, type LaunchPlan} from './plan/plan'

/** Says what a plan would delete and create. */
export async function reportDryRun(session: Session, launch: LaunchPlan): Promise<JobsResult> {
  const {jobs} = launch
  const companions = launch.companions.map(({manifest}) => manifest)
  const fresh = jobs.filter(isFresh)
  const namesToFree = fresh.map(({nameToFree}) => nameToFree)
  const leftovers = await survey(session, new Observer(await session.cluster(), 'once', fresh.length), namesToFree)
  refuseObstructed(namesToFree, leftovers)
  const objects = [
    ...companions.map(({object}) => object),
    ...jobs.flatMap(({draft, carried}) => [...carried.filter(isMarkedAsOwned), draft.object]),
  ]
  if (fresh.length > 0) for (const {object} of companions) session.say(`would apply ${referenceTo(object)}`)
  const results = jobs.map((plan): JobResult => {
    const {object} = plan.draft
    const summary = intention(plan, leftovers[fresh.indexOf(plan)]?.pods.length ?? 0)
    const changes = plan.changes?.map(formatChange)
    const report = {...absentJobReport(object, 'none', summary), changes: plan.changes}
    return {report, line: `${referenceTo(object)} ${summary} (dry run)`, details: changes}
  })
  return {...done(results), objects}
}

function intention({action, existing, changes, carried}: JobPlan, oldPods: number): string {
  const names = listOf(carried.map(referenceTo))
  if (action === 'create')
    return `would be created${names && ` with ${names}`}${oldPods > 0 ? `, once ${count(oldPods, 'old pod')} had gone` : ''}`
  if (action !== 'replace' || !existing) return 'already exists, and would be left as it is'
  const kept = names && `, keeping ${names}`
  const compared = changes?.length ? count(changes.length, 'change') : 'nothing changed in its spec'
  const difference = changes ? compared : 'the fields that the manifest sets are unchanged'
  return `would be deleted (${phaseWithTime(existing)}, ${count(oldPods, 'pod')}) and created again${kept}; ${difference}`
}
