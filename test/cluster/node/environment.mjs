// A container's variables, and the Secrets and ConfigMaps that a pod cannot start without.

const SOURCES = {secret: {kind: 'Secret', plural: 'secrets'}, configmap: {kind: 'ConfigMap', plural: 'configmaps'}}

/** Kubernetes' substitution: `$(NAME)` if it is defined, and `$$` for one dollar sign. */
export function expand(text, variables) {
  return text.replace(/\$\$|\$\(([^)]*)\)/g, (whole, name) => (whole === '$$' ? '$' : (variables.get(name) ?? whole)))
}

/** @returns {Promise<Map<string, string>>} rejects, in a kubelet's words, when something is missing */
export async function resolveEnvironment(api, pod, container) {
  const variables = new Map()
  for (const {prefix = '', secretRef, configMapRef} of container.envFrom ?? []) {
    const data = await readData(api, pod, secretRef ? 'secret' : 'configmap', secretRef ?? configMapRef)
    for (const [key, value] of data) variables.set(prefix + key, value)
  }
  for (const {name, value = '', valueFrom} of container.env ?? []) {
    const resolved = valueFrom ? await readReference(api, pod, valueFrom) : expand(value, variables)
    if (resolved !== undefined) variables.set(name, resolved)
  }
  return variables
}

/** Nothing is mounted, but a volume whose source is missing holds the pod back as it would anywhere. */
export async function findMissingVolume(api, pod) {
  for (const {name, secret, configMap} of pod.spec.volumes ?? []) {
    try {
      if (secret) await readData(api, pod, 'secret', {name: secret.secretName, optional: secret.optional})
      if (configMap) await readData(api, pod, 'configmap', configMap)
    } catch (error) {
      return `MountVolume.SetUp failed for volume "${name}" : ${error.message}`
    }
  }
  return undefined
}

async function readReference(api, pod, {fieldRef, secretKeyRef, configMapKeyRef}) {
  if (fieldRef) return readField(pod, fieldRef.fieldPath)
  const reference = secretKeyRef ?? configMapKeyRef
  if (!reference) throw new Error('the local node reads variables only from fields, Secrets and ConfigMaps')
  const source = secretKeyRef ? 'secret' : 'configmap'
  const value = (await readData(api, pod, source, reference)).get(reference.key)
  if (value !== undefined || reference.optional) return value
  const where = `${SOURCES[source].kind} ${pod.metadata.namespace}/${reference.name}`
  throw new Error(`couldn't find key ${reference.key} in ${where}`)
}

function readField(pod, path) {
  const [, map, key] = /^metadata\.(labels|annotations)\['(.*)'\]$/.exec(path) ?? []
  if (map) return pod.metadata[map]?.[key] ?? ''
  if (/^status\.(pod|host)IPs?$/.test(path)) return '127.0.0.1'
  return path.split('.').reduce((value, step) => value?.[step], pod) ?? ''
}

async function readData(api, pod, source, {name, optional}) {
  const object = await api.find(`/api/v1/namespaces/${pod.metadata.namespace}/${SOURCES[source].plural}/${name}`)
  if (!object && !optional) throw new Error(`${source} "${name}" not found`)
  const decode = (value) => (source === 'secret' ? Buffer.from(value, 'base64').toString() : value)
  return new Map(Object.entries(object?.data ?? {}).map(([key, value]) => [key, decode(value)]))
}
