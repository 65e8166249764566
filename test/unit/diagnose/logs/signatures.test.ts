import {expect, test} from 'vitest'
import {readLog} from '../../../../src/diagnose/logs/reading'
import {signatures} from '../../../../src/diagnose/logs/signatures'

test.each(signatures())('$id is the signature of its example', ({id, example}) => {
  expect(readLog([{time: '', text: example}]).error?.signature.id).toBe(id)
})

test('no two signatures share an id', () => {
  expect(new Set(signatures().map(({id}) => id)).size).toBe(signatures().length)
})

test.each(signatures())('the pattern of $id has no open-ended repeat', ({pattern}) => {
  const bare = pattern.source.replace(/\\./g, 'x').replace(/\[[^\]]*\]/g, 'x')
  expect(bare).not.toMatch(/[*+]|,\}/)
})

test('the ids that scripts rely on are all there', () => {
  const released = `
    bad-arguments checkpoint-corrupt checkpoint-mismatch checkpoint-write collective-timeout cuda-assert
    cuda-assert-triggered cuda-error cuda-illegal-access cuda-not-initialized data-loader-died
    ddp-unused-parameters disk-full efa-transfer error-line exception file-access gpu-absent gpu-busy
    gpu-contained-error gpu-driver-mismatch gpu-driver-too-old gpu-ecc gpu-lost gpu-nvlink gpu-ordinal
    gpu-out-of-memory gpu-wrong-architecture host-memory hub-access hydra-config ib-memlock ib-port-down ib-setup
    ib-transfer jax-peer-absent jax-peer-lost launcher-report missing-module native-crash nccl-error nccl-interface
    nccl-usage not-finite open-files peer-lost peer-name port-in-use ranks-disagree ray-worker-died rendezvous
    rendezvous-unset service-unavailable shared-memory ssh-denied stopped storage-fault store-access
    tpu-unavailable tracker-login wrong-platform xla-out-of-memory`
  expect(signatures().map(({id}) => id)).toEqual(expect.arrayContaining(released.trim().split(/\s+/)))
})
