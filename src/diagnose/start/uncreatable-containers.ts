import {gistOf, wholeOf} from '../../base/gist'
import {groupsOf} from '../../base/groups'
import {sentence} from '../../base/phrases'
import {adviceWith} from '../../contract/hints'
import {explaining, placeOf, rankNames} from '../pod-wording'
import {type Diagnosis, diagnosis, type Situation} from '../situation'
import {culpritIn} from '../statements/culprits'
import type {StartBlocker} from './blockers'
import {missingOf} from './missing-reference'

const KUBELET_RETRIES = 'The kubelet tries again. If it lasts, take its words to an administrator.'

/** The kubelet has the image and still cannot make the container, for another reason than a missing object. */
export function uncreatableContainers({command}: Situation, blockers: StartBlocker[]): Diagnosis[] {
  const refused = blockers.filter((blocker) => blocker.step === 'create' && !missingOf(blocker))
  const wordsOf = ({message}: StartBlocker): string => wholeOf(message.replace(/ \(pod: .*\)$/, ''))
  return groupsOf(refused, (blocker) => wordsOf(blocker).replace(/"[^"]*"/g, '')).map((group) => {
    const [first] = group
    const isInSpec = /runAsNonRoot|non-root policy|no command specified|invalid (environment|key)/.test(first.message)
    const what = `container${first.container ? ` ${first.container}` : ''} cannot be created`
    const culprit = culpritIn(first.message)
    return diagnosis('container-failed', {
      headline: `${what}: ${culprit?.gist ?? gistOf(wordsOf(first) || first.reason, 120)}`,
      message: `${rankNames(group)} cannot start: ${what} (${first.reason}). The kubelet says: ${sentence(wordsOf(first) || 'nothing more')}`,
      hint: isInSpec
        ? "Correct the container's command or securityContext, or the image, then recreate the job from its manifest."
        : adviceWith(culprit?.advice ?? KUBELET_RETRIES, 'To try with new pods:', command('recreate')),
      ...(isInSpec ? {outlook: 'permanent', failure: 'workload'} : {outlook: 'uncertain', severity: 'warning'}),
      ...placeOf(first.rank, first.container),
      explains: explaining(group, /^Failed$/),
    })
  })
}
