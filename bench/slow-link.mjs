// A loopback TCP relay that delays every byte, as a long link does, handshakes included.
import {once} from 'node:events'
import {connect, createServer} from 'node:net'

export async function slowLink(server, roundTripMs) {
  const {hostname, port} = new URL(server)
  const relay = (from, to, notBefore) => {
    let queue = Promise.resolve()
    const later = (action) => {
      const due = Math.max(performance.now(), notBefore) + roundTripMs / 2
      queue = queue.then(() => new Promise((resolve) => setTimeout(resolve, due - performance.now()))).then(action)
    }
    from.setNoDelay(true)
    from.on('data', (chunk) => later(() => to.write(chunk)))
    from.on('close', () => later(() => to.destroy()))
    from.on('error', () => to.destroy())
  }
  const listener = createServer((near) => {
    const far = connect(Number(port), hostname)
    // The TCP handshake costs a round trip before the first byte can leave.
    relay(near, far, performance.now() + roundTripMs)
    relay(far, near, 0)
  })
  await once(listener.listen(0, '127.0.0.1'), 'listening')
  return {server: `https://127.0.0.1:${listener.address().port}`, close: () => listener.close()}
}
