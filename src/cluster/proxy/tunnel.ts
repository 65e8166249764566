import {once} from 'node:events'
import {request} from 'node:http'
import {isIP, type Socket} from 'node:net'
import {unescape as percentDecode} from 'node:querystring'
import {hostOf, portOf} from './proxy-choice'

const SOCKS = {version: 5, noLogin: 0, password: 2, connect: 1, ipv4: 1, name: 3, ipv6: 4}

/** The proxy answered, and the answer was no. */
export class TunnelRefused extends Error {
  constructor(
    message: string,
    readonly lasting: boolean,
  ) {
    super(message)
  }
}

/** Exactly that many bytes, so that what follows the handshake stays in the socket. */
function take(socket: Socket, length: number): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const settle = (outcome: Buffer | Error): void => {
      socket.off('readable', tryRead).off('close', closed)
      if (outcome instanceof Error) reject(outcome)
      else resolve(outcome)
    }
    const closed = (): void => settle(socket.errored ?? new TunnelRefused('it closed the connection', false))
    const tryRead = (): void => {
      const bytes: Buffer | null = socket.read(length)
      if (bytes?.length === length) settle(bytes)
      else if (socket.destroyed) closed()
    }
    socket.on('readable', tryRead).on('close', closed)
    tryRead()
  })
}

async function httpConnect(socket: Socket, proxy: URL, server: URL): Promise<void> {
  const path = `${server.hostname}:${portOf(server)}`
  const login = Buffer.from(percentDecode(`${proxy.username}:${proxy.password}`)).toString('base64')
  const headers = {
    Host: path,
    Connection: 'keep-alive',
    ...(proxy.username && {'Proxy-Authorization': `Basic ${login}`}),
  }
  const asking = request({method: 'CONNECT', path, headers, createConnection: () => socket}).end()
  const [{statusCode: status}] = await once(asking, 'connect').catch((error: NodeJS.ErrnoException) => {
    if (error.code?.startsWith('HPE_')) throw new TunnelRefused('it does not speak HTTP', true)
    throw socket.errored ?? new TunnelRefused('it closed the connection', false)
  })
  if (status === 407) throw new TunnelRefused('it wants a valid user and password (HTTP 407)', true)
  if (status !== 200) throw new TunnelRefused(`it answered HTTP ${status}`, status < 500 && status !== 429)
}

function withLength(text: string): number[] {
  const bytes = Buffer.from(text)
  return [bytes.length, ...bytes]
}

/** RFC 1928 and 1929. The proxy resolves the name, as it does for kubectl. */
async function socksConnect(socket: Socket, proxy: URL, server: URL): Promise<void> {
  const methods = proxy.username ? [SOCKS.noLogin, SOCKS.password] : [SOCKS.noLogin]
  socket.write(Buffer.from([SOCKS.version, methods.length, ...methods]))
  const [version, method] = await take(socket, 2)
  if (version !== SOCKS.version) throw new TunnelRefused('it does not speak SOCKS5', true)
  let admitted = method === SOCKS.noLogin
  if (method === SOCKS.password) {
    socket.write(
      Buffer.from([1, ...[proxy.username, proxy.password].flatMap((part) => withLength(percentDecode(part)))]),
    )
    admitted = (await take(socket, 2))[1] === 0
  }
  if (!admitted) throw new TunnelRefused('it wants a valid user and password', true)

  const [host, port] = [hostOf(server), portOf(server)]
  const address = isIP(host) === 4 ? [SOCKS.ipv4, ...host.split('.').map(Number)] : [SOCKS.name, ...withLength(host)]
  socket.write(Buffer.from([SOCKS.version, SOCKS.connect, 0, ...address, port >> 8, port & 0xff]))
  const [, outcome, , addressType] = await take(socket, 4)
  if (outcome !== 0) throw new TunnelRefused(`it could not connect (SOCKS reply ${outcome})`, false)
  const boundLength =
    addressType === SOCKS.name ? (await take(socket, 1)).readUint8() : addressType === SOCKS.ipv6 ? 16 : 4
  await take(socket, boundLength + 2)
}

/** Turns a connection to a proxy into one to the server. Destroying the socket abandons the attempt. */
export function openTunnel(socket: Socket, proxy: URL, server: URL): Promise<void> {
  return (proxy.protocol.startsWith('socks') ? socksConnect : httpConnect)(socket, proxy, server)
}
