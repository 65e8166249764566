import {wholeOf} from '../../base/gist'
import {groupsOf} from '../../base/groups'
import {sentence} from '../../base/phrases'
import {earliest} from '../../base/time'
import {type Hint, hintOf} from '../../contract/hints'
import {valueAt} from '../../kube/api/fields'
import type {Pod} from '../../kube/api/objects'
import {queryFor} from '../../kube/api/query'
import {CONFIG_MAP, SECRET, SERVICE_ACCOUNT, VOLUME_CLAIM} from '../../kube/api/resources'
import {explaining, placeOf, rankNames} from '../pod-wording'
import {type Diagnosis, diagnosis, type Situation} from '../situation'
import type {StartBlocker} from './blockers'

export interface Missing {
  kind: string
  name: string
  /** The object is there, and this key of it is not. */
  key?: string
}

const KINDS: Record<string, string> = {
  secret: 'Secret',
  configmap: 'ConfigMap',
  persistentvolumeclaim: 'PersistentVolumeClaim',
  serviceaccount: 'ServiceAccount',
  runtimeclass: 'RuntimeClass',
  resourceclaim: 'ResourceClaim',
}

const LOOKED_UP = [SECRET, CONFIG_MAP, SERVICE_ACCOUNT, VOLUME_CLAIM]

/** Reads what is missing out of the words of the kubelet, the scheduler or the API server. */
export function missingIn(message: string): Missing | undefined {
  const [, key, keyKind, named] = /couldn't find key (\S+) in (Secret|ConfigMap) (?:\S+\/)?(\S+)/.exec(message) ?? []
  if (keyKind && named) return {kind: keyKind, name: named, key}
  const priorityClass = /no PriorityClass with name (\S+) was found/.exec(message)?.[1]
  if (priorityClass) return {kind: 'PriorityClass', name: priorityClass}
  const [, word = '', name] = /\b([a-z]+?)s?(?:\.[a-z0-9.]+)? "([^"]+)" not found/i.exec(message) ?? []
  const kind = KINDS[word.toLowerCase()] ?? KINDS[`${word.toLowerCase()}s`]
  return typeof kind === 'string' && name ? {kind, name} : undefined
}

export function missingOf({step, message, rank}: StartBlocker): Missing | undefined {
  if (step === 'pull') return undefined
  const [, volumeName, sort, key] = /volume "([^"]+)".*non-existent (config|secret) key: (\S+)/.exec(message) ?? []
  if (!key) return missingIn(message)
  const volume = rank.pod.spec?.volumes?.find(({name}) => name === volumeName)
  const name = volume?.configMap?.name ?? volume?.secret?.secretName ?? `of volume ${volumeName}`
  return {kind: sort === 'config' ? 'ConfigMap' : 'Secret', name, key}
}

export function missingHeadline({kind, name, key}: Missing): string {
  return key ? `${kind} ${name} has no key ${key}` : `${kind} ${name} does not exist`
}

export function missingHint({kubectl}: Situation, {kind, name, key}: Missing): Hint {
  const resource = kind.toLowerCase()
  if (key) {
    const which = name.includes(' ') ? [] : [name]
    return hintOf('Add the key, or correct its name. To see the keys:', kubectl('describe', resource, ...which))
  }
  if (kind === 'ServiceAccount')
    return hintOf('Correct serviceAccountName, or create it:', kubectl('create', resource, name))
  return hintOf('Create it, or correct the name. To see what exists:', kubectl('get', resource))
}

/** Whoever complained tries again only after a back-off of minutes, and the object may have been made meanwhile. */
export function madeSince({lookUp, phase}: Situation, {kind, name, key}: Missing): Partial<Diagnosis> | undefined {
  const type = LOOKED_UP.find((each) => each.kind === kind)
  if (!type || phase === 'Failed' || name.includes(' ')) return undefined
  const [found] = lookUp(queryFor(type, {name})) ?? []
  if (!found || (key && !['data', 'binaryData'].some((field) => valueAt(found, [field, key]) !== undefined)))
    return undefined
  const headline = `${key ? `key ${key} of ` : ''}${kind} ${name} was missing, and is there now`
  const message = `The pods could not start: ${headline}. The next try should find it.`
  // A recreate makes what a job owns just after the job, so a first try may fail with nothing amiss.
  return {headline, message, hint: undefined, severity: 'info', outlook: 'temporary', fromSilence: true}
}

/** The Secrets Store driver makes a Secret only once a pod mounts its volume. */
function maySyncSecret({spec}: Pod, {kind}: Missing): boolean {
  return kind === 'Secret' && (spec?.volumes ?? []).some(({csi}) => csi?.driver.startsWith('secrets-store'))
}

export function missingReferences(situation: Situation, blockers: StartBlocker[]): Diagnosis[] {
  const lacks = blockers.flatMap((blocker) => {
    const missing = missingOf(blocker)
    return missing ? [{...blocker, missing}] : []
  })
  return groupsOf(lacks, ({missing}) => missingHeadline(missing)).map((group) => {
    const [{missing, rank, container, message, step}] = group
    const headline = missingHeadline(missing)
    const speaker = step === 'schedule' ? 'scheduler' : 'kubelet'
    return diagnosis('missing-reference', {
      headline,
      message: `${rankNames(group)} cannot start: ${headline}. The ${speaker} says: ${sentence(wholeOf(withoutPreemption(message)))}`,
      hint: missingHint(situation, missing),
      // The cluster itself puts this one into every namespace.
      ...((missing.name === 'kube-root-ca.crt' || maySyncSecret(rank.pod, missing)) && {outlook: 'uncertain'}),
      ...madeSince(situation, missing),
      ...placeOf(rank, container),
      since: earliest(group.map(({since}) => since)),
      failure: 'workload',
      explains: explaining(group, /^Failed(Mount|Scheduling)?$/),
    })
  })
}

/** The scheduler ends by saying whom it could not preempt, which doubles the length and rarely matters. */
export function withoutPreemption(message: string): string {
  return message.replace(/\s*(no new claims to deallocate, )?preemption: .*$/s, '').replace(/\. not found$/, '.')
}
