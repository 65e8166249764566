import {groupsOf} from '../../../base/groups'
import {mapInParallel} from '../../../base/parallel'
import {finding} from '../../../contract/findings'
import {awaitedJobOf} from '../../../draft/awaiting'
import {isMadeByTrainctl, ownersOf} from '../../../draft/ownership'
import {uses} from '../../../draft/uses'
import {uidOf} from '../../../kube/api/metadata'
import type {KubeObject} from '../../../kube/api/objects'
import type {Cluster} from '../../../kube/client/cluster'
import {hasStatus} from '../../../kube/client/errors'
import {namesakeOf} from '../../find/served-kinds'
import {jobKey, referenceTo} from '../../session/job-names'
import type {Session} from '../../session/session'
import {stateOfOwner} from '../plan/owners'
import {connectToRollBack, removeUnused} from './early'
import {filesOf} from './files'
import {coreTypeOf, liveCopyOf, own} from './own'

/** A job of a plan, and the objects that it owns along with other jobs. */
interface Sharer {
  readonly draft: {readonly object: KubeObject}
  readonly shared: KubeObject[]
}

/** One object, and the jobs of this launch that mount it. It awaits the first of them until it has owners. */
interface Share {
  object: KubeObject
  first: KubeObject
  jobs: KubeObject[]
}

/**
 * The files that a sweep's jobs have in common. Every job owns them, so the cluster deletes them with the last. Each
 * write sends a whole Secret to the store, so they take the steps of `OwnedObjects` once for a launch, not for each job.
 */
export class SharedFiles {
  private readonly shares: Share[]
  private readonly made = new Map<string, KubeObject>()
  private isOpen = false

  constructor(
    private readonly session: Session,
    sharers: readonly Sharer[],
  ) {
    const pairs = sharers.flatMap(({draft, shared}) => shared.map((object) => ({object, job: draft.object})))
    this.shares = groupsOf(pairs, ({object}) => jobKey(object)).map((group) => ({
      object: group[0].object,
      first: group[0].job,
      jobs: group.map(({job}) => job),
    }))
  }

  async check(): Promise<void> {
    const cluster = await this.session.cluster()
    await mapInParallel(this.shares, ({object, first}) => filesOf(this.session, cluster, first, [object]).check())
  }

  async beforeCreates(quotaLagMs: number): Promise<void> {
    const cluster = await this.session.cluster()
    this.isOpen = true
    await mapInParallel(this.shares, async ({object, first}) => {
      await removeIfDoomed(cluster, object)
      await filesOf(this.session, cluster, first, [object]).beforeCreate(quotaLagMs)
    })
  }

  /** The job exists, and is to be an owner. */
  add(job: KubeObject): void {
    this.made.set(jobKey(job), job)
  }

  async afterCreates(): Promise<void> {
    const cluster = await this.session.cluster()
    await mapInParallel(this.shares, (share) => this.giveToJobs(cluster, share))
    this.isOpen = false
  }

  /** After a launch that was cut short, the jobs that exist get the files, or else they go. `inDoubt` may exist too. */
  async rollBack(inDoubt: KubeObject[]): Promise<void> {
    if (!this.isOpen) return
    const {session} = this
    await mapInParallel(this.shares, async (share) => {
      try {
        const cluster = await connectToRollBack(session)
        await mapInParallel(inDoubt, async (job) => {
          const live = await namesakeOf(cluster, job)
          if (live && uses(live, share.object)) this.add(live)
        })
        if (!(await this.giveToJobs(cluster, share))) await removeUnused(session, share.object, share.first)
      } catch (error) {
        const message = `${referenceTo(share.object)} may not belong to all the jobs that mount it: ${(error as Error).message}`
        session.tell(finding('cluster-error', message, {severity: 'warning', hint: 'Run the same command again.'}))
      }
    })
  }

  /** Returns whether there were any. */
  private async giveToJobs(cluster: Cluster, {object, jobs}: Share): Promise<boolean> {
    const owners = jobs.flatMap((job) => this.made.get(jobKey(job)) ?? [])
    if (owners.length === 0) return false
    await removeIfDoomed(cluster, object)
    await own(cluster, [object], ...owners)
    return true
  }
}

/** The garbage collector may already have set out to delete what has no living owner, so that is made afresh. */
async function removeIfDoomed(cluster: Cluster, object: KubeObject): Promise<void> {
  const there = await liveCopyOf(cluster, object)
  if (!there || !isMadeByTrainctl(there) || awaitedJobOf(there) || ownersOf(there).length === 0) return
  const {namespace, name} = there.metadata
  for (const owner of ownersOf(there).toReversed())
    if ((await stateOfOwner(cluster, owner, namespace)) !== 'gone') return
  // Another job may have joined while the owners were looked up.
  const known = new Set(ownersOf(there).map(({uid}) => uid))
  const now = await liveCopyOf(cluster, object)
  if (!now || awaitedJobOf(now) || ownersOf(now).some(({uid}) => !known.has(uid))) return
  await cluster
    .delete(coreTypeOf(there), namespace, name, {uid: uidOf(there), propagation: 'Background'})
    .catch((error: unknown) => {
      if (!hasStatus(error, 403, 404, 409)) throw error
    })
}
