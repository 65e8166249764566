import {isRecord} from '../kubernetes/fields'
import type {KubeObject} from '../kubernetes/objects'
import {isKind, SECRET} from '../kubernetes/resources'
import {withoutCredentials} from '../manifest/secrets'
import {toYaml} from '../manifest/write'
import {MASK} from '../text/credentials'

const NOTICE = `# Credentials are shown as ${MASK}, so this cannot be applied as it is.\n`

/** The objects as they would be sent, but for their credentials. */
export function printableYaml(objects: KubeObject[]): string {
  const shown = objects.map((object) => withoutCredentials(isKind(object, SECRET) ? emptied(object) : object))
  return (JSON.stringify(shown) === JSON.stringify(objects) ? '' : NOTICE) + toYaml(shown)
}

/** Tools other than kubectl keep a copy of the data in an annotation too. */
function emptied(secret: KubeObject): object {
  const mask = (holder: object, fields: string[]): object =>
    Object.fromEntries(
      Object.entries(holder).map(([field, values]) =>
        fields.includes(field) && isRecord(values)
          ? [field, Object.fromEntries(Object.keys(values).map((key) => [key, MASK]))]
          : [field, values],
      ),
    )
  return {...mask(secret, ['data', 'stringData']), metadata: mask(secret.metadata, ['annotations'])}
}
