import {unlessAborted} from '../../cluster/cancellation'
import {type CommandError, notFoundError, usageError} from '../../contract/command-error'
import {kindAsJob} from '../../kinds/registry'
import {assess} from '../../lifecycle/assess'
import {noteLastLogs} from '../../lifecycle/last-logs'
import {recordedSubjects, type Subject} from '../../lifecycle/recorded'
import {combined, HOW_TO_DUMP, readRecording, unreadable} from '../../store/dump-files'
import {listOf} from '../../text/phrases'
import {formatTime, parseTime} from '../../text/time'
import type {JobReference} from '../find/job-references'
import {referenceTo} from '../session/job-names'
import type {Session} from '../session/session'
import type {Description} from './describe'

type Dated = Subject & {savedAt: number}

/** Judges jobs from files, with no cluster. */
export async function describeDump(
  session: Session,
  paths: string[],
  named: JobReference[],
  at: string | undefined,
  progressPattern?: RegExp,
): Promise<Description> {
  const asked = at === undefined ? undefined : timeFrom(at)
  const reading = Promise.all(paths.map(readRecording))
  const {dumps, objects, savedAt} = combined(await unlessAborted(reading, session.signal))
  const from = listOf(paths.map((path) => (path === '-' ? 'stdin' : path)))
  try {
    const saved = dumps.flatMap((dump) =>
      dump.snapshots.flatMap((snapshot) => {
        const kind = kindAsJob(snapshot.job)
        return kind ? {kind, snapshot, savedAt: parseTime(dump.savedAt) ?? savedAt} : []
      }),
    )
    const recorded = recordedSubjects(objects).map((subject) => ({...subject, savedAt}))
    const assessments = chosen([...saved, ...recorded], named, session.namespace, from).map((each) =>
      assess({...each.snapshot, progressPattern}, each.kind, asked ?? each.savedAt),
    )
    const times = [...new Set(assessments.map(({situation}) => formatTime(situation.now)))]
    return {
      assessments: assessments.map((each) => noteLastLogs(each)),
      source: `from ${from}, as of ${listOf(times)}`,
    }
  } catch (error) {
    // No API server has vouched for the shape of what is in a file.
    if (error instanceof TypeError || error instanceof RangeError)
      throw unreadable(from, `an object in it has a shape that no cluster writes (${error.message})`)
    throw error
  }
}

function timeFrom(text: string): number {
  const match = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)\s?(Z|[+-]\d\d:?\d\d)?)?$/i.exec(text)
  const time = match ? parseTime(`${match[1]}T${match[2] ?? '00:00'}${match[3] ?? 'Z'}`) : undefined
  if (time === undefined)
    throw usageError(`--at cannot be "${text}".`, 'Write a time such as 2026-01-05T10:42:00Z. With no zone it is UTC.')
  return time
}

function chosen(subjects: Dated[], named: JobReference[], namespace: string | undefined, from: string): Dated[] {
  const inScope = subjects.filter(
    ({snapshot: {job}}) => !namespace || (job.metadata.namespace ?? namespace) === namespace,
  )
  if (subjects.length === 0) throw usageError(`There is no job in ${from}.`, HOW_TO_DUMP)
  const missing = (what: string): CommandError => {
    const hint = `It holds ${listOf(
      subjects.map(({snapshot}) => referenceTo(snapshot.job)),
      10,
    )}.`
    return notFoundError(`There is no ${what} in ${from}.`, hint)
  }
  if (inScope.length === 0) throw missing(`job of namespace ${namespace}`)
  if (named.length === 0) return inScope
  return named.flatMap(({name, kind}) => {
    const matches = inScope.filter(
      (each) => each.snapshot.job.metadata.name === name && (!kind || kind.id === each.kind.id),
    )
    if (matches.length === 0) throw missing(`job named ${name}`)
    const spellings = [...new Set(matches.map(({snapshot}) => referenceTo(snapshot.job)))]
    if (spellings.length > 1)
      throw usageError(
        `${matches.length} jobs are named ${name}: ${listOf(spellings, 10)}.`,
        `Say which one, as in ${spellings[0]}.`,
      )
    return matches
  })
}
