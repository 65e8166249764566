import {sumOf} from '../../base/sums'
import {CommandError} from '../../contract/command-error'
import {EXIT} from '../../contract/exit-codes'
import {finding} from '../../contract/findings'
import {hintOf, kubectl} from '../../contract/hints'
import type {JobDraft} from '../../draft/draft'
import {exceeds, parseAmounts} from '../../kube/api/amounts'
import {valueAt} from '../../kube/api/fields'
import {namespaceOf} from '../../kube/api/metadata'
import type {KubeObject, PodSpec} from '../../kube/api/objects'
import {formatQuantity} from '../../kube/api/quantity'
import {RESOURCE_QUOTA} from '../../kube/api/resources'
import type {Cluster} from '../../kube/client/cluster'
import {unlessForbidden} from '../../kube/client/errors'
import {coversPod, podCharge, type ResourceQuota} from '../../validate/live/resource-quota'
import {referenceTo} from '../session/job-names'

export async function readableQuotas(cluster: Cluster, namespace: string): Promise<ResourceQuota[]> {
  return (await cluster.list<ResourceQuota>(RESOURCE_QUOTA, {namespace}).catch(unlessForbidden))?.items ?? []
}

/** A job that fits a quota only without its supervisor would wait for that room for ever. */
export function checkRoomBeside(quotas: ResourceQuota[], supervisor: KubeObject, drafts: JobDraft[]): void {
  const namespace = namespaceOf(supervisor)
  const own = valueAt(supervisor, ['spec', 'template', 'spec']) as PodSpec
  for (const quota of quotas)
    for (const [key, hard] of Object.entries(parseAmounts(quota.spec?.hard))) {
      const chargeOf = (spec: PodSpec | undefined): number => (coversPod(quota, spec) ? podCharge(spec, key) : 0)
      for (const {kind, object} of drafts) {
        const needed = sumOf(kind.templates(object), ({template, replicas}) => chargeOf(template.spec) * replicas)
        if (exceeds(needed, hard) || !exceeds(needed + chargeOf(own), hard)) continue
        const [ofJob, ofOwn, most] = [needed, chargeOf(own), hard].map((amount) => formatQuantity(key, amount))
        const message = `${referenceTo(object)} needs ${ofJob} ${key} and a supervisor ${ofOwn}, and ResourceQuota ${quota.metadata.name} allows ${most} in all. Nothing was made.`
        const look = kubectl('describe', 'resourcequota', quota.metadata.name, '-n', namespace)
        const hint = hintOf('Ask for a little less, or have the quota raised. To see it:', look)
        throw new CommandError(EXIT.invalid, [finding('quota-never-fits', message, {hint})])
      }
    }
}
