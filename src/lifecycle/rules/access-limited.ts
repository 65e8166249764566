import {pluralOf} from '../../kubernetes/resources'
import {listOf} from '../../text/phrases'
import {type Diagnosis, diagnosis, type Situation} from '../situation'
import {LOGS} from '../snapshot'

export function accessLimited({snapshot}: Situation): Diagnosis[] {
  const forbidden = Object.entries(snapshot.sources).filter(([, state]) => state === 'forbidden')
  const names = [
    ...new Set(forbidden.map(([key]) => (key === LOGS ? 'pod logs' : pluralOf(key.replace(/[.|].*/s, ''))))),
  ]
  if (names.length === 0) return []
  return [
    diagnosis('access-limited', {
      headline: `you may not read ${listOf(names)}`,
      message: `You may not read ${listOf(names, 10)}, so what they would add is not shown.`,
    }),
  ]
}
