import {hintOf} from '../../../../contract/hints'
import type {KueueAdmission} from '../../../../kinds/queues/kueue/admission'
import {oneLine, sentence} from '../../../../text/phrases'
import {parseTime} from '../../../../text/time'
import {type Diagnosis, diagnosis, type Situation} from '../../../situation'

export function workloadDeactivated({command, kubectl}: Situation, admission: KueueAdmission): Diagnosis {
  const {state, queue, workload, eviction, since} = admission
  const name = workload ? `Workload ${workload.metadata.name}` : 'Workload'
  const patch = ['--type=merge', '-p', '{"spec":{"active":true}}']
  const reactivate = workload
    ? kubectl('patch', 'workloads.kueue.x-k8s.io', workload.metadata.name, ...patch)
    : command('resume')
  if (state === 'paused')
    return diagnosis('workload-deactivated', {
      severity: 'info',
      outlook: undefined,
      headline: `someone took it out of queue ${queue}`,
      message: `Someone took the job out of queue ${queue} by deactivating its ${name}. It holds no quota meanwhile.`,
      hint: hintOf('To queue it again:', reactivate),
    })

  const {reason = '', message = ''} = eviction ?? {}
  const cause = oneLine(message.replace(/^The workload is deactivated( due to )?/, '')) || reason
  const happenedAt = parseTime(since)
  if (reason === 'FailedToStart' || reason === 'OutOfSync')
    return diagnosis('workload-deactivated', {
      headline: `Kueue gave up on it (${reason})`,
      message: `Kueue closed the job's ${name} with ${reason}, and the job stays suspended for good: ${sentence(cause)}`,
      hint: hintOf(
        'This happens to a job made from a copy of an admitted one. To make it again without what Kueue wrote into it:',
        command('recreate'),
      ),
      happenedAt,
    })
  return diagnosis('workload-deactivated', {
    headline: `Kueue deactivated it: ${oneLine(cause, 120)}`,
    message: `Kueue deactivated the job's ${name}, and it will not return to queue ${queue} on its own. The cause: ${sentence(cause)}`,
    hint: hintOf('Mend the cause and recreate the job, or queue it again as it is:', reactivate),
    happenedAt,
  })
}
