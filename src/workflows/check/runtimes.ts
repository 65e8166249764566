import type {Cluster} from '../../cluster/cluster'
import {mapInParallel} from '../../cluster/parallel'
import {SUBDOMAIN} from '../../kinds/checks/names'
import {checksOf} from '../../kinds/registry'
import type {KubeObject} from '../../kubernetes/objects'
import {isKind} from '../../kubernetes/resources'
import {conform} from '../../manifest/schema/conform'
import type {Draft, JobDraft} from '../../submission/draft'

/** Gives each job the object that holds its pod templates, where it has one and that can be read. Files go by it. */
export async function withRuntimes(cluster: Cluster, draft: Draft): Promise<Draft> {
  const runtimeOf = async ({object, kind}: JobDraft): Promise<KubeObject | undefined> => {
    const need = checksOf(kind).runtimeOf?.(conform(object).object)
    if (!need || !SUBDOMAIN.pattern.test(need.name)) return undefined
    const given = draft.companions.find((each) => isKind(each.object, need) && each.object.metadata.name === need.name)
    if (given) return conform(given.object).object
    const type = await cluster.resolve(need.group, need.kind)
    // The checks report a runtime that is missing or forbidden.
    return type && cluster.get(type, object.metadata.namespace, need.name).catch(() => undefined)
  }
  return {...draft, jobs: await mapInParallel(draft.jobs, async (job) => ({...job, runtime: await runtimeOf(job)}))}
}
