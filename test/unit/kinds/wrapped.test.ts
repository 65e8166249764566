import {expect, test} from 'vitest'
import {ARCHIVE_VOLUME, mounted} from '../../../src/draft/files/files-mount'
import {applyOverrides} from '../../../src/draft/overrides'
import {reviewForm, reviewJob} from '../../../src/validate/offline/review'
import {KINDS} from '../../support/kinds'
import {judge} from '../kit/judge'
import {kubeflowJob, kubeflowPod} from '../kit/kinds'
import {condition, type Loose, object, template} from '../kit/objects'

const written = () => ({
  apiVersion: 'kubeflow.org/v1',
  kind: 'PyTorchJob',
  metadata: {name: 'train'},
  spec: {pytorchReplicaSpecs: {Worker: {replicas: 2, template: template({name: 'pytorch'})}}},
})
const wrapper = (status?, inner = written()) =>
  object('workload.codeflare.dev/v1beta2', 'AppWrapper', 'train', {
    spec: {
      components: [
        {template: inner, podSets: [{replicas: 2, path: 'template.spec.pytorchReplicaSpecs.Worker.template'}]},
      ],
    },
    status,
  })

function family(status, ...states) {
  const outer = wrapper(status, {
    ...written(),
    spec: kubeflowJob('PyTorchJob', 'pytorchReplicaSpecs', {Worker: 2}).spec,
  })
  const inner = object('kubeflow.org/v1', 'PyTorchJob', 'train', {spec: outer.spec.components[0].template.spec}, outer)
  const pods = states.map((state, index) => kubeflowPod(inner, 'worker', index, state))
  for (const pod of pods) pod.spec.containers[0].name = pod.status.containerStatuses[0].name = 'main'
  return [outer, inner, ...pods]
}

test("an AppWrapper's ranks are its job's, and its verdict is its own", () => {
  expect(judge(family({phase: 'Running'}, 'running', 'running'))).toMatchObject({
    phase: 'Running',
    summary: '2 of 2 ranks',
    alarms: [],
  })
  expect(judge(family({phase: 'Resetting', resettingCount: 1}, 7))).toMatchObject({
    phase: 'Restarting',
    verdict: undefined,
  })
  expect(judge(family({phase: 'Failed', conditions: [condition('Unhealthy', 60)]}, 'running', 7))).toMatchObject({
    verdict: 1,
    summary: 'worker-1 exited 7',
  })
})

test('a component that cannot be created is a refusal', () => {
  const conditions = [condition('Unhealthy', 1, {reason: 'CreateFailed', message: 'denied the request'})]
  expect(judge([wrapper({phase: 'Failed', conditions})])).toMatchObject({verdict: 2, alarms: ['validation-failed']})
})

test('a slip inside it is found at its place', () => {
  const inner = written()
  Object.assign(inner.spec.pytorchReplicaSpecs.Worker, {replicas: 'two'})
  const job = wrapper(undefined, inner)
  const {problems} = reviewJob(reviewForm(job, KINDS.of(job)), KINDS.of(job))
  expect(problems.map(({path}) => path.join('.'))).toEqual([
    'spec.components.0.template.spec.pytorchReplicaSpecs.Worker.replicas',
  ])
})

test('overrides reach the job inside, its name and the count of its pod set', () => {
  const job = wrapper()
  applyOverrides(job, KINDS.of(job), {name: 'again', image: 'new', replicas: ['4']})
  expect(job.spec.components).toMatchObject([
    {
      podSets: [{replicas: 4}],
      template: {
        metadata: {name: 'again'},
        spec: {pytorchReplicaSpecs: {Worker: {replicas: 4, template: {spec: {containers: [{image: 'new'}]}}}}},
      },
    },
  ])
})

test("--replicas resizes the job that has the role, where its name starts with another's", () => {
  const components = ['train-eval', 'train'].map((name) => ({
    template: {apiVersion: 'batch/v1', kind: 'Job', metadata: {name}, spec: {parallelism: 1, template: template()}},
  }))
  const job = object('workload.codeflare.dev/v1beta2', 'AppWrapper', 'train', {spec: {components}})
  applyOverrides(job, KINDS.of(job), {replicas: ['train-eval-worker=4']})
  expect(job.spec.components.map((each) => each.template.spec.parallelism)).toEqual([4, 1])
})

test('files reach the launcher of a TrainJob only where its runtime has one', () => {
  const patched = (...names) => {
    const job = object('trainer.kubeflow.org/v1alpha1', 'TrainJob', 'train', {spec: {}})
    const labels = {'trainer.kubeflow.org/trainjob-ancestor-step': 'trainer'}
    const replicatedJobs = names.map((name) => ({name, template: {metadata: name === 'launcher' ? {labels} : {}}}))
    KINDS.of(job).controls.mountPoints(job, KINDS.of(job), {spec: {template: {spec: {replicatedJobs}}}})
    return job.spec.runtimePatches[0].trainingRuntimeSpec.template.spec.replicatedJobs.map(({name}) => name)
  }
  expect(patched('dataset-initializer', 'node')).toEqual(['node'])
  expect(patched('launcher', 'node')).toEqual(['launcher', 'node'])
})

test('each wrapped job unpacks an archive of files as it would alone', () => {
  const trainJob = (trainer = {}) => object('trainer.kubeflow.org/v1alpha1', 'TrainJob', 'train', {spec: {trainer}})
  const mount = {volume: {name: ARCHIVE_VOLUME, projected: {sources: [{secret: {name: 'files'}}]}}, mountPath: '/code'}
  const withArchive = (job) => mounted({object: job, kind: KINDS.of(job)} as Loose, mount) as Loose
  const outer = wrapper()
  const wrapping = (...jobs) => ({...outer, spec: {components: jobs.map((template) => ({template}))}})
  const jobs = [trainJob({command: ['python', 'a.py']}), written(), trainJob({command: ['python', 'b.py']})]
  expect(withArchive(withArchive(wrapping(...jobs)))).toEqual(wrapping(...jobs.map(withArchive)))
  expect(() => withArchive(wrapping(trainJob()))).toThrow('one command that is written out')
})
