import {Duplex, type Readable} from 'node:stream'
import {childController, onAbort} from '../../../base/cancellation'
import type {AttachOptions, ContainerAddress, ExecOutput, JoinOptions} from '../cluster'
import {ClusterError} from '../errors'
import type {Status} from '../http/failures'
import {pathOf, podPart, type UrlQuery} from '../http/paths'
import type {Requester} from '../http/requester'
import {parseObject} from '../json'
import {Channels} from './channels'

const V4 = 'v4.channel.k8s.io'
/** Adds the message that closes stdin. */
const V5 = 'v5.channel.k8s.io'
const EXEC = {stdin: 0, stdout: 1, stderr: 2, status: 3, resize: 4, close: 255}
const PORT = {data: 0, error: 1}

function exitCodeIn(report: string, {pod}: ContainerAddress): number | ClusterError {
  const status = parseObject<Status & {status: string}>(report)
  if (status?.status === 'Success') return 0
  const code = Number(status?.details?.causes?.find(({reason}) => reason === 'ExitCode')?.message)
  return code || new ClusterError(status?.message ?? `The session in pod ${pod} ended without an exit code`)
}

/** Returns the way to stop. */
function forwardInput(stdin: Readable, channels: Channels): () => void {
  let open = true
  const send = (chunk: Buffer | string): void => {
    stdin.pause()
    channels.send(EXEC.stdin, Buffer.isBuffer(chunk) ? chunk : Buffer.from(chunk), () => open && stdin.resume())
  }
  const end = (): void => {
    if (channels.protocol === V5) channels.send(EXEC.close, Buffer.of(EXEC.stdin))
  }
  if (stdin.readableEnded) end()
  stdin.on('data', send).on('end', end).on('error', end).resume()
  return () => {
    open = false
    stdin.off('data', send).off('end', end).off('error', end).pause()
  }
}

function forwardSize(terminal: NodeJS.WriteStream, channels: Channels): () => void {
  const send = (): void =>
    channels.send(EXEC.resize, Buffer.from(JSON.stringify({Width: terminal.columns, Height: terminal.rows})))
  send()
  terminal.on('resize', send)
  return () => terminal.off('resize', send)
}

/** A caller that has hung up starts nothing in the container, and does not wait for the server. */
function openStreams(
  requester: Requester,
  {namespace, pod, container}: ContainerAddress,
  subresource: 'exec' | 'attach',
  query: UrlQuery,
  signal: AbortSignal | undefined,
): Promise<Channels> {
  const path = pathOf(podPart(namespace, pod, subresource), {container, ...query})
  const opening = childController(requester.signal, signal)
  return Channels.open(requester, path, [V5, V4], opening.signal).finally(() => opening.abort())
}

/** Connects the streams to a new command, or with none given, to the container's own. */
export async function converse(
  requester: Requester,
  address: ContainerAddress,
  options: JoinOptions & {command?: string[]},
): Promise<number> {
  const {command, greeting, stdin, stdout, stderr, terminal, signal} = options
  const query = {command, stdin: Boolean(stdin), stdout: true, stderr: !terminal, tty: Boolean(terminal)}
  const channels = await openStreams(requester, address, command ? 'exec' : 'attach', query, signal)
  if (stdin && options.needsEndOfInput && channels.protocol !== V5) {
    channels.close()
    throw new ClusterError(
      'This API server cannot pass on the end of an input',
      'That takes Kubernetes 1.30, and any proxy before it to know v5.channel.k8s.io. Until then, use kubectl cp.',
    )
  }
  const stops = [terminal && forwardSize(terminal, channels)]
  if (greeting) channels.send(EXEC.stdin, Buffer.from(greeting))
  stops.push(stdin && forwardInput(stdin, channels))
  return new Promise<number>((resolve, reject) => {
    stops.push(signal && onAbort(signal, () => reject(signal.reason)))
    let report = ''
    let unwritten = 0
    const write = (output: ExecOutput, data: Buffer): void => {
      unwritten++
      const hasRoom = output.write(data, (error) => {
        // Nobody reads any more, as after `| head`.
        if (error) reject(error)
        if (--unwritten === 0) channels.resume()
      })
      if (!hasRoom) channels.pause()
    }
    channels.listen({
      onData: (channel, data) => {
        if (channel === EXEC.stdout) write(stdout, data)
        else if (channel === EXEC.stderr) write(stderr, data)
        else if (channel === EXEC.status) report += data
      },
      onClose: (error) => {
        const outcome = !report && error ? error : exitCodeIn(report, address)
        if (typeof outcome === 'number') resolve(outcome)
        else reject(outcome)
      },
    })
  }).finally(() => {
    for (const stop of stops) stop?.()
    channels.close()
  })
}

export async function attachToPod(
  requester: Requester,
  address: ContainerAddress,
  {stdout, stderr, hasTerminal = false, onOpen, signal}: AttachOptions,
): Promise<void> {
  const query = {stdout: true, stderr: !hasTerminal, tty: hasTerminal}
  const channels = await openStreams(requester, address, 'attach', query, signal)
  onOpen()
  let unhook = (): void => {}
  await new Promise<void>((resolve) => {
    channels.listen({
      onData: (channel, data) => {
        if (channel === EXEC.stdout) stdout(data)
        else if (channel === EXEC.stderr) stderr(data)
      },
      onClose: () => resolve(),
    })
    unhook = onAbort(signal, () => channels.close())
  })
  unhook()
}

export async function openPort(requester: Requester, namespace: string, pod: string, port: number): Promise<Duplex> {
  const channels = await Channels.open(requester, pathOf(podPart(namespace, pod, 'portforward'), {ports: port}), [V4])
  const connection = new Duplex({
    allowHalfOpen: false,
    read: () => channels.resume(),
    // If sending fails the socket is closing, and that reports the cause.
    write: (chunk: Buffer, _, done) => channels.send(PORT.data, chunk, () => done()),
    destroy: (error, done) => {
      channels.close()
      done(error)
    },
  })
  // Each channel begins with the port's number, in two bytes.
  const begun = new Set<number>()
  let complaint = ''
  channels.listen({
    onData: (channel, message) => {
      const data = begun.has(channel) ? message : message.subarray(2)
      begun.add(channel)
      if (channel === PORT.error) complaint += data
      else if (data.length > 0 && !connection.push(data)) channels.pause()
    },
    onClose: (error) => {
      if (complaint) connection.destroy(new ClusterError(`Cannot reach port ${port} of pod ${pod}: ${complaint}`))
      else if (error) connection.destroy(error)
      else connection.push(null)
    },
  })
  // A failure that comes before the caller listens stays in the stream.
  return connection.on('error', () => {})
}
