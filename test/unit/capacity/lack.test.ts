import {expect, test} from 'vitest'
import {lackOf} from '../../../src/capacity/lack'
import type {Json} from '../../support/test-cluster'

const GPU = 'nvidia.com/gpu'
const node = (name: string, allocatable: Json): Json => ({metadata: {name}, status: {allocatable}})
const NODES = [node('gpu-0', {[GPU]: 8, memory: '200Gi'}), node('cpu-0', {memory: '1Ti', 'rdma/ib': 1})]

test.each([
  [{memory: '500Gi'}, 'a pod needs 500Gi memory, and the largest node that suits it has 200Gi'],
  [{'rdma/ib': 1}, 'a pod needs 1 rdma/ib, and the largest node that suits it has 0'],
])('what only a node with no GPU has is not said to be nowhere: %o', (more, why) => {
  const spec: Json = {containers: [{name: 'main', resources: {limits: {[GPU]: 1, ...more}}}]}
  expect(lackOf(spec, NODES)?.why).toBe(why)
})
