import {gistOf, wholeOf} from '../../base/gist'
import {sentences} from '../../base/phrases'
import type {Condition} from '../../kube/api/objects'
import {maskCredentials} from '../../masking'
import {isFinal} from '../phase'
import {isActive} from '../ranks'
import {type Diagnosis, diagnosis, type Situation} from '../situation'

const MOST_ROWS = 6
const BAD_WORD = /fail|error|invalid|degraded|stalled|unhealthy|exceeded|denied|forbidden|crash|abort|reject/i
const REFUSAL = /forbidden|denied|exceeded quota|is invalid/i
/** A condition such as `NoErrors` or `FailoverReady` has a bad word in a good name. */
const GOOD_NAME = /^No[A-Z]|(Ready|Available|Healthy|Enabled|Configured)$/

/** Quotes a status that no adapter reads. It is an alarm only where its own words are, and any cause in the pods leads. */
export function ownStatus({kind, phase, ranks, status: {fields, conditions}}: Situation): Diagnosis[] {
  if (!fields || isFinal(phase) || phase === 'Terminating') return []
  const bad = conditions.filter(isBad)
  // With no pod at work, a declared kind's messages are all that there is to say what it waits on.
  const messages = kind.declaration && !ranks.some(isActive) ? fields.filter(([path]) => /message$/i.test(path)) : []
  const refusal = messages.find(([, text]) => REFUSAL.test(text))?.[1]
  const isAlarm =
    bad.length > 0 ||
    refusal !== undefined ||
    fields.some(([path, value]) => !/message$/i.test(path) && BAD_WORD.test(value))
  const isUndeclared = kind.noVerdict === 'undeclared'
  if (!isAlarm && !isUndeclared && messages.length === 0) return []

  const quote = (text: string): string => wholeOf(maskCredentials(text))
  const worded = conditions.filter((each) => !bad.includes(each) && (each.message || each.reason))
  const rows = [...fields.map((field) => field.join(': ')), ...[...bad, ...worded].map(conditionWords)].map(quote)
  const why =
    bad.find(({message}) => message)?.message ?? refusal ?? fields.find(([path]) => /message$|error$/i.test(path))?.[1]
  const state = bad[0] ? (bad[0].reason ?? bad[0].type) : fields[0]?.[1]
  const gist = quote([...new Set([state, why])].filter(Boolean).join(': '))
  const noVerdict = isUndeclared && `The kind ${kind.kind} is not declared, so trainctl gives no verdict.`
  return [
    diagnosis('own-status', {
      severity: isAlarm ? 'warning' : 'info',
      headline: gist ? `its status says: ${gistOf(gist)}` : 'its status says nothing',
      message: sentences(noVerdict, rows.length > 0 && 'Its own status says:'),
      details: rows.length > 0 ? rows.slice(0, MOST_ROWS) : undefined,
      consequence: true,
    }),
  ]
}

function isBad({type, status, reason = ''}: Condition): boolean {
  const isBadName = BAD_WORD.test(type) && !GOOD_NAME.test(type)
  return isBadName ? status === 'True' : status !== 'True' && BAD_WORD.test(reason)
}

function conditionWords({type, status, reason, message}: Condition): string {
  return `${type}=${status}${reason ? ` (${reason})` : ''}${message ? `: ${message}` : ''}`
}
