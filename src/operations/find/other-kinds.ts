import {uniqueBy} from '../../base/groups'
import {listOf, shorten} from '../../base/phrases'
import {usageError} from '../../contract/command-error'
import {hintOf, joinHints, kubectl} from '../../contract/hints'
import {GROUP, GROUP_QUERIES, groupsMatching, groupsNamed} from '../../kinds/bare-pods'
import type {JobKind} from '../../kinds/job-kind'
import {spells, workloadNamed} from '../../kinds/spellings'
import {isSelector} from '../../kube/api/label-selector'
import {uidOf} from '../../kube/api/metadata'
import type {KubeObject} from '../../kube/api/objects'
import {labelSelectorOf} from '../../kube/api/query'
import {groupKindKey, POD} from '../../kube/api/resources'
import {unlessForbidden} from '../../kube/client/errors'
import type {LiveJob} from '../../observe/inspect'
import type {Session} from '../session/session'

/** The kind that kubectl would take a spelling for, where no kind of job has it. */
export async function otherKind(session: Session, spelling: string): Promise<JobKind> {
  const {kinds} = session
  const builtIn = spells(spelling, GROUP) ? GROUP : workloadNamed(spelling)
  if (builtIn) return kinds.other(builtIn)
  const cluster = await session.cluster()
  const served = (await cluster.servedKinds()).filter((each) => spells(spelling, each))
  const [names, ...others] = uniqueBy(served, groupKindKey)
  if (!names)
    throw usageError(
      `"${shorten(spelling, 60)}" is not a kind of job that trainctl knows, or another kind that can own pods here.`,
      joinHints(
        `The kinds of job are ${listOf(kinds.ids, kinds.ids.length)}.`,
        hintOf('To see the others:', kubectl('api-resources')),
      ),
    )
  const fullNames = [names, ...others].map(({plural, group}) => `${plural}.${group}`)
  if (others.length > 0)
    throw usageError(`"${spelling}" could mean ${listOf(fullNames, 10)}.`, `Say which one, as in ${fullNames[0]}/NAME.`)
  // The cluster may have a short name for a kind of job that trainctl lacks.
  const known = kinds.asJob({apiVersion: `${names.group}/${names.versions[0]}`, kind: names.kind})
  if (known) return known
  const kind = kinds.other(names)
  // A hint must spell it no less exactly than it had to be asked for.
  return spelling.includes('.') && names.group ? {...kind, id: `${names.kind.toLowerCase()}.${names.group}`} : kind
}

/** Only the cluster knows a declared kind's plural and short names. This gives the id of the kind that a word means. */
export async function respelt(session: Session, spelling: string): Promise<string> {
  const declared = session.kinds.all.filter(({declaredAt}) => declaredAt)
  const named = session.kinds.named(spelling)
  // A declared kind's plural is only a guess, and on this cluster it may be another kind's.
  const isGuess =
    named?.declaredAt && named.plural !== named.id && spelling.toLowerCase().split('.')[0] === named.plural
  if (declared.length === 0 || (named && !isGuess)) return spelling
  const served = (await (await session.cluster()).servedKinds()).filter((each) => spells(spelling, each))
  const [key, ...others] = new Set(served.map(groupKindKey))
  const [another] = served
  if (named && another && served.every((each) => groupKindKey(each) !== groupKindKey(named)))
    return declared.find((kind) => groupKindKey(kind) === key)?.id ?? `${another.plural}.${another.group}`
  return (others.length === 0 && declared.find((kind) => groupKindKey(kind) === key)?.id) || spelling
}

/** The groups of bare pods that have this name. An account that may not list pods finds none. */
export async function groupsCalled(session: Session, name: string, namespace: string | undefined): Promise<LiveJob[]> {
  const lists = await Promise.all(GROUP_QUERIES.map((query) => podsWith(session, labelSelectorOf(query), namespace)))
  return asJobs(session, groupsNamed(name, uniqueBy(lists.flat(), uidOf)))
}

/** The pods that match a selector, as one group for each namespace. */
export async function groupsWith(
  session: Session,
  selector: string,
  namespace: string | undefined,
): Promise<LiveJob[]> {
  if (!isSelector(selector)) return []
  return asJobs(session, groupsMatching(selector, await podsWith(session, selector, namespace)))
}

async function podsWith(session: Session, labelSelector: string, namespace: string | undefined): Promise<KubeObject[]> {
  const cluster = await session.cluster()
  return (await cluster.list(POD, {namespace, labelSelector}).catch(unlessForbidden))?.items ?? []
}

function asJobs({kinds}: Session, groups: KubeObject[]): LiveJob[] {
  return groups.map((job) => ({kind: kinds.asOwner(job), job}))
}
