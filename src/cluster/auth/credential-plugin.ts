import {isatty} from 'node:tty'
import {type Hint, hintOf, kubectl} from '../../contract/hints'
import {onAbort} from '../cancellation'
import {ClusterError} from '../errors'
import {parseObject} from '../json'
import type {PluginEntry} from './kubeconfig-file'
import type {Target} from './target'

export interface Issued {
  token?: string
  cert?: string
  key?: string
  /** Epoch milliseconds. */
  expiresAt?: number
}

export interface PluginRun {
  target: Target
  ca: Buffer | undefined
  env: NodeJS.ProcessEnv
  signal: AbortSignal
  limitMs: number
}

interface ExecCredential {
  kind: string
  apiVersion: string
  status: Partial<Record<'token' | 'clientCertificateData' | 'clientKeyData' | 'expirationTimestamp', unknown>>
}

const API_VERSIONS = ['client.authentication.k8s.io/v1', 'client.authentication.k8s.io/v1beta1']
const LONGEST_OUTPUT = 1024 * 1024
const LAST_OUTPUT_MS = 500

function failure(plugin: PluginEntry, {target}: PluginRun, problem: string, hint?: Hint): ClusterError {
  return new ClusterError(
    `The credential plugin "${plugin.command ?? ''}" of context "${target.context}" ${problem}`,
    hint ?? hintOf('Log in again, then check with:', kubectl('auth', 'whoami')),
  )
}

function execInfo(plugin: PluginEntry, {target: {cluster}, ca}: PluginRun, interactive: boolean): string {
  const about = {
    server: cluster.server,
    'tls-server-name': cluster.serverName,
    'insecure-skip-tls-verify': cluster.insecure || undefined,
    'certificate-authority-data': ca?.toString('base64'),
    'proxy-url': cluster.proxyUrl,
    'disable-compression': cluster.disableCompression || undefined,
    config: cluster.pluginConfig ?? null,
  }
  const spec = {cluster: plugin.provideClusterInfo ? about : undefined, interactive}
  return JSON.stringify({kind: 'ExecCredential', apiVersion: plugin.apiVersion, spec})
}

async function outputOf(plugin: PluginEntry, run: PluginRun, interactive: boolean): Promise<string> {
  const {spawn} = await import('node:child_process')
  run.signal.throwIfAborted()
  const cannotStart = ({code}: NodeJS.ErrnoException): ClusterError =>
    code === 'ENOENT'
      ? failure(plugin, run, 'is not installed', plugin.installHint?.trim() ?? 'Install it, or put it on PATH')
      : failure(plugin, run, `cannot be started (${code})`, 'Check "exec" in the kubeconfig')
  // A child that inherits a pipe makes it blocking for this process too, which a stalled reader could then freeze.
  const relaysErrors = !isatty(2)
  let release = (): void => {}
  return new Promise<string>((resolve, reject) => {
    const child = spawn(plugin.command ?? '', plugin.args, {
      env: {...run.env, ...plugin.env, KUBERNETES_EXEC_INFO: execInfo(plugin, run, interactive)},
      // A login prompt goes straight to the user.
      stdio: [interactive ? 'inherit' : 'ignore', 'pipe', relaysErrors ? 'pipe' : 'inherit'],
    })
    child.stderr?.on('data', (chunk) => process.stderr.write(chunk))
    const tooSlow = (): void => reject(failure(plugin, run, `did not finish in ${run.limitMs / 1000}s`))
    let timer = interactive ? undefined : setTimeout(tooSlow, run.limitMs)
    const unhook = onAbort(run.signal, () => reject(run.signal.reason))
    let output = ''
    const finish = (): void => {
      if (child.exitCode === 0) resolve(output)
      else reject(failure(plugin, run, `failed (${child.signalCode ?? `exit code ${child.exitCode}`})`))
    }
    // A browser that the plugin opened may hold its stdout long after it has exited.
    const exited = (): void => {
      clearTimeout(timer)
      timer = setTimeout(() => setImmediate(finish), LAST_OUTPUT_MS)
    }
    child.on('error', (error) => reject(cannotStart(error)))
    child.on('exit', exited).on('close', finish)
    child.stdout?.setEncoding('utf8').on('data', (text: string) => {
      output += text
      if (output.length > LONGEST_OUTPUT) reject(failure(plugin, run, 'printed far more than a credential'))
    })
    release = () => {
      clearTimeout(timer)
      unhook()
      child.off('exit', exited).kill()
      child.stdout?.destroy()
      child.unref()
    }
  })
    .catch((error) => Promise.reject(error instanceof ClusterError || run.signal.aborted ? error : cannotStart(error)))
    .finally(() => release())
}

/** The output is a credential, so no error quotes it. */
function issuedBy(plugin: PluginEntry, run: PluginRun, output: string): Issued {
  const reply = parseObject<ExecCredential>(output)
  const invalid = (problem: string): ClusterError =>
    failure(plugin, run, problem, 'Update the plugin, or correct "exec" in the kubeconfig')
  if (reply?.kind !== 'ExecCredential') throw invalid('did not print an ExecCredential')
  if (reply.apiVersion !== plugin.apiVersion) throw invalid(`did not answer in ${plugin.apiVersion}`)
  const {status = {}} = reply
  const [token, cert, key, expiry] = [
    status?.token,
    status?.clientCertificateData,
    status?.clientKeyData,
    status?.expirationTimestamp,
  ].map((value) => (typeof value === 'string' && value ? value : undefined))
  if (!token && !(cert && key)) throw invalid('gave neither a token nor a certificate with its key')
  return {token, cert, key, expiresAt: Date.parse(expiry ?? '') || undefined}
}

/** Runs a kubeconfig's `exec` command as client-go does. */
export async function runPlugin(plugin: PluginEntry, run: PluginRun): Promise<Issued> {
  if (!plugin.command) throw failure(plugin, run, 'has no command', 'Correct "exec" in the kubeconfig')
  if (!API_VERSIONS.includes(plugin.apiVersion ?? '')) {
    throw failure(plugin, run, 'has an unsupported apiVersion', `Set it to ${API_VERSIONS.join(' or ')}`)
  }
  const interactive = plugin.interactiveMode !== 'Never' && isatty(0)
  if (plugin.interactiveMode === 'Always' && !interactive) {
    throw failure(plugin, run, 'needs a terminal', 'Run on a terminal, or use credentials that need no prompt')
  }
  return issuedBy(plugin, run, await outputOf(plugin, run, interactive))
}
