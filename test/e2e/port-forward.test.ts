import {once} from 'node:events'
import {createServer} from 'node:http'
import type {AddressInfo} from 'node:net'
import {eventually, expect, expectRefusal, held, job, kubeletTest, localTest, type Sandbox} from '../support/harness'

async function forward(sandbox: Sandbox, port: number) {
  const command = sandbox.start(`port-forward train :${port}`)
  await command.waitFor(/Forwarding from 127\.0\.0\.1:\d+ -> worker-0:\d+\n/)
  const local = Number(/:(\d+) ->/.exec(command.stdout)?.[1])
  const get = async () => (await fetch(`http://127.0.0.1:${local}/`)).text()
  return {command, local, get}
}

// The local node's pods share this machine's loopback address, so the test itself can be the pod's server.
localTest('serves on loopback, outlives a failed connection, and ends with the job', async ({sandbox}) => {
  const page = 'scalars '.repeat(200_000)
  const server = createServer((_, response) => response.end(page)).listen(0, '127.0.0.1')
  await once(server, 'listening')
  const {port} = server.address() as AddressInfo
  await sandbox.createRunning(job({ranks: 1, script: held()}))
  const {command, local, get} = await forward(sandbox, port)
  expect((await Promise.all([get(), get(), get()])).map((text) => text === page)).toEqual([true, true, true])
  expectRefusal(await sandbox.trainctl(`port-forward train ${local}:${port}`), 2, 'in use', `:${port}`)
  expectRefusal(await sandbox.trainctl('port-forward train 70000'), 2, 'not a port')

  server.close().closeAllConnections()
  await eventually('a refused connection', () =>
    get().then(
      () => false,
      () => command.stderr.includes(`port ${port}`),
    ),
  )
  await sandbox.release()
  expect(await command.done).toMatchObject({code: 0, stderr: expect.stringMatching('forwarding ends')})
})

kubeletTest("reaches a pod's own loopback address, and its replacement's", async ({sandbox}) => {
  const script = `mkdir /tmp/site; hostname -i > /tmp/site/index.html; httpd -p 127.0.0.1:6006 -h /tmp/site\n${held()}`
  await sandbox.createRunning(job({ranks: 1, script, spec: {backoffLimit: 1}}))
  const {get} = await forward(sandbox, 6006)
  const first = await eventually('the page', () => get().catch(() => ''))
  await sandbox.release('train', {code: 1})
  const second = await eventually('another page', async () =>
    [await get().catch(() => '')].find((page) => page !== first),
  )
  expect(second).toMatch(/^[\d.:a-f]+\s*$/)
})
