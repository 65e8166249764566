// However a manifest was saved, the server gets the same object.
import {expect, job, test, toYaml} from '../support/harness'

const JOB = job({script: 'echo "étape 1"\n\techo done'})
const TEXT = toYaml(JOB)
const utf16 = (text: string) => Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`, 'utf16le')
const FROM_SERVER = {...JOB, metadata: {...JOB.metadata, uid: 'u', resourceVersion: '7'}, status: {succeeded: 1}}

test.for([
  ['CRLF and a BOM', 'job.yaml', `\ufeff${TEXT.replaceAll('\n', '\r\n')}`],
  ['UTF-16', 'mon travail é.yaml', utf16(TEXT)],
  ['UTF-16 JSON, high byte first', 'job.json', utf16(JSON.stringify(JOB, null, '\t')).swap16()],
  [
    'empty documents and a List',
    'job.yml',
    `---\n# nothing\n---\n${toYaml({apiVersion: 'v1', kind: 'List', items: [JOB]})}---\n`,
  ],
  ["kubectl's output", 'live.yaml', toYaml(FROM_SERVER)],
] as const)('%s', async ([, name, content], {sandbox}) => {
  const sent = async (file: string) => {
    const {code, stdout} = await sandbox.trainctl(['submit', '--dry-run', '--strict', '-o', 'yaml', '-f', file])
    return {code, yaml: stdout.replace(/^.*submission-id.*$/m, '')}
  }
  const clean = await sent(sandbox.write('clean.yaml', TEXT))
  expect(clean).toMatchObject({code: 0, yaml: expect.stringContaining('étape')})
  expect(await sent(sandbox.write(name, content))).toEqual(clean)
})
