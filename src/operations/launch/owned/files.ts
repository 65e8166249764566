import {mapInParallel} from '../../../base/parallel'
import {clusterError, conflictError} from '../../../contract/command-error'
import {isMadeByTrainctl} from '../../../draft/ownership'
import type {KubeObject} from '../../../kube/api/objects'
import {SECRET} from '../../../kube/api/resources'
import type {Cluster} from '../../../kube/client/cluster'
import type {Session} from '../../session/session'
import {makeEarly, ownAfterEarly, removeUnused} from './early'
import {tryOut} from './own'
import type {OwnedObjects} from './owned-objects'

/** The Secrets of `--files`. They are made just before the job, so that no pod has to wait for them. */
export function filesOf(session: Session, cluster: Cluster, job: KubeObject, objects: KubeObject[]): OwnedObjects {
  const forEach = async (work: (secret: KubeObject) => Promise<void>): Promise<void> =>
    void (await mapInParallel(objects, work))
  const found = new Map<KubeObject, KubeObject>()
  return {
    objects,
    async check() {
      if (objects.length > 0) await checkRights(cluster, job.metadata.namespace)
      await forEach(async (secret) => refuseForeign(await tryOut(cluster, secret)))
    },
    beforeCreate: (lagMs) =>
      forEach(async (secret) => {
        found.set(secret, await makeEarly(cluster, secret, job, lagMs))
        refuseForeign(found.get(secret))
      }),
    afterCreate: (live) => ownAfterEarly(cluster, objects, found, live),
    rollBack: () => forEach((secret) => removeUnused(session, secret, job)),
  }
}

async function checkRights(cluster: Cluster, namespace: string | undefined): Promise<void> {
  if ((await cluster.allows({verb: 'patch', type: SECRET, namespace})) !== false) return
  const message = `--files needs the rights to get, create, patch and delete Secrets in namespace ${namespace}, and you may not patch them.`
  throw clusterError(message, 'Ask for those rights, or build the files into the image.')
}

function refuseForeign(there: KubeObject | undefined): void {
  if (!there || isMadeByTrainctl(there)) return
  const message = `A Secret named ${there.metadata.name} exists, and trainctl did not make it, so it was left alone.`
  throw conflictError(message, 'Give the job another name.')
}
