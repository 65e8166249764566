import {isRecord} from '../kubernetes/fields'
import type {KubeObject} from '../kubernetes/objects'
import {isKind, SECRET} from '../kubernetes/resources'
import {MASK} from '../manifest/secrets'
import {toYaml} from '../manifest/write'

/** The objects as they would be sent, but for the values of Secrets. */
export function printableYaml(objects: KubeObject[]): string {
  return toYaml(objects.map((object) => (isKind(object, SECRET) ? masked(object) : object)))
}

function masked(secret: KubeObject): object {
  const entries = Object.entries(secret).map(([field, values]) =>
    (field === 'data' || field === 'stringData') && isRecord(values)
      ? [field, Object.fromEntries(Object.keys(values).map((key) => [key, MASK]))]
      : [field, values],
  )
  return Object.fromEntries(entries)
}
