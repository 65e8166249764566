import type {FieldPath} from '../../kubernetes/objects'
import {quoted} from '../../text/phrases'
import {error, type KindChecks, type Problems} from '../checks/kind-checks'
import {type AppWrapper, componentsOf, type RowFinder, wrappedJobs} from './components'

/** A wrapped job is held to its own kind's rules. The server sees it only once the wrapper is admitted. */
export function appWrapperChecksOf(rowOf: RowFinder): KindChecks<AppWrapper> {
  const under = <T extends {path: FieldPath}>(path: FieldPath, items: Iterable<T>): T[] =>
    [...items].map((item) => ({...item, path: [...path, ...item.path]}))
  const named = (wrapper: AppWrapper): ReturnType<typeof wrappedJobs> =>
    wrappedJobs(wrapper, rowOf).map((job) => {
      const {name, generateName = ''} = job.object.metadata
      return {...job, object: {...job.object, metadata: {...job.object.metadata, name: name ?? `${generateName}abcde`}}}
    })
  return {
    wrapped: (wrapper) => componentsOf(wrapper).map(({path}) => path),
    *problems(wrapper) {
      yield* componentProblems(wrapper)
      // The server's acceptance of the wrapper says nothing of what is inside it.
      for (const {checks, kind, object, path} of named(wrapper))
        yield* under(path, checks.problems(object, kind)).map(({ifAccepted, ...problem}) => problem)
    },
    pods: (wrapper) =>
      named(wrapper).flatMap(({checks, kind, object, path, prefix}) =>
        checks.pods(object, kind).map((pod) => ({
          ...pod,
          role: prefix + pod.role,
          place: (inside: FieldPath) => [...path, ...pod.place(inside)],
        })),
      ),
    needs: (wrapper) => named(wrapper).flatMap(({checks, object, path}) => under(path, checks.needs?.(object) ?? [])),
    makes: (wrapper) => named(wrapper).flatMap(({checks, object}) => checks.makes?.(object) ?? []),
    losesClaims: (wrapper) =>
      named(wrapper).some(
        ({kind, checks, object}) => kind.ownedClaims(object).length > 0 || checks.losesClaims?.(object),
      ),
    webhooks: /appwrapper/,
  }
}

function* componentProblems(wrapper: AppWrapper): Problems {
  const components = componentsOf(wrapper)
  if (!wrapper.spec?.components?.length)
    yield error(
      ['spec', 'components'],
      'The AppWrapper wraps nothing.',
      'Put the job under spec.components, as a template.',
    )
  for (const {object, path} of components) {
    const {namespace} = object.metadata
    if (object.kind === wrapper.kind)
      yield error([...path, 'kind'], 'An AppWrapper cannot wrap another.', 'Wrap the job itself.')
    if (namespace && wrapper.metadata.namespace && namespace !== wrapper.metadata.namespace)
      yield error(
        [...path, 'metadata', 'namespace'],
        `An AppWrapper cannot make an object in another namespace, such as ${quoted(namespace)}.`,
        'Remove it.',
      )
  }
}
