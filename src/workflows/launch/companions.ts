import {isKind, NAMESPACE} from '../../kubernetes/resources'
import type {CompanionPlan} from '../../submission/companion-changes'
import {refusalOf} from '../../submission/refusals'
import {count, listOf} from '../../text/phrases'
import {checkAgain, reportWarnings} from '../check/server-check'
import {typeOf} from '../find/served-kinds'
import {referenceTo} from '../session/job-names'
import type {Session} from '../session/session'
import type {LaunchPlan} from './plan/plan'

/** Applies what came with the jobs. Namespaces go first, since the rest may be in them. */
export async function applyCompanions(session: Session, plan: LaunchPlan): Promise<void> {
  const isNamespace = ({manifest}: CompanionPlan): boolean => isKind(manifest.object, NAMESPACE)
  const companions = [...plan.companions.filter(isNamespace), ...plan.companions.filter((each) => !isNamespace(each))]
  if (companions.length === 0) return
  const cluster = await session.cluster()
  const what = count(companions.length, 'companion object')
  await session.reporter.step({doing: `Applying ${what}`, done: `Applied ${what}`}, async (step) => {
    for (const {manifest, isDeferred} of companions) {
      if (isDeferred) await checkAgain(session, manifest)
      const {warnings} = await cluster
        .apply(await typeOf(cluster, manifest.object), manifest.object)
        .catch((error: unknown) => {
          throw refusalOf(error, manifest) ?? error
        })
      reportWarnings(session, manifest, warnings)
      session.reporter.record(`applied ${referenceTo(manifest.object)}`)
    }
    step.note(
      listOf(
        companions.map(({manifest}) => referenceTo(manifest.object)),
        3,
      ),
    )
  })
}
