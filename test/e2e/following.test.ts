import {documentOf, expect, job, test} from '../support/harness'

const SERVICE = {
  apiVersion: 'v1',
  kind: 'Service',
  metadata: {name: 'ij'},
  spec: {clusterIP: 'None', selector: {'job-name': 'ij'}},
}
const INDEXED = job({
  name: 'ij',
  ranks: 3,
  script: 'echo "meet $WORLD_SIZE at $MASTER_ADDR"',
  pod: {subdomain: 'ij'},
  container: {
    env: [
      {name: 'MASTER_ADDR', value: 'ij-0.ij'},
      {name: 'WORLD_SIZE', value: '3'},
    ],
  },
})

test('a renamed and resized job gets its own hosts, Service and world size', async ({sandbox}) => {
  const file = sandbox.write('job.yaml', SERVICE, INDEXED)
  expect((await sandbox.trainctl(`submit -f ${file}`)).code).toBe(0)
  const run = await sandbox.trainctl(`submit -f ${file} --name big --replicas 2 --strict --logs`)
  expect(run.code).toBe(0)
  expect(run.stdout.match(/meet .*/g)).toEqual(['meet 2 at big-0.big', 'meet 2 at big-0.big'])
  expect(run.stderr).toContain('Service ij -> big')
  expect((await sandbox.get('jobs', 'big')).spec.template.spec.subdomain).toBe('big')
  for (const name of ['ij', 'big'])
    expect((await sandbox.get('services', name)).spec.selector).toEqual({'job-name': name})
})

test('a Service that does not come with the job is a warning, which --strict refuses', async ({sandbox}) => {
  const file = sandbox.write('job.yaml', INDEXED)
  const {findings} = documentOf(await sandbox.trainctl(`submit -f ${file} --name big --strict --json`), 2)
  expect(findings[0]).toMatchObject({code: 'override-incomplete', field: 'spec.template.spec.subdomain'})
  expect(await sandbox.names('jobs')).toEqual([])
})

test.for([
  ['--name', '--name Not_A_Name'],
  ['--label', '--label sweep=a/b'],
  ['--set spec.backoffLimit', '--set spec.backoffLimit=many'],
  ['--set spec.backofLimit', '--set spec.backofLimit=1'],
  ['--set spec.ttlSecondsAfterFinished', '--set spec.ttlSecondsAfterFinished=-1'],
])('an error in the value of %s points at the flag', async ([field, flag], {sandbox}) => {
  const file = sandbox.write('job.yaml', job())
  const {findings} = documentOf(await sandbox.trainctl(`submit -f ${file} ${flag} --json`), 2)
  expect(findings).toMatchObject([{field}])
  expect(findings[0].file).toBeUndefined()
})
