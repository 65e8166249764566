import {firstSeen, lastSeen} from '../../../kubernetes/events'
import {createdAt} from '../../../kubernetes/metadata'
import type {KubeEvent} from '../../../kubernetes/objects'
import {oneLine, sentence} from '../../../text/phrases'
import {type Diagnosis, diagnosis, type Situation} from '../../situation'

const INVALID_SERVICE = /\bService "([^"]+)" is invalid: (metadata\.name: .*)/s

function isRefusedService({type, message = ''}: KubeEvent): boolean {
  return type === 'Warning' && INVALID_SERVICE.test(message)
}

/** The job's name is valid, and the name of a Service that the controller builds from it is not. */
export function invalidServiceName({snapshot, phase}: Situation): Diagnosis[] {
  const last = snapshot.events.findLast(isRefusedService)
  if (!last || phase !== 'Pending' || snapshot.pods.some((pod) => createdAt(pod) > lastSeen(last) + 1000)) return []
  const [, name, words = ''] = INVALID_SERVICE.exec(last.message ?? '') ?? []
  const isLong = /no more than \d+ (characters|bytes)/.test(words)
  return [
    diagnosis(isLong ? 'name-too-long' : 'pod-create-rejected', {
      severity: 'error',
      outlook: 'permanent',
      headline: `the name of its Service ${name} is ${isLong ? 'too long' : 'not valid'}`,
      message: `The controller cannot create Service ${name}, and goes no further. The API server says: ${sentence(oneLine(words))}`,
      hint: `Delete the job, and submit it under ${isLong ? 'a shorter' : 'another'} name.`,
      since: firstSeen(last),
      explains: isRefusedService,
    }),
  ]
}
