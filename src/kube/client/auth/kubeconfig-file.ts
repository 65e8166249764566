import {readFileSync} from 'node:fs'
import {dirname, resolve, sep} from 'node:path'
import type {ClusterError} from '../errors'
import {broken, parse, readText} from './kubeconfig-yaml'

export interface ClusterEntry {
  server?: string
  caFile?: string
  caData?: string
  insecure: boolean
  serverName?: string
  proxyUrl?: string
  disableCompression: boolean
  /** What the cluster's entry holds for credential plugins. */
  pluginConfig?: unknown
}

export interface PluginEntry {
  apiVersion?: string
  command?: string
  args: string[]
  env: Record<string, string>
  installHint?: string
  interactiveMode?: string
  provideClusterInfo: boolean
}

export interface UserEntry {
  name: string
  /** The kubeconfig that defines this user. */
  file?: string
  token?: string
  tokenFile?: string
  username?: string
  password?: string
  certFile?: string
  certData?: string
  keyFile?: string
  keyData?: string
  plugin?: PluginEntry
  provider?: {name?: string; config: Record<string, string>}
  as?: string
  asUid?: string
  asGroups?: string[]
  asExtra?: Record<string, string[]>
}

interface ContextEntry {
  cluster?: string
  user?: string
  namespace?: string
}

export interface Kubeconfig {
  currentContext?: string
  clusters: Map<string, ClusterEntry>
  users: Map<string, UserEntry>
  contexts: Map<string, ContextEntry>
}

const PLUGIN_EXTENSION = 'client.authentication.k8s.io/exec'

/** One mapping of the file. Reading a field checks its type; an empty field counts as absent. */
class Section {
  private readonly fields: Record<string, unknown>

  constructor(
    value: unknown,
    readonly file: string,
    private readonly place = '',
  ) {
    if (typeof (value ?? {}) !== 'object' || Array.isArray(value)) {
      throw broken(file, `is invalid: ${place.slice(0, -1) || 'its top level'} must be a mapping`)
    }
    this.fields = (value ?? {}) as Record<string, unknown>
  }

  raw(key: string): unknown {
    return this.fields[key] ?? undefined
  }

  text(key: string): string | undefined {
    const value = this.raw(key)
    if (value !== undefined && typeof value !== 'string') throw this.mustBe(key, 'a string (put it in quotes)')
    return value || undefined
  }

  /** Relative to the file that names it. */
  path(key: string): string | undefined {
    const value = this.text(key)
    return value && resolve(dirname(this.file), value)
  }

  flag(key: string): boolean {
    const value = String(this.raw(key) ?? false)
    if (!/^(true|yes|y|on|false|no|n|off)$/i.test(value)) throw this.mustBe(key, 'true or false')
    return /^(true|yes|y|on)$/i.test(value)
  }

  texts(key: string): string[] {
    const items = this.list(key)
    if (!items.every((item) => typeof item === 'string')) throw this.mustBe(key, 'a list of strings')
    return items
  }

  section(key: string): Section {
    return new Section(this.raw(key), this.file, `${this.place}${key}.`)
  }

  sections(key: string): Section[] {
    return this.list(key).map((item, index) => new Section(item, this.file, `${this.place}${key}[${index}].`))
  }

  mapOf<T>(read: (section: Section, key: string) => T): Record<string, T> {
    return Object.fromEntries(Object.keys(this.fields).map((key) => [key, read(this, key)]))
  }

  private list(key: string): unknown[] {
    const value = this.raw(key) ?? []
    if (!Array.isArray(value)) throw this.mustBe(key, 'a list')
    return value
  }

  private mustBe(key: string, expected: string): ClusterError {
    return broken(this.file, `is invalid: ${this.place}${key} must be ${expected}`)
  }
}

function readCluster(cluster: Section): ClusterEntry {
  return {
    server: cluster.text('server'),
    caFile: cluster.path('certificate-authority'),
    caData: cluster.text('certificate-authority-data'),
    insecure: cluster.flag('insecure-skip-tls-verify'),
    serverName: cluster.text('tls-server-name'),
    proxyUrl: cluster.text('proxy-url'),
    disableCompression: cluster.flag('disable-compression'),
    pluginConfig: cluster
      .sections('extensions')
      .find((extension) => extension.text('name') === PLUGIN_EXTENSION)
      ?.raw('extension'),
  }
}

function readPlugin(exec: Section): PluginEntry {
  const command = exec.text('command')
  return {
    apiVersion: exec.text('apiVersion'),
    // A bare name is looked up on PATH.
    command: command?.includes('/') || command?.includes(sep) ? exec.path('command') : command,
    args: exec.texts('args'),
    env: Object.fromEntries(exec.sections('env').map((entry) => [entry.text('name') ?? '', entry.text('value') ?? ''])),
    installHint: exec.text('installHint'),
    interactiveMode: exec.text('interactiveMode'),
    provideClusterInfo: exec.flag('provideClusterInfo'),
  }
}

function readProvider(provider: Section): UserEntry['provider'] {
  return {name: provider.text('name'), config: provider.section('config').mapOf((all, key) => all.text(key) ?? '')}
}

function readUser(user: Section, name: string): UserEntry {
  return {
    name,
    file: user.file,
    token: user.text('token'),
    tokenFile: user.path('tokenFile'),
    username: user.text('username'),
    password: user.text('password'),
    certFile: user.path('client-certificate'),
    certData: user.text('client-certificate-data'),
    keyFile: user.path('client-key'),
    keyData: user.text('client-key-data'),
    plugin: user.raw('exec') ? readPlugin(user.section('exec')) : undefined,
    provider: user.raw('auth-provider') ? readProvider(user.section('auth-provider')) : undefined,
    as: user.text('as'),
    asUid: user.text('as-uid'),
    asGroups: user.texts('as-groups'),
    asExtra: user.section('as-user-extra').mapOf((all, key) => all.texts(key)),
  }
}

function readContext(context: Section): ContextEntry {
  return {cluster: context.text('cluster'), user: context.text('user'), namespace: context.text('namespace')}
}

function byName<T>(top: Section, noun: string, read: (entry: Section, name: string) => T): Map<string, T> {
  const entries = new Map<string, T>()
  for (const item of top.sections(`${noun}s`)) {
    const name = item.text('name') ?? ''
    if (entries.has(name)) throw broken(top.file, `defines the ${noun} "${name}" twice`)
    entries.set(name, read(item.section(noun), name))
  }
  return entries
}

/** A certificate or a key. The `-data` field wins over the file. */
export function readPem(data: string | undefined, file: string | undefined): Buffer | undefined {
  if (data) return Buffer.from(data, 'base64')
  return file ? readFileSync(file) : undefined
}

/** `undefined` if there is no such file. */
export function readKubeconfig(file: string): Kubeconfig | undefined {
  const text = readText(file)
  if (text === undefined) return undefined
  const top = new Section(parse(file, text), file)
  return {
    currentContext: top.text('current-context'),
    clusters: byName(top, 'cluster', readCluster),
    users: byName(top, 'user', readUser),
    contexts: byName(top, 'context', readContext),
  }
}
