import {groupsOf, uniqueBy} from '../../base/groups'
import {CommandError} from '../../contract/command-error'
import {EXIT} from '../../contract/exit-codes'
import {finding} from '../../contract/findings'
import type {KubeObject} from '../../kube/api/objects'
import {CONFIG_MAP, isKind, SECRET, VOLUME_CLAIM} from '../../kube/api/resources'
import {setAt} from '../../manifest/field-path'
import type {Manifest} from '../../manifest/manifest'
import type {Draft} from '../draft'
import {manifestHash} from '../identity'
import {uses, usesIn} from '../uses'

/** A job reaches these only through the fields that `usesIn` knows, so they can be renamed under it. */
const RENAMED = [CONFIG_MAP, SECRET, VOLUME_CLAIM]

function keyOf({object: {kind, metadata}}: Manifest): string {
  return `${kind} ${metadata.namespace} ${metadata.name}`
}

/** One of each set of companions that have one name and differ. */
function clashesIn(drafts: Draft[]): Manifest[] {
  const namesakes = groupsOf(
    drafts.flatMap(({companions}) => companions),
    keyOf,
  )
  return namesakes.flatMap((group) =>
    uniqueBy(group, ({object}) => manifestHash(object)).length > 1 ? [group[0]] : [],
  )
}

/** Gives each job its own copy of what differs between the combinations, named after the job. */
export function withOwnCompanions(drafts: Draft[], nameAt: (place: number) => string): Draft[] {
  const clashing = new Set(clashesIn(drafts).map(keyOf))
  return drafts.map((draft, place) => {
    const isOwn = (companion: Manifest): boolean =>
      clashing.has(keyOf(companion)) &&
      RENAMED.some((type) => isKind(companion.object, type)) &&
      draft.jobs.some(({object}) => uses(object, companion.object)) &&
      !draft.companions.some(({object}) => uses(object, companion.object))
    const own = draft.companions.filter(isOwn).map(({object}) => object)
    const renamed = (name: string): string => `${nameAt(place)}-${name}`
    return {
      ...draft,
      jobs: draft.jobs.map((job) => ({...job, object: withUsesRenamed(job.object, own, renamed)})),
      companions: draft.companions.map((each) => {
        const {object} = each
        const metadata = {...object.metadata, name: renamed(object.metadata.name)}
        return own.includes(object) ? {...each, object: {...object, metadata}} : each
      }),
    }
  })
}

function withUsesRenamed(job: KubeObject, objects: KubeObject[], renamed: (name: string) => string): KubeObject {
  if (objects.length === 0) return job
  const copy = structuredClone(job)
  for (const {kind, name, path} of usesIn(job))
    if (objects.some((each) => each.kind === kind && each.metadata.name === name)) setAt(copy, path, renamed(name))
  return copy
}

/** The companions of all the jobs, each once. It refuses those that would overwrite each other. */
export function companionsOfAll(drafts: Draft[]): Manifest[] {
  const problems = clashesIn(drafts).map(({object: {kind, metadata}, locate}) =>
    finding(
      'invalid-manifest',
      `${kind} ${metadata.name} differs between the jobs of the sweep, and each would overwrite the last.`,
      {...locate(['metadata', 'name']), hint: 'Put the parameters in its name, as in name: settings-$BS.'},
    ),
  )
  if (problems.length > 0) throw new CommandError(EXIT.invalid, problems)
  return uniqueBy(
    drafts.flatMap(({companions}) => companions),
    keyOf,
  )
}
