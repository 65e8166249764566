import type {Cluster} from '../../cluster/cluster'
import {isPassing} from '../../cluster/errors'
import type {KubeObject} from '../../kubernetes/objects'
import {queryFor} from '../../kubernetes/query'
import {Observer} from '../../observe/observer'
import type {JobDraft} from '../../submission/draft'

/** The job that has each draft's name now. */
export async function nameHoldersOf(cluster: Cluster, jobs: JobDraft[]): Promise<(KubeObject | undefined)[]> {
  const observer = new Observer(cluster, 'once', jobs.length)
  const queries = jobs.map(({kind, object: {metadata}}) =>
    queryFor(kind, {namespace: metadata.namespace, name: metadata.name}),
  )
  const feeds = queries.map((query) => observer.gather(query))
  await observer.answers(feeds)
  // An outage must not pass for a free name.
  const outage = feeds.find(({error}) => isPassing(error))
  if (outage) throw outage.error
  // A name that may not be looked up is judged by the dry run and the create, which say why in the server's words.
  return queries.map((query) => observer.index.find(query)[0])
}
