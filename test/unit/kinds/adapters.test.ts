import {join} from 'node:path'
import fc from 'fast-check'
import {describe, expect, test} from 'vitest'
import {parseAllDocuments} from 'yaml'
import {freshCopy} from '../../../src/draft/fresh-copy'
import type {JobKind} from '../../../src/kinds/job-kind'
import {referencesOf} from '../../../src/kube/api/references'
import {ADAPTED, KINDS} from '../../support/kinds'
import {ROOT} from '../../support/paths'
import {kubeflowJob, rayJob, volcanoJob} from '../kit/kinds'
import {type Loose, object, template} from '../kit/objects'
import {manifestsIn, upstreamManifests} from '../upstream-manifests'

function jobsIn(files: {text: string}[]): Loose[] {
  return files
    .flatMap(({text}) => parseAllDocuments(text, {merge: true}))
    .map((document) => document.toJS())
    .filter((each) => each?.apiVersion && KINDS.of(each))
}

const examples = jobsIn(manifestsIn(join(ROOT, 'examples/kinds')))
const adapter = (job: Loose) => KINDS.of(job) as JobKind
const names = (job: Loose) =>
  adapter(job)
    .dependents(job)
    .map(({kind, name}) => `${kind}/${name}`)

function stripped(job: Loose) {
  const copy = structuredClone(job)
  adapter(job).strip(copy)
  return copy
}

test.each([
  ['job', 'batch'],
  ['jobs', 'batch'],
  ['jobs.batch', 'batch'],
  ['vcjob', 'batch.volcano.sh'],
  ['vj', 'batch.volcano.sh'],
  ['jobs.batch.volcano.sh', 'batch.volcano.sh'],
  ['job.v1alpha1.batch.volcano.sh', 'batch.volcano.sh'],
  ['PyTorchJobs', 'kubeflow.org'],
  ['rayjob.ray.io', 'ray.io'],
])('%s names a kind of group %s', (spelling, group) => {
  expect(KINDS.named(spelling)?.group).toBe(group)
})

test('the two MPIJobs share an id, and the API version tells them apart', () => {
  const [v1, v2] = ['v1', 'v2beta1'].map((version) => KINDS.of({apiVersion: `kubeflow.org/${version}`, kind: 'MPIJob'}))
  expect([v1?.id, v2?.id]).toEqual(['mpijob', 'mpijob'])
  expect([v1?.partKinds.length, v2?.partKinds.length]).toEqual([0, 1])
})

test('every kind but batch Job has an example in examples/kinds', () => {
  expect(new Set(examples.map(adapter))).toEqual(new Set(ADAPTED.slice(1)))
})

test("the operators' own examples have a role for each template", ({skip}) => {
  const jobs = jobsIn(upstreamManifests(skip))
  expect(jobs.length).toBeGreaterThan(30)
  for (const job of jobs) {
    const roles = adapter(job).roles({job, parts: [], pods: []})
    const templates = adapter(job).templates(job)
    expect(roles.map(({name}) => name)).toEqual(expect.arrayContaining(templates.map(({role}) => role)))
    expect(templates.length > 0).toBe(job.kind !== 'TrainJob' && !job.spec.clusterSelector)
  }
})

test('a manifest with any value in any place is read without a crash', () => {
  const places = (value: Loose): Loose[][] =>
    typeof value === 'object' && value
      ? Object.keys(value).flatMap((key) => [[key], ...places(value[key]).map((rest) => [key, ...rest])])
      : []
  const odd = fc.oneof(fc.constantFrom(null, [null], [[]], {}, -1, 1.5, 'x', true), fc.jsonValue({maxDepth: 2}))
  fc.assert(
    fc.property(fc.constantFrom(...examples), fc.nat(), odd, (example, pick, value) => {
      const job = structuredClone(example)
      const paths = [['spec'], ...places(job.spec).map((path) => ['spec', ...path])]
      const path = paths[pick % paths.length] as string[]
      path.slice(0, -1).reduce((inner, key) => inner[key], job)[path.at(-1) as string] = value
      const kind = adapter(job)
      for (const {replicas} of kind.templates(job)) expect(Number.isInteger(replicas)).toBe(true)
      for (const {name} of kind.dependents(job)) expect(typeof name).toBe('string')
      expect(kind.ownedClaims(job)).toEqual([])
      kind.strip(job)
    }),
    {seed: 3, numRuns: 1500},
  )
})

describe('what a successor would trip over', () => {
  test('a Service for each Kubeflow pod', () => {
    const job = kubeflowJob('TFJob', 'tfReplicaSpecs', {PS: 1, Worker: 2})
    expect(names(job)).toEqual(['Service/train-worker-0', 'Service/train-worker-1', 'Service/train-ps-0'])
  })

  test("the objects of Volcano's plugins, also those that another plugin brings", () => {
    expect(names(volcanoJob([]))).toEqual(['PodGroup/train'])
    expect(names(volcanoJob([], undefined, {plugins: {mpi: []}}))).toEqual([
      'PodGroup/train',
      'Secret/train-ssh',
      'ConfigMap/train-svc',
      'Service/train',
      'NetworkPolicy/train',
    ])
  })

  test('never the cluster that a RayJob borrows', () => {
    const status = {rayClusterName: 'shared'}
    expect(names(rayJob(status))).toContain('RayCluster/shared')
    expect(names(rayJob(status, {clusterSelector: {'ray.io/cluster': 'shared'}}))).not.toContain('RayCluster/shared')
  })
})

describe('volume claims that go with the job', () => {
  test('those that Volcano made, whose names a new job must not have', () => {
    const volumes = [{volumeClaim: {}, volumeClaimName: 'train-pvc-abc'}, {volumeClaimName: 'datasets'}]
    const job = volcanoJob([], 'Running', {volumes})
    expect(adapter(job).ownedClaims(job)).toEqual(['train-pvc-abc'])
    expect(stripped(job).spec.volumes).toEqual([{volumeClaim: {}}, {volumeClaimName: 'datasets'}])
  })

  test('those that a JobSet does not retain, also under a TrainJob', () => {
    const volumeClaimPolicies = [
      {templates: [{metadata: {name: 'scratch'}}]},
      {templates: [{metadata: {name: 'kept'}}], retentionPolicy: {whenDeleted: 'Retain'}},
    ]
    const set = object('jobset.x-k8s.io/v1alpha2', 'JobSet', 'train', {spec: {volumeClaimPolicies}})
    const job = object('trainer.kubeflow.org/v1alpha1', 'TrainJob', 'train')
    expect(adapter(set).ownedClaims(set)).toEqual(['scratch-train'])
    expect(adapter(job).ownedClaims(job, [set])).toEqual(['scratch-train'])
  })
})

test("a RayJob's copy loses KubeRay's finalizer, and its id where a cluster would remember it", () => {
  const job = rayJob(undefined, {jobId: 'run-1'})
  job.metadata.finalizers = ['ray.io/rayjob-finalizer']
  expect(freshCopy({job, parts: [], pods: []}, adapter(job)).job.metadata).not.toHaveProperty('finalizers')
  expect(stripped(job).spec.jobId).toBe('run-1')
  job.spec.clusterSelector = {'ray.io/cluster': 'shared'}
  expect(stripped(job).spec).not.toHaveProperty('jobId')
})

test('a TrainJob names the Secrets of its initializers and of its JobSet', () => {
  const spec = {initializer: {model: {secretRef: {name: 'hub-token'}}}, runtimePatches: [{manager: 'a/b', time: 'x'}]}
  const job = object('trainer.kubeflow.org/v1alpha1', 'TrainJob', 'train', {spec})
  const node = {
    name: 'node',
    template: {spec: {template: template({name: 'node', envFrom: [{secretRef: {name: 's3'}}]})}},
  }
  const set = object('jobset.x-k8s.io/v1alpha2', 'JobSet', 'train', {spec: {replicatedJobs: [node]}}, job)
  const specs = adapter(job).podSpecs?.({job, parts: [set], pods: []}) ?? []
  expect(specs.flatMap(referencesOf).map(({name}) => name)).toEqual(['s3', 'hub-token'])
  expect(stripped(job).spec.runtimePatches).toEqual([{manager: 'a/b'}])
})
