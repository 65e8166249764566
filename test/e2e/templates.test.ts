import {expect, expectRefusal, job, test, toYaml} from '../support/harness'

const braced = (name: string) => `$\{${name}}`
const TEMPLATE = toYaml(job({name: 'NAME', script: 'echo $GREETING $JOB_COMPLETION_INDEX', ranks: 7}))
  .replace('NAME', braced('NAME'))
  .replaceAll(': 7', ': $NODES')

test("fills the names that it is given, wherever -f is taken, and leaves the script's own", async ({sandbox}) => {
  sandbox.write('vars', '\ufeff# shared\r\nexport NODES=2\r\nGREETING="hello there"\r\nNAME=other\r\n')
  const flags = `--filename ${sandbox.write('job.yaml', TEMPLATE)} --var-file vars --var NAME`
  const env = {NAME: 'train'}
  expect((await sandbox.trainctl(`submit ${flags} --wait`, {env})).code).toBe(0)
  expect((await sandbox.trainctl(`logs ${flags}`, {env})).stdout).toMatch('hello there 1')
  expect((await sandbox.trainctl(`delete ${flags}`, {env})).code).toBe(0)
  expect(await sandbox.names('jobs')).toEqual([])
})

test("an error has the template's line, and an unfilled name points to the flag", async ({sandbox}) => {
  const text = `# $NOTE\n${TEMPLATE}`
  const line = text.split('\n').findIndex((each) => each.includes('$NODES')) + 1
  const validate = (...flags: string[]) => sandbox.trainctl(['submit', '-f', sandbox.write('job.yaml', text), ...flags])
  expectRefusal(await validate('--var', 'NAME=a', '--var', 'NOTE=x\n#\n#'), 2, `job.yaml:${line}`, '--var NODES=')
  expectRefusal(await validate('--var', 'UNSET'), 2, 'Export it')
})

test('--env-file reaches trainctl, which names the flags to use', async ({sandbox}) => {
  expectRefusal(await sandbox.trainctl('submit -f job.yaml --env-file absent'), 2, '--var-file')
})

test('--set takes * for every item', async ({sandbox}) => {
  const manifest = job({spec: {suspend: true}})
  const {containers} = manifest.spec.template.spec
  containers.push({...containers[0], name: 'second'})
  await sandbox.trainctl(
    `submit -f ${sandbox.write('job.yaml', manifest)} --set spec.template.spec.containers[*].workingDir=/w`,
  )
  expect((await sandbox.get('jobs', 'train')).spec.template.spec.containers).toMatchObject([
    {workingDir: '/w'},
    {workingDir: '/w'},
  ])
})
