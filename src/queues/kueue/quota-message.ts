import {parseQuantity} from '../../kube/api/quantity'

/** One reason why one flavor does not take a pod set. */
export interface FlavorObstacle {
  /** `short` and `full` pass as others finish. The rest last until the job or the queue changes. */
  type: 'short' | 'full' | 'too-big' | 'uncovered' | 'mismatch'
  podSet: string
  flavor?: string
  resource?: string
  /** How much more is needed. */
  missing?: number
  /** The most that the flavor can ever give. */
  capacity?: number
  /** Releases that say this use the same words for a request that the whole cohort is too small for. */
  isVague?: boolean
  words: string
}

const FLAVORED = String.raw`for (?<resource>\S+) in flavor (?<flavor>[\w.-]*\w)`
const AMOUNT = String.raw`[\d.]+\w*`

/** Kueue's wording is no API. What matches nothing here counts as a reason to go on waiting. */
const CLAUSES: [FlavorObstacle['type'], string][] = [
  ['short', `insufficient unused quota (?<vague>in cohort )?${FLAVORED}(, (?<missing>${AMOUNT}) more needed)?`],
  ['short', `(?<vague>borrowing limit) ${FLAVORED} exceeded`],
  [
    'too-big',
    String.raw`insufficient quota ${FLAVORED}( in ClusterQueue|, [^,;]*?> maximum capacity( \((${AMOUNT} > )?(?<capacity>${AMOUNT})\))?)`,
  ],
  ['uncovered', String.raw`resource (?<resource>\S+) unavailable in ClusterQueue`],
  ['mismatch', String.raw`untolerated taint .{1,700}? in flavor (?<flavor>[\w.-]*\w)`],
  ['mismatch', String.raw`flavor (?<flavor>\S+) (doesn't match node affinity|not found)`],
  [
    'mismatch',
    'Flavor "(?<flavor>[^"]+)" ((does not support|supports only) TopologyAwareScheduling|does not contain the requested level)',
  ],
  ['full', `topology "[^"]*" (allows to fit only|doesn't allow to fit any)[^,;]*`],
]
const POD_SET_HEADING = /couldn't assign flavors to pod set (\S+): /
const LONGEST_MESSAGE = 32_768

export interface QuotaMessage {
  obstacles: FlavorObstacle[]
  /** The obstacles of a pod set that no flavor can ever take. */
  lasting: FlavorObstacle[]
}

/** Reads the message of a Workload's QuotaReserved condition, which has a clause for each flavor that was tried. */
export function readQuotaMessage(message: string): QuotaMessage {
  const [unheaded = '', ...sections] = message.slice(0, LONGEST_MESSAGE).split(POD_SET_HEADING)
  const readings = [readPodSet('', unheaded)]
  for (let at = 0; at < sections.length; at += 2) readings.push(readPodSet(sections[at] ?? '', sections[at + 1] ?? ''))
  return {
    obstacles: readings.flatMap(({obstacles}) => obstacles),
    lasting: readings.flatMap(({lasting}) => lasting),
  }
}

function readPodSet(podSet: string, text: string): QuotaMessage {
  const obstacles = CLAUSES.flatMap(([type, source]) =>
    [...text.matchAll(new RegExp(source, 'g'))].map(
      ({0: words, groups: {flavor, resource, missing, capacity, vague} = {}}): FlavorObstacle => ({
        type,
        podSet,
        flavor,
        resource,
        missing: parseQuantity(missing),
        capacity: parseQuantity(capacity),
        isVague: vague !== undefined,
        words,
      }),
    ),
  )
  const lasting = obstacles.filter(({type}) => type !== 'short' && type !== 'full')
  // A flavor that is too small for one resource is not helped by another resource coming free.
  const ruledOut = new Set(lasting.flatMap(({flavor}) => flavor ?? []))
  const unread = obstacles.reduce((rest, {words}) => rest.replace(words, ''), text)
  const hasHope =
    /[a-z]/i.test(unread) || obstacles.some((each) => !lasting.includes(each) && !ruledOut.has(each.flavor ?? ''))
  return {obstacles, lasting: hasHope ? lasting.filter(({type}) => type === 'uncovered') : lasting}
}
