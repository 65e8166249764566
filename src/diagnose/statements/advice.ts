import {adviceWith, type Hint} from '../../contract/hints'
import {claimsOf} from '../pod-fields'
import type {Situation} from '../situation'
import {culpritIn} from './culprits'
import type {Remark} from './statement'
import {speakerOf} from './wording'

interface Remedy {
  reason: RegExp
  words?: RegExp
  advice: string
  /** What to look at next: the pods on its node, where drivers and plugins run, or its claims. */
  look?: 'node' | 'claims'
}

const MOUNT = /^Failed(Mount|AttachVolume|MapVolume)$/

/** The kubelet only passes these on, so what to do depends on who failed it. The first row that fits decides. */
// biome-ignore format: one row per remedy
const REMEDIES: Remedy[] = [
  {reason: MOUNT, words: /hostPath type check/, advice: 'The node has no such path, and nothing will make it. Correct the hostPath or its type, or choose nodes that have it.'},
  {reason: MOUNT, words: /registered CSI drivers|CSINode .* does not contain driver|csi\.sock/, advice: "The volume's driver does not run on this node. Ask an administrator to start it there, or to restart it.", look: 'node'},
  {reason: MOUNT, words: /denied|forbidden|unauthori[sz]ed|unauthenticated/i, advice: "The storage refuses the mount. Check the volume's credentials, and the rights of the pod's service account.", look: 'claims'},
  {reason: MOUNT, advice: 'Check that the volume exists and that this node can reach its storage. If so, ask an administrator what the driver on the node logs.', look: 'claims'},
  {reason: /^(FailedCreatePodSandBox|NetworkNotReady)$/, words: /no runtime for|RuntimeHandler/i, advice: "The node lacks the runtime that the pod's runtimeClassName asks for. Correct that, or choose nodes that have it."},
  {reason: /^(FailedCreatePodSandBox|NetworkNotReady)$/, advice: "The node's network plugin or runtime cannot set the pod up. Take these words to an administrator.", look: 'node'},
]

/** What to do about a Warning that no rule accounts for. */
export function adviceOn(remark: Remark, situation: Situation): Hint {
  const {kubectl} = situation
  const {topic, reason, message} = remark
  const culprit = culpritIn(message)
  if (culprit) return culprit.advice
  const remedy = REMEDIES.find((row) => row.reason.test(reason) && (row.words?.test(message) ?? true))
  const nodeName = topic.rank?.pod.spec?.nodeName
  if (remedy?.look === 'node' && nodeName)
    return adviceWith(remedy.advice, 'To see what runs there:', kubectl('describe', 'node', nodeName))
  const claims = topic.rank ? claimsOf(topic.rank.pod) : []
  if (remedy?.look === 'claims' && claims[0])
    return adviceWith(remedy.advice, 'To see the claims:', kubectl('describe', 'pvc', ...claims))
  return remedy?.advice ?? askOfSpeaker(remark, situation)
}

/** For words that no rule knows: who said them, and how to see more. */
export function askOfSpeaker(remark: Remark, {kubectl}: Situation): Hint {
  const {topic} = remark
  const words = `These are the words of ${speakerOf(remark)}. If they name nothing in the job, take them to an administrator.`
  return topic.object
    ? adviceWith(words, 'To see all that is said:', kubectl('describe', topic.kind.toLowerCase(), topic.name))
    : words
}
