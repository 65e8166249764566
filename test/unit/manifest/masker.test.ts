import fc from 'fast-check'
import {expect, test} from 'vitest'
import {Masker} from '../../../src/manifest/masker'
import type {Json} from '../../support/test-cluster'

const podWith = (container: Json): Json => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: {name: 'train-worker-0', labels: {role: 'worker'}},
  spec: {containers: [{name: 'worker', ...container}]},
  status: {phase: 'Failed'},
})

function maskerOf(object: Json) {
  const masker = new Masker()
  masker.learn(object)
  return masker
}

const PLACES: ((secret: string) => Json)[] = [
  (value) => ({env: [{name: 'WANDB_API_KEY', value}]}),
  (value) => ({env: [{name: 'STORE', value: `s3://me:${value}@host/bucket`}]}),
  (value) => ({env: [{name: 'DB_DSN', value: `postgres://me:${value}@host/runs`}]}),
  (value) => ({args: ['--hf-token', value, '--epochs', '3']}),
  (value) => ({args: [`--password=${value}`]}),
  (value) => ({command: ['sh', '-c', `API_KEY=other-one DB_PASSWORD="${value}" python train.py`]}),
  (value) => ({runtimeEnvYAML: `env_vars:\n  HF_TOKEN: "${value}"\n`}),
]

test('a credential is gone from the object, and from any text that echoes it', () => {
  const secret = fc.stringMatching(/^Z[\w+.%!-]{7,30}$/)
  const property = fc.property(secret, fc.constantFrom(...PLACES), fc.string(), (value, place, noise) => {
    const pod = podWith(place(value))
    pod.metadata.annotations = {'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify(pod)}
    const masker = maskerOf(pod)
    const saved = [masker.object(pod), masker.text(`${noise}${value}${noise}`), masker.data({excerpt: [value]})]
    expect(JSON.stringify(saved)).not.toContain(value)
  })
  fc.assert(property, {seed: 4, numRuns: 500})
})

test('settings that only sound like credentials stay, and so do references', () => {
  const env = [
    {name: 'MAX_TOKENS', value: '1048576'},
    {name: 'TOKENIZER', value: 'sentencepiece'},
    {name: 'HF_TOKEN', valueFrom: {secretKeyRef: {name: 'hub', key: 'token'}}},
  ]
  const pod = podWith({env, args: ['--use-auth', '--epochs', '3']})
  expect(maskerOf(pod).object(pod)).toEqual(pod)
})

test.each(['worker', 'Failed'])('the password %s does not damage what the dump is read by', (value) => {
  const pod = podWith({env: [{name: 'PASSWORD', value}]})
  expect(maskerOf(pod).object(pod)).toEqual(podWith({env: [{name: 'PASSWORD', value: '***'}]}))
  const report = {phase: 'Failed', pods: [{name: 'train-worker-0', rank: 'worker-0'}]}
  expect(maskerOf(pod).data(report)).toEqual(report)
})

test('a short credential is masked where it is set, and not sought in text', () => {
  const pod = podWith({env: [{name: 'PASSWORD', value: 'loss'}]})
  expect(maskerOf(pod).object(pod).spec.containers[0].env[0].value).toBe('***')
  expect(maskerOf(pod).text('loss 0.3')).toBe('loss 0.3')
})

test("a Secret's values are masked line by line, the longest first, and a Secret keeps only its name", () => {
  const encoded = (text: string) => Buffer.from(text).toString('base64')
  const data = {short: encoded('abcdef'), pem: encoded('abcdefghij\nsecond"line\n'), unused: encoded('elsewhere')}
  const masker = new Masker()
  masker.learnSecret({data}, ['short', 'pem'])
  expect(masker.text('abcdefghij, second\\"line, elsewhere')).toBe('***, ***, elsewhere')
  const secret = {apiVersion: 'v1', kind: 'Secret', metadata: {name: 'keys', annotations: {copy: 'x'}}, data}
  expect(masker.object(secret)).toEqual({apiVersion: 'v1', kind: 'Secret', metadata: {name: 'keys'}})
})
