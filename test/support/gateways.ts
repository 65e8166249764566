// What may stand between trainctl and the API server, each on loopback and leading to the test's cluster.
import {once} from 'node:events'
import http from 'node:http'
import https from 'node:https'
import net from 'node:net'
import type {Duplex} from 'node:stream'
import tls from 'node:tls'
import {createAuthority} from '../cluster/certificates.mjs'
import type {Sandbox} from './sandbox'
import {cluster} from './test-cluster'

const API = new URL(cluster.access.server)
const API_ADDRESS = {host: API.hostname, port: Number(API.port)}

/** Listens on loopback until the test ends, and gives the port. */
export async function listen(sandbox: Sandbox, server: net.Server) {
  const sockets = new Set<net.Socket>()
  server.on('connection', (socket) => sockets.add(socket.on('error', () => {})))
  sandbox.onClose(() => {
    server.close()
    for (const socket of sockets) socket.destroy()
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  return (server.address() as net.AddressInfo).port
}

function join(client: Duplex, upstream: Duplex) {
  upstream.on('error', () => client.destroy())
  client.on('error', () => {}).on('close', () => upstream.destroy())
  client.pipe(upstream).pipe(client)
}

/** Takes CONNECT from ann, whose password is p@ss. Whatever is asked for, it leads to the API server. */
export async function httpProxy(sandbox: Sandbox, scheme: 'http' | 'https' = 'http') {
  const authority = createAuthority('proxy-authority')
  const server = scheme === 'https' ? https.createServer(authority.issue('proxy')) : http.createServer()
  const asked: string[] = []
  server.on('connect', ({url = '', headers}, client) => {
    asked.push(url)
    if (headers['proxy-authorization'] !== `Basic ${btoa('ann:p@ss')}`)
      return void client.end('HTTP/1.1 407 No\r\n\r\n')
    client.write('HTTP/1.1 200 OK\r\n\r\n')
    join(client, net.connect(API_ADDRESS))
  })
  return {asked, ca: authority.cert, url: `${scheme}://ann:p%40ss@127.0.0.1:${await listen(sandbox, server)}`}
}

export async function socksProxy(sandbox: Sandbox) {
  const asked: Buffer[] = []
  const server = net.createServer((client) => {
    client.once('data', () => {
      client.write(Buffer.of(5, 0))
      client.once('data', (request) => {
        asked.push(request)
        client.write(Buffer.of(5, 0, 0, 1, 0, 0, 0, 0, 0, 0))
        join(client, net.connect(API_ADDRESS))
      })
    })
  })
  return {asked, url: `socks5://127.0.0.1:${await listen(sandbox, server)}`}
}

/** Serves the API under a path, with an authority of its own, as Rancher does. `strays` are requests for any other. */
export async function prefixGateway(sandbox: Sandbox, prefix: string) {
  const authority = createAuthority('gateway-authority')
  const server = https.createServer(authority.issue('gateway'))
  const upstream = {...API_ADDRESS, ca: cluster.access.ca, servername: 'localhost'}
  const strays: string[] = []
  const pathOf = (url = '') => {
    if (!url.startsWith(`${prefix}/`)) strays.push(url)
    return url.slice(prefix.length)
  }
  server.on('request', (incoming, response) => {
    const {method, headers, url} = incoming
    const outgoing = https.request({...upstream, method, headers, path: pathOf(url)}, (answer) => {
      response.writeHead(answer.statusCode ?? 502, answer.headers).flushHeaders()
      answer.on('error', () => response.destroy()).pipe(response)
    })
    response.on('close', () => outgoing.destroy())
    incoming.pipe(outgoing.on('error', () => response.destroy()))
  })
  server.on('upgrade', ({method, headers, url}, client) => {
    const socket = tls.connect(upstream)
    const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}\r\n`)
    socket.write(`${method} ${pathOf(url)} HTTP/1.1\r\n${lines.join('')}\r\n`)
    join(client, socket)
  })
  return {strays, ca: authority.cert, server: `https://127.0.0.1:${await listen(sandbox, server)}${prefix}`}
}
