// A rule offers a command without knowing who reads its hint, or when. These take back the offers that would not help.
import type {ReportedFinding} from '../contract/findings'
import type {Situation} from './situation'

/** The last sentence before a command, as in "To wait for it:". */
const LEAD_IN = /(^|(?<=\.) )(?:(?!\. ).)*:$/

/** Without the offers of `trainctl VERB`. The advice before them stays. */
export function withoutOffersOf(verb: string, finding: ReportedFinding): ReportedFinding {
  return withoutOffers(finding, ([, offered]) => offered === verb)
}

/** Without an offer to read the logs of pods that are gone. */
export function withoutLostLogs({ranks, snapshot}: Situation, finding: ReportedFinding): ReportedFinding {
  return withoutOffers(finding, (words) => {
    if (words[1] !== 'logs' || snapshot.isRecalled) return false
    const wanted = words.includes('--rank') ? words[words.indexOf('--rank') + 1] : undefined
    return !ranks.some(({name, deleted}) => !deleted && name === (wanted ?? name))
  })
}

/** For a job that is gone or about to go: its commands then work on its run in the history. */
export function withOffersForRun(id: string, finding: ReportedFinding): ReportedFinding {
  const hint = finding.hint
    ?.replace(/trainctl (logs|describe|recreate) \S+\/\S+ -n \S+/g, `trainctl $1 --run ${id}`)
    .replace('its whole log', 'the end of its log')
  return {...finding, hint}
}

function withoutOffers(finding: ReportedFinding, isUseless: (words: string[]) => boolean): ReportedFinding {
  const lines = finding.hint?.split('\n') ?? []
  const goes = (line = ''): boolean => line.startsWith('  trainctl ') && isUseless(line.trim().split(' '))
  if (!lines.some((line) => goes(line))) return finding
  const kept = lines.map((line, place) => (goes(line) ? '' : goes(lines[place + 1]) ? line.replace(LEAD_IN, '') : line))
  return {...finding, hint: kept.filter(Boolean).join('\n') || undefined}
}
