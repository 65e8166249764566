import {type Group, groupsOf} from '../../collections/groups'
import type {Line} from './untangle'

/** Where one process stood in its process group when a collective timed out. */
export interface Collective {
  globalRank: number
  group: string
  /** The number of the last collective that it had entered. */
  entered: number
  /** The collective that it timed out in, with its size. */
  operation?: string
}

const TIMED_OUT =
  /collective operation timeout: WorkNCCL\(SeqNum=(\d{1,12}), OpType=(\w{1,40})(?:, NumelIn=(\d{1,15}))?/
const ENQUEUED = /last enqueued (?:NCCL )?work: (-?\d{1,12})/i
const GROUP = /\[PG (?:ID \d{1,6} PG GUID )?(\w{1,40})/

/** A process may be in several groups. Of each process, the one that it spoke of first. */
export function collectivesIn(lines: Line[]): Collective[] {
  const byRank = new Map<number, Partial<Collective>>()
  for (const {text, globalRank} of lines) {
    if (globalRank === undefined || !/NCCL|enqueued/.test(text)) continue
    const [, sequence, type, size] = TIMED_OUT.exec(text) ?? []
    const enqueued = ENQUEUED.exec(text)?.[1]
    if (!sequence && !enqueued) continue
    const known = byRank.get(globalRank) ?? {}
    byRank.set(globalRank, known)
    known.group ??= GROUP.exec(text)?.[1]
    if (sequence) known.operation ??= `${type}${size ? ` of ${size} elements` : ''}`
    known.entered ??= Number(sequence ?? enqueued)
  }
  return [...byRank].map(([globalRank, {group = '0', entered = 0, operation}]) => ({
    globalRank,
    group,
    entered,
    operation,
  }))
}

export interface Straggler<T extends Collective> {
  suspects: Group<T>
  /** Follows their names. */
  verb: string
}

/** The few processes that stood elsewhere than the rest of their group. */
export function stragglerOf<T extends Collective>(collectives: T[]): Straggler<T> | undefined {
  for (const group of groupsOf(collectives, (each) => each.group)) {
    const stuck = groupsOf(
      group.filter(({operation}) => operation),
      ({entered}) => entered,
    ).sort((a, b) => b.length - a.length)[0]
    if (!stuck) continue
    const [{entered}] = stuck
    const [behind, ...more] = group.filter((each) => each.entered < entered).sort((a, b) => a.entered - b.entered)
    if (behind && more.length < stuck.length)
      return {
        suspects: [behind, ...more],
        verb: `never reached collective ${entered}, where the others timed out (it was at ${behind.entered})`,
      }
    const [usual, odd] = groupsOf(stuck, ({operation}) => operation).sort((a, b) => b.length - a.length)
    // In a gather or an exchange the sizes may rightly differ.
    const isUneven =
      odd?.[0].operation?.split(' ')[0] === usual?.[0].operation?.split(' ')[0] &&
      !/^(ALLREDUCE|BROADCAST)/.test(usual?.[0].operation ?? '')
    if (
      usual &&
      odd &&
      odd.length < usual.length &&
      !isUneven &&
      !/SEND|RECV|COALESCED/.test(`${usual[0].operation} ${odd[0].operation}`)
    )
      return {
        suspects: odd,
        verb: `timed out in a different collective: ${odd[0].operation}, while the others were in ${usual[0].operation}`,
      }
  }
  return undefined
}
