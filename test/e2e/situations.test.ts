import {casesIn, expectResult} from '../support/cases'
import {test} from '../support/harness'

for (const {file, args, expect: wanted} of [...casesIn('situations'), ...casesIn('logs')])
  test(`${file} is judged rightly`, async ({sandbox}) => {
    expectResult(JSON.parse((await sandbox.trainctl(args)).stdout), wanted)
  })
