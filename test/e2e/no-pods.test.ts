import {documentOf, expect, expectRefusal, job, test} from '../support/harness'

test('a job with no pods gets a warning, and --strict creates nothing', async ({sandbox}) => {
  sandbox.write('job.yaml', job())
  expectRefusal(await sandbox.trainctl('submit -f job.yaml --replicas 0 --strict'), 2, 'no pod is made')
  expect(await sandbox.get('jobs', 'train')).toBeUndefined()
  const {findings} = documentOf(await sandbox.trainctl('validate -f job.yaml --set spec.completions=0 --json'), 0)
  expect(findings).toContainEqual(expect.objectContaining({severity: 'warning', field: '--set spec.completions'}))
})
