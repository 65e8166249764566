import {error, type Problems, warning} from '../../kinds/checks/kind-checks'
import {JOB_KINDS, kindOf} from '../../kinds/registry'
import {groupOf, type KubeObject, versionOf} from '../../kubernetes/objects'
import {isKind} from '../../kubernetes/resources'
import {listOf, quoted} from '../../text/phrases'
import {nearest} from '../../text/suggestions'

/** With a slip in its kind, a job would pass for an object of which nothing is known, and so for a valid one. */
export function* typeProblems(object: KubeObject): Problems {
  const {apiVersion, kind} = object
  const known = kindOf(object)
  if (known && !known.versions.includes(versionOf(apiVersion))) {
    const served = JOB_KINDS.filter((each) => isKind(object, each)).flatMap(({versions}) => versions)
    yield warning(
      ['apiVersion'],
      `No operator that trainctl knows serves ${kind} as ${quoted(apiVersion)}.`,
      `Its versions are ${listOf(served)}. Check which one your cluster has.`,
      {ifAccepted: 'drop'},
    )
  }
  if (known) return
  const neighbours = JOB_KINDS.filter(({group}) => group === groupOf(apiVersion)).map((each) => each.kind)
  const meant = nearest(kind.normalize('NFKC'), neighbours)
  if (meant || !/^[A-Za-z][A-Za-z\d-]*$/.test(kind))
    yield error(
      ['kind'],
      `There is no kind ${quoted(kind)}.`,
      meant ? `Write kind: ${meant}` : 'A kind is one word of ASCII letters and digits.',
    )
  if (!/^([a-z\d.-]+\/)?[a-z][a-z\d-]*$/.test(apiVersion))
    yield error(
      ['apiVersion'],
      `${quoted(apiVersion)} is not an API version.`,
      'Write it in lower case, as v1 or as group/version.',
    )
}
