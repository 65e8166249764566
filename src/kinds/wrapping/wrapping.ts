import type {FieldPath, KubeObject} from '../../kube/api/objects'
import type {KindChecks} from '../checks/kind-checks'
import type {Controls} from '../controls'
import type {Adapter} from '../job-kind'
import {trainingContainerOf} from '../training-container'
import {familyOf, isPodOf, type WrappedJob} from './wrapped-jobs'

// What holds for any kind whose spec has the manifests of other jobs.

type JobsIn = (wrapper: KubeObject) => WrappedJob[]

/** A wrapper's ranks are those of the jobs inside it. */
export function wrappingAdapter(jobsIn: JobsIn): Pick<Adapter, 'roles' | 'position' | 'templates' | 'dependents'> {
  return {
    roles: (family) =>
      jobsIn(family.job).flatMap((job) =>
        job.kind.roles(familyOf(job, family)).map((role) => ({
          ...role,
          name: job.prefix + role.name,
          after: role.after?.map((each) => job.prefix + each),
        })),
      ),
    position(pod, family) {
      const jobs = jobsIn(family.job)
      const job = jobs.length > 1 ? jobs.find((each) => isPodOf(each, pod)) : jobs[0]
      if (!job) return {role: 'pod', container: trainingContainerOf(pod), leader: false}
      const position = job.kind.position(pod, familyOf(job, {...family, pods: []}))
      return {...position, role: job.prefix + position.role, leader: position.leader && job === jobs[0]}
    },
    templates: (wrapper) =>
      jobsIn(wrapper).flatMap(({kind, object, path, prefix}) =>
        kind.templates(object).map((each) => ({...each, role: prefix + each.role, path: [...path, ...each.path]})),
      ),
    dependents: (wrapper) =>
      jobsIn(wrapper).flatMap(({kind, object}) => (object.metadata.name ? kind.dependents(object) : [])),
  }
}

/** A wrapped job is held to its own kind's rules. The server sees it only once the wrapper's controller makes it. */
export function wrappingChecks(jobsIn: JobsIn): KindChecks {
  const under = <T extends {path: FieldPath}>(path: FieldPath, items: Iterable<T>): T[] =>
    [...items].map((item) => ({...item, path: [...path, ...item.path]}))
  const named = (wrapper: KubeObject): WrappedJob[] =>
    jobsIn(wrapper).map((job) => {
      const {name, generateName = ''} = job.object.metadata
      return {...job, object: {...job.object, metadata: {...job.object.metadata, name: name ?? `${generateName}abcde`}}}
    })
  return {
    // The server's acceptance of the wrapper says nothing of what is inside it.
    problems: (wrapper) =>
      named(wrapper).flatMap(({kind, object, path}) =>
        under(path, kind.checks.problems(object, kind)).map(({ifAccepted, ...problem}) => problem),
      ),
    pods: (wrapper) =>
      named(wrapper).flatMap(({kind, object, path, prefix}) =>
        kind.checks.pods(object, kind).map((pod) => ({
          ...pod,
          role: prefix + pod.role,
          place: (inside: FieldPath) => [...path, ...pod.place(inside)],
        })),
      ),
    needs: (wrapper) =>
      named(wrapper).flatMap(({kind, object, path}) => under(path, kind.checks.needs?.(object) ?? [])),
    makes: (wrapper) => named(wrapper).flatMap(({kind, object}) => kind.checks.makes?.(object) ?? []),
    losesClaims: (wrapper) =>
      named(wrapper).some(({kind, object}) => kind.ownedClaims(object).length > 0 || kind.checks.losesClaims?.(object)),
  }
}

/** Each change is one to the job inside. `onResized` lets the wrapper follow a new size. */
export function wrappingControls(
  jobsIn: JobsIn,
  onResized?: (wrapper: KubeObject, job: WrappedJob) => void,
): Omit<Controls, 'enqueue' | 'limitTime' | 'switchTo'> {
  const ofEach = <T>(wrapper: KubeObject, read: (job: WrappedJob) => T[]): T[] => jobsIn(wrapper).flatMap(read)
  const rolesOf = ({object, kind, prefix}: WrappedJob): string[] =>
    kind.controls.roles(object, kind).map((role) => prefix + role)
  return {
    roles: (wrapper) => ofEach(wrapper, rolesOf),
    sizes: (wrapper) =>
      ofEach(wrapper, ({object, kind, prefix, path}) =>
        kind.controls
          .sizes(object, kind)
          .map((size) => ({...size, role: prefix + size.role, path: [...path, ...size.path]})),
      ),
    resize(wrapper, role, pods) {
      // One job's name may start with another's, so the prefix alone does not tell whose role it is.
      const job = jobsIn(wrapper).find((each) => rolesOf(each).includes(role))
      if (!job) return 'it wraps no job'
      const whyNot = job.kind.controls.resize(job.object, role.slice(job.prefix.length), pods, job.kind)
      onResized?.(wrapper, job)
      return whyNot
    },
    hostInfixes: (wrapper) => ofEach(wrapper, ({object, kind}) => kind.controls.hostInfixes(object, kind)),
    trainers: (wrapper) =>
      ofEach(wrapper, ({object, kind, path}) =>
        kind.controls.trainers(object, kind).map((inside) => [...path, ...inside]),
      ),
    mountPoints: (wrapper) =>
      ofEach(wrapper, ({object, kind, path}) =>
        kind.controls.mountPoints(object, kind).map(({podSpec, container, soleCommand}) => ({
          podSpec: [...path, ...podSpec],
          container,
          soleCommand: soleCommand && {...soleCommand, path: [...path, ...soleCommand.path]},
        })),
      ),
    setCommand: (wrapper, words) =>
      ofEach(wrapper, ({object, kind}) => [kind.controls.setCommand(object, words, kind)]).includes(true),
    // Two wrappers cannot make jobs of one name.
    rename(wrapper, name) {
      const old = wrapper.metadata.name
      if (old === name) return
      for (const {metadata} of jobsIn(wrapper).map(({object}) => object))
        if (typeof metadata.name === 'string')
          metadata.name =
            old && metadata.name.startsWith(old) ? name + metadata.name.slice(old.length) : `${name}-${metadata.name}`
    },
  }
}
