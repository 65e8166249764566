import {valueAt} from '../../kubernetes/fields'
import type {KubeObject} from '../../kubernetes/objects'
import {type Controls, USUAL_CONTROLS} from '../controls'
import {type AppWrapper, type RowFinder, type WrappedJob, wrappedJobs} from './components'

/** The wrapper is queued and suspended. All else is a change to the job inside it. */
export function appWrapperControlsOf(rowOf: RowFinder): Controls {
  const ofEach = <T>(wrapper: KubeObject, read: (job: WrappedJob) => T[]): T[] =>
    wrappedJobs(wrapper, rowOf).flatMap(read)
  return {
    ...USUAL_CONTROLS,
    roles: (wrapper) =>
      ofEach(wrapper, ({controls, object, kind, prefix}) => controls.roles(object, kind).map((role) => prefix + role)),
    sizes: (wrapper) =>
      ofEach(wrapper, ({controls, object, kind, prefix, path}) =>
        controls
          .sizes(object, kind)
          .map((size) => ({...size, role: prefix + size.role, path: [...path, ...size.path]})),
      ),
    resize(wrapper, role, pods) {
      const job = wrappedJobs(wrapper, rowOf).findLast(({prefix}) => role.startsWith(prefix))
      if (!job) return 'it wraps no job'
      const whyNot = job.controls.resize(job.object, role.slice(job.prefix.length), pods, job.kind)
      recountPodSets(wrapper as AppWrapper, job)
      return whyNot
    },
    hostInfixes: (wrapper) => ofEach(wrapper, ({controls, object, kind}) => controls.hostInfixes(object, kind)),
    trainers: (wrapper) =>
      ofEach(wrapper, ({controls, object, kind, path}) =>
        controls.trainers(object, kind).map((inside) => [...path, ...inside]),
      ),
    mountPoints: (wrapper) =>
      ofEach(wrapper, ({controls, object, kind, path}) =>
        controls.mountPoints(object, kind).map((point) => ({...point, podSpec: [...path, ...point.podSpec]})),
      ),
    setCommand: (wrapper, words) =>
      ofEach(wrapper, ({controls, object, kind}) => [controls.setCommand(object, words, kind)]).includes(true),
    // Two wrappers cannot make jobs of one name.
    rename(wrapper, name) {
      const old = wrapper.metadata.name
      for (const {
        object: {metadata},
      } of old === name ? [] : wrappedJobs(wrapper, rowOf))
        if (typeof metadata.name === 'string')
          metadata.name =
            old && metadata.name.startsWith(old) ? name + metadata.name.slice(old.length) : `${name}-${metadata.name}`
    },
  }
}

/** The wrapper repeats each role's size, for its queue. */
function recountPodSets(wrapper: AppWrapper, {kind, object, path}: WrappedJob): void {
  const podSets = valueAt(wrapper, [...path.slice(0, -1), 'podSets'])
  for (const podSet of Array.isArray(podSets) ? podSets : []) {
    const steps = String(podSet?.path).replace(/\[(\d+)\]/g, '.$1')
    const role = kind.templates(object).find((each) => ['template', ...each.path].join('.') === steps)
    if (role) podSet.replicas = role.replicas
  }
}
