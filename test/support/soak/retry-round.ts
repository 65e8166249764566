import {expect} from 'vitest'
import {eventually} from '../eventually'
import {job} from '../manifests'
import type {Round} from './round'

const ECC = 'RuntimeError: CUDA error: uncorrectable ECC error encountered'

/** A hardware fault is retried once and a bug never. Faults of the connection change neither. */
export async function retryRound({sandbox, dice, storm}: Round) {
  const error = dice.pick([ECC, ECC, 'KeyError: 7'])
  // The message keeps the cause known while the log cannot be read.
  const container = {terminationMessagePolicy: 'FallbackToLogsOnError'}
  const script = `[ "$TRAINCTL_ATTEMPT" = 2 ] || { sleep 1; echo "${error}"; exit 1; }`
  sandbox.write('job.yaml', job({script, container}))
  const command = storm.start('submit -f job.yaml --retries 3 --json')
  await eventually('the job', () => sandbox.uid())
  const first = await sandbox.uid()
  await storm.strike()

  const {code, json} = await storm.end(command)
  expect(code).toBe(error === ECC ? 0 : 1)
  const uids = json.jobs[0].attempts.map(({uid}) => uid)
  expect(uids).toEqual(error === ECC ? [first, await sandbox.uid()] : [await sandbox.uid()])
}
