import {join} from 'node:path'
import {mapInParallel} from '../../base/parallel'
import {sentence} from '../../base/phrases'
import {CommandError} from '../../contract/command-error'
import {EXIT} from '../../contract/exit-codes'
import {finding} from '../../contract/findings'
import {administratorsKubectl, hintOf, joinHints, kubectl} from '../../contract/hints'
import type {KubeObject} from '../../kube/api/objects'
import {builtIn, SERVICE_ACCOUNT} from '../../kube/api/resources'
import type {Access, Cluster} from '../../kube/client/cluster'
import {hasStatus, unlessForbidden} from '../../kube/client/errors'
import {stateFolder} from '../../local/folders'
import {writePrivateFile} from '../../local/private-file'
import {toYaml} from '../../manifest/write'
import {accountObjects, ownAccount, type Place} from '../../supervision/manifests'
import {joined, type Right, rulesOf, type ServedRight, sharedRulesOf} from '../../supervision/rights'

const RBAC = 'rbac.authorization.k8s.io'
const [ROLE, BINDING] = [builtIn(RBAC, 'Role'), builtIn(RBAC, 'RoleBinding')]
const MOST_ASKED = 4
const SHARED_NAME = 'trainctl-supervisor'

/** Leaves out the kinds that the cluster lacks. */
export async function servedRights(cluster: Cluster, rights: Right[]): Promise<ServedRight[]> {
  const served = await mapInParallel(joined(rights), async (right) => {
    const kind = await cluster.resolve(right.kind.group, right.kind.kind).catch((error: unknown) => {
      if (!right.isOptional) throw error
    })
    return kind?.namespaced ? [{...right, kind}] : []
  })
  return served.flat()
}

/** A few names stand for the rest. */
export function accessesOf({kind: type, subresource, verbs, names}: ServedRight, namespace: string): Access[] {
  return verbs.flatMap((verb) =>
    (names?.slice(0, MOST_ASKED) ?? [undefined]).map((name) => ({verb, type, subresource, namespace, name})),
  )
}

/** The account, Role and binding of one supervisor, proved by dry runs. Nobody can grant a right that they lack. */
export async function planAccount(cluster: Cluster, place: Place, rights: ServedRight[]): Promise<KubeObject[]> {
  const {namespace} = place
  const tryOut = async (granted: ServedRight[]): Promise<KubeObject[]> => {
    const objects = ownAccount(place, rulesOf(granted))
    const [account, role] = objects
    const [mayBind] = await Promise.all([
      cluster.allows({verb: 'create', type: BINDING, namespace}),
      cluster.create(SERVICE_ACCOUNT, account, {dryRun: true}),
      cluster.create(ROLE, role, {dryRun: true}),
    ])
    if (mayBind === false) throw await mayNotGrant(namespace, rights, 'you may not create RoleBindings')
    return objects
  }
  const tryLess = async (error: unknown): Promise<KubeObject[]> => {
    if (!isEscalation(error)) throw error
    return tryOut(await heldOf(cluster, namespace, rights))
  }
  return tryOut(rights)
    .catch(tryLess)
    .catch(async (error: unknown) => {
      if (!hasStatus(error, 403)) throw error
      const lacking = /not currently held:\s*(.*)/s.exec(error.message)?.[1]?.replace(/\s+/g, ' ')
      const why = lacking ? `it needs rights that you lack yourself: ${lacking}` : error.message
      throw await mayNotGrant(namespace, rights, why)
    })
}

function isEscalation(error: unknown): boolean {
  return hasStatus(error, 403) && error.message.includes('not currently held')
}

/** Keeps of each optional right the verbs that the user has. */
async function heldOf(cluster: Cluster, namespace: string, rights: ServedRight[]): Promise<ServedRight[]> {
  const held = await mapInParallel(rights, async (right) => {
    if (!right.isOptional) return [right]
    const accesses = accessesOf(right, namespace)
    const answers = await Promise.all(accesses.map((each) => cluster.allows(each)))
    const verbs = right.verbs.filter((verb) => accesses.every((each, place) => each.verb !== verb || answers[place]))
    return verbs.length > 0 ? [{...right, verbs}] : []
  })
  return held.flat()
}

export async function checkAccount(cluster: Cluster, namespace: string, name: string): Promise<void> {
  const there = await cluster.get(SERVICE_ACCOUNT, namespace, name).catch((error) => unlessForbidden(error) ?? 'unread')
  if (there) return
  const message = `There is no service account ${name} in namespace ${namespace}. Nothing was made.`
  const hint = hintOf('To see the accounts:', kubectl('get', 'serviceaccounts', '-n', namespace))
  throw new CommandError(EXIT.invalid, [finding('missing-reference', message, {hint, outlook: undefined})])
}

async function mayNotGrant(namespace: string, rights: ServedRight[], why: string): Promise<CommandError> {
  const text = toYaml(accountObjects({name: SHARED_NAME, namespace}, sharedRulesOf(rights)))
  const file = join(stateFolder('accounts'), `${SHARED_NAME}.${namespace}.yaml`)
  const isWritten = await writePrivateFile(file, text, {isDurable: false}).then(
    () => true,
    () => false,
  )
  const hint = joinHints(
    isWritten
      ? hintOf('Have an administrator apply this file:', administratorsKubectl('apply', '-f', file))
      : 'Have an administrator apply the lines above.',
    `Then add --supervisor-account ${SHARED_NAME}. Any account with those rights will do.`,
  )
  const message = `${sentence(`A supervisor needs an account with a Role of its own, and ${why}`)} Nothing was made.`
  const details = isWritten ? undefined : text.trimEnd().split('\n')
  return new CommandError(EXIT.cluster, [finding('supervisor-failed', message, {hint, details})])
}
