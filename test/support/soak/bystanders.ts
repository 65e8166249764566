import {expect} from 'vitest'
import {configMap, job, secret} from '../manifests'
import type {Namespace} from '../namespace'
import type {Json} from '../test-cluster'

export const NOT_ASKED = 'deleted or changed something that was not asked'

/** The label of the job that `surround` makes. */
export const BYSTANDER = 'trainctl-test/bystander'

/** Objects that no command of a round is asked to touch. Each must keep its UID and its resourceVersion. */
export class Bystanders {
  private readonly kept: {resource: string; name: string; state: string}[] = []

  constructor(private readonly namespace: Namespace) {}

  /** Makes objects whose names are close to that of the job `train`. */
  async surround() {
    const {namespace} = this
    const neighbour = job({name: 'train-2', labels: {[BYSTANDER]: 'true'}, spec: {suspend: true}})
    await Promise.all([neighbour, configMap('train'), secret('train-2-keys')].map((each) => namespace.create(each)))
    await namespace.eventuallyHas('jobs', 'train-2', ({status}) => status.conditions?.length)
    await this.add('jobs/train-2', 'configmaps/train', 'secrets/train-2-keys')
  }

  /** Waits until its controller has nothing more to write to a job of one pod, and adds it. */
  async addRunningJob(name: string) {
    await this.namespace.eventuallyHas('jobs', name, ({status}) => status.ready === 1)
    await this.add(`jobs/${name}`)
  }

  /** Takes each `RESOURCE/NAME` as it is now. */
  async add(...references: string[]) {
    for (const [resource = '', name = ''] of references.map((reference) => reference.split('/'))) {
      const object = await this.namespace.get(resource, name)
      expect(object, `the bystander ${resource}/${name}`).toBeDefined()
      this.kept.push({resource, name, state: stateOf(object)})
    }
  }

  async expectUntouched() {
    const touched: string[] = []
    for (const {resource, name, state} of this.kept) {
      const now = stateOf(await this.namespace.get(resource, name))
      if (now !== state) touched.push(`${resource}/${name} was ${state}, and is ${now}`)
    }
    expect(touched, NOT_ASKED).toEqual([])
  }
}

function stateOf(object: Json) {
  return object ? `${object.metadata.uid} at version ${object.metadata.resourceVersion}` : 'gone'
}
