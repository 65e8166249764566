import {PassThrough, Readable} from 'node:stream'
import {text} from 'node:stream/consumers'
import {expect, it} from 'vitest'
import {type WebSocket, WebSocketServer} from 'ws'
import {loopbackApi, status} from '../loopback-api'

const ADDRESS = {namespace: 'ml', pod: 'p', container: 'c'}
const frame = (channel: number, data: string) => Buffer.concat([Buffer.of(channel), Buffer.from(data)])
const outputs = () => ({stdout: new PassThrough(), stderr: new PassThrough()})

async function serving(session: (socket: WebSocket) => void, timeouts = {}, autoPong = true) {
  const api = await loopbackApi(status(404))
  const asked: Array<string | undefined> = []
  new WebSocketServer({server: api.listener, autoPong}).on('connection', (socket, {url, headers}) => {
    asked.push(url, headers.authorization)
    session(socket)
  })
  return {asked, cluster: await api.connect({kubeconfig: api.config({token: 't'})}, {timeouts})}
}

it('exec carries each stream, the end of stdin and the exit code', async () => {
  const {asked, cluster} = await serving((socket) =>
    socket.on('message', (message: Buffer) => {
      if (message[0] === 0) return socket.send(frame(1, `got ${message.subarray(1)}`))
      socket.send(frame(2, 'closed'))
      socket.send(frame(3, JSON.stringify({details: {causes: [{reason: 'ExitCode', message: '42'}]}})))
      return socket.close()
    }),
  )
  const {stdout, stderr} = outputs()
  expect(await cluster.exec(ADDRESS, {command: ['a b', ''], stdin: Readable.from(['in']), stdout, stderr})).toBe(42)
  expect([await text(stdout.end()), await text(stderr.end())]).toEqual(['got in', 'closed'])
  expect(asked).toEqual([
    '/api/v1/namespaces/ml/pods/p/exec?container=c&command=a+b&command=&stdin=true&stdout=true&stderr=true',
    'Bearer t',
  ])
})

it.each([
  ['closed', (socket: WebSocket) => socket.close(), 'without an exit code'],
  ['cut', (socket: WebSocket) => socket.terminate(), 'the connection was lost'],
  ['silent', () => {}, 'did not answer in time'],
])('a session that is %s is never a success', async (kind, session, problem) => {
  const {cluster} = await serving(session, kind === 'silent' ? {ping: 20} : {}, false)
  await expect(cluster.exec(ADDRESS, {command: ['true'], ...outputs()})).rejects.toThrow(problem)
})

it('a caller that has hung up starts nothing in the container', async () => {
  const {asked, cluster} = await serving(() => {})
  const options = {...outputs(), signal: AbortSignal.abort(new Error('hung up'))}
  await expect(cluster.exec(ADDRESS, {command: ['true'], ...options})).rejects.toThrow('hung up')
  await expect(cluster.join(ADDRESS, {greeting: 'go', ...options})).rejects.toThrow('hung up')
  expect(asked).toEqual([])
})

it("a refused exec has the server's reason", async () => {
  const cluster = await (await loopbackApi(status(403, 'may not exec'))).connect()
  await expect(cluster.exec(ADDRESS, {command: ['true'], ...outputs()})).rejects.toMatchObject({
    status: 403,
    message: 'may not exec',
  })
})

it("a port's stream is without the protocol's prefixes", async () => {
  const {cluster} = await serving((socket) => {
    for (const channel of [0, 1]) socket.send(frame(channel, 'P\0'))
    socket.on('message', (message: Buffer) => socket.send(message, () => socket.close()))
  })
  const connection = await cluster.openPort('ml', 'p', 80)
  connection.write('echo')
  expect(await text(connection)).toBe('echo')
})
