import {gistOf, wholeOf} from '../../base/gist'
import {type Group, groupsOf} from '../../base/groups'
import {listOf, sentence, sentences} from '../../base/phrases'
import {latest} from '../../base/time'
import type {Outlook} from '../../contract/findings'
import {hintOf} from '../../contract/hints'
import {lastSeen} from '../../kube/api/events'
import type {KubeEvent} from '../../kube/api/objects'
import {allContainers, containerNamed} from '../../kube/api/pods'
import {askForEvents} from '../events'
import {explaining, placeOf, rankNames} from '../pod-wording'
import {type Diagnosis, diagnosis, type Situation} from '../situation'
import type {StartBlocker} from './blockers'
import {pullUnderWay} from './stages'

interface PullFailure {
  pattern: RegExp
  why: string
  outlook: Outlook
  advice: string
  /** The image or its Secret is the job's to mend, and the network is not. */
  fault: 'name' | 'credentials' | 'cluster'
}

/** The first match wins. What may pass comes before what will not, since one message can hold both. */
// biome-ignore format: one row per sort of failure
const PULL_FAILURES: PullFailure[] = [
  {pattern: /InvalidImageName|invalid reference format|couldn't parse image/i, why: 'the name is not valid', outlook: 'permanent', fault: 'name', advice: 'Correct the image name. Look for capitals, spaces and variables that were not expanded.'},
  {pattern: /ErrImageNeverPull|pull policy of Never/, why: 'it is not on the node, and imagePullPolicy is Never', outlook: 'permanent', fault: 'name', advice: 'Load the image onto the node, or set imagePullPolicy to IfNotPresent.'},
  {pattern: /short[- ]name (mode is enforcing|resolution enforced)|short-name .*did not resolve|returns ambiguous list/i, why: 'the node does not take a name without a registry', outlook: 'permanent', fault: 'name', advice: 'Write the name in full, as in docker.io/library/python:3.12.'},
  {pattern: /failed to (extract layer|prepare extraction snapshot|commit snapshot|get reader from content store|unpack image on snapshotter)|(snapshot|content digest|lease|parent) .{0,120}(not found|does not exist)|layer not known|ref .{0,120} locked/i, why: "the node's store of images is at fault", outlook: 'uncertain', fault: 'cluster', advice: 'The kubelet tries again, which often mends it. If this lasts, show the message to an administrator.'},
  {pattern: /toomanyrequests|too many requests|rate limit|QPS exceeded/i, why: 'pulls are being rate-limited', outlook: 'uncertain', fault: 'cluster', advice: 'A pull Secret or a mirror usually raises the limit.'},
  {pattern: /no space left/i, why: "the node's disk is full", outlook: 'uncertain', fault: 'cluster', advice: 'The kubelet frees space and tries again. If this lasts, the image is too large for the node.'},
  {pattern: /x509|tls: |HTTP response to HTTPS/i, why: "the node does not trust the registry's connection", outlook: 'uncertain', fault: 'cluster', advice: "Check the registry's address, and ask an administrator whether the nodes have its certificate."},
  {pattern: /no such host/i, why: "the registry cannot be reached, since its name does not resolve", outlook: 'uncertain', fault: 'cluster', advice: "Check the registry's name in the image, and that the nodes can resolve it."},
  {pattern: /dial tcp|timeout|timed out|deadline exceeded|connection (refused|reset)|unreachable|\bEOF\b|RegistryUnavailable|\b50\d [A-Z]|context canceled/i, why: 'the registry cannot be reached', outlook: 'uncertain', fault: 'cluster', advice: "The kubelet tries again. If this lasts, check the registry's address and health, and that the nodes can reach it."},
  {pattern: /no match for platform|no matching manifest/i, why: "it is not built for the node's platform", outlook: 'permanent', fault: 'name', advice: "Build the image for the node's architecture, or select nodes that suit it."},
  {pattern: /unauthorized|denied|forbidden|authentication required|authorization failed|no basic auth|insufficient_scope/i, why: 'access is denied, or the repository does not exist', outlook: 'permanent', fault: 'credentials', advice: 'Check the name.'},
  {pattern: /not ?found|manifest unknown|name unknown|does not exist/i, why: 'the registry has no such image or tag', outlook: 'permanent', fault: 'name', advice: 'Correct the name or the tag, or push the image.'},
  {pattern: /SignatureValidationFailed/, why: 'its signature is refused', outlook: 'uncertain', fault: 'name', advice: "Sign the image as the cluster's policy requires."},
]

const MOST_ASKED = 2

export function imagePull(situation: Situation, blockers: StartBlocker[]): Diagnosis[] {
  const pulls = blockers.filter(({step}) => step === 'pull')
  return groupsOf(pulls, imageOf).map((group) => describe(situation, group))
}

function imageOf({rank, container, message}: StartBlocker): string {
  return containerNamed(rank.pod, container)?.image ?? /image(?: tag| name)? "([^"]+)"/.exec(message)?.[1] ?? ''
}

function classify({reason, message}: StartBlocker): PullFailure | undefined {
  // An image may be called anything, `timeout` included.
  const words = `${reason} ${message.slice(0, 2000).replace(/"[^"\s]*"|\S*\/\S*/g, '')}`
  return PULL_FAILURES.find(({pattern}) => pattern.test(words))
}

/** The pod's status repeats the last failure all through the next try, and while the kubelet backs off. */
function wayOutOf(situation: Situation, group: Group<StartBlocker>): {words: string; retrying?: boolean} | undefined {
  if (situation.phase === 'Failed') return undefined
  for (const {rank} of group.slice(0, MOST_ASKED)) askForEvents(situation, rank.pod.metadata.name)
  if (group.some(({events, container}) => pullUnderWay(events, container)))
    return {words: 'It is trying again now.', retrying: true}
  const failedAt = latest(group.flatMap(({events}) => events.filter(isPullError).map(lastSeen)))
  const image = imageOf(group[0])
  const peer = situation.ranks.find(({pod}) =>
    situation
      .eventsAbout(pod)
      .some(
        (event) =>
          event.message?.startsWith(`Successfully pulled image "${image}"`) &&
          lastSeen(event) > (failedAt ?? Number.POSITIVE_INFINITY),
      ),
  )
  return peer && {words: `${peer.name} has pulled it since.`}
}

function isPullError({message}: KubeEvent): boolean {
  return message?.startsWith('Failed to pull') ?? false
}

function secretAdvice({rank: {pod}}: StartBlocker, unretrieved: string | undefined): string {
  const names = (pod.spec?.imagePullSecrets ?? []).flatMap(({name}) => name || [])
  if (unretrieved) return 'The kubelet cannot find a pull Secret that the pod names. To see those that exist:'
  if (names.length > 0) return `If it is right, Secret ${listOf(names)} gives no access to it. To see the pull Secrets:`
  return 'If the image is private, name a Secret for its registry in imagePullSecrets. To see those that exist:'
}

/** Only a kind whose templates are whole pods can tell. */
function isAdded({kind, snapshot}: Situation, {rank, container}: StartBlocker): boolean {
  const written = kind.templates(snapshot.job).flatMap(({template}) => allContainers(template.spec))
  const has = (name: string | undefined): boolean => written.some((each) => each.name === name && each.image)
  return container !== undefined && has(rank.container) && !has(container)
}

function describe(situation: Situation, group: Group<StartBlocker>): Diagnosis {
  const {kubectl} = situation
  const first = group.find(classify) ?? group[0]
  const sort = classify(first)
  const image = imageOf(first)
  const wayOut = sort?.outlook === 'permanent' ? wayOutOf(situation, group) : undefined
  const secrets = first.events.findLast(({reason}) => reason === 'FailedToRetrieveImagePullSecret')?.message
  const words = first.message
    .replace(/^(Back-off pulling|Failed to pull) image "[^"]*": (ErrImagePull: )?/, '')
    .replace(/^(rpc error: code = \w+ desc = )?(failed to pull and unpack image "[^"]*": )?/, '')
  // The kubelet's back-off says only that it waits.
  const why = sort?.why ?? (/^Back-off pulling image "[^"]*"$/.test(words) ? '' : gistOf(words))
  const headline = `image ${image} cannot be pulled${why && `: ${why}`}`
  const advice =
    sort?.fault === 'credentials'
      ? hintOf(
          `${sort.advice} ${secretAdvice(first, secrets)}`,
          kubectl('get', 'secrets', '--field-selector', 'type=kubernetes.io/dockerconfigjson'),
        )
      : sort?.advice
  const added =
    sort?.outlook === 'permanent' && isAdded(situation, first)
      ? `Container ${first.container} is not in the job's manifest: its operator or a webhook adds it. Ask an administrator to make that image available, or to configure another.`
      : undefined
  return diagnosis('image-pull', {
    headline,
    message: sentences(
      `${rankNames(group)} cannot start: ${headline}.`,
      `The kubelet says: ${sentence(wholeOf(words || first.reason))}`,
      secrets && sentence(wholeOf(secrets)),
      wayOut?.words,
    ),
    outlook: wayOut ? 'uncertain' : (sort?.outlook ?? 'uncertain'),
    retrying: wayOut?.retrying,
    hint: sort
      ? (added ?? advice)
      : hintOf("The pod's events may say why:", kubectl('describe', 'pod', first.rank.pod.metadata.name)),
    ...placeOf(first.rank, first.container),
    failure: sort && sort.fault !== 'cluster' ? 'workload' : 'unknown',
    explains: explaining(group, /^(Failed|BackOff|InspectFailed|ErrImageNeverPull|FailedToRetrieveImagePullSecret)$/),
  })
}
