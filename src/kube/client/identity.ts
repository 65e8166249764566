import {createHash} from 'node:crypto'
import {readPem} from './auth/kubeconfig-file'
import type {Target} from './auth/target'

/** What tells two clusters behind one URL apart, as far as the kubeconfig can. */
export interface ClusterIdentity {
  readonly id: string
  /** The URL is of a kind that many clusters have, such as a tunnel's. */
  isUrlShared: boolean
  /** The same kubeconfig cannot lead to another cluster. */
  isCertain: boolean
}

const THIS_MACHINE = /^(localhost|127\.|0\.0\.0\.0|\[::1?\])|\.localhost$/
const PRIVATE_NETWORK = /^(10\.|192\.168\.|172\.(1[6-9]|2\d|3[01])\.|\[f[cd]|kubernetes(\.|$))|\.(internal|local)$/

/** A cluster is known by its certificate authority. Where a shared URL has none, only the context is left to go by. */
export function identityOf({server, context, cluster, user}: Target): ClusterIdentity {
  const {hostname} = new URL(server)
  const isUrlShared = THIS_MACHINE.test(hostname) || PRIVATE_NETWORK.test(hostname)
  const authority = authorityOf(cluster)
  const isCertain = authority !== '' || !isUrlShared
  const marks = isCertain ? [authority, cluster.serverName] : [context, user.file, cluster.proxyUrl]
  let id: string | undefined
  return {
    // Many commands never ask, and are spared loading the hash.
    get id(): string {
      id ??= createHash('sha256')
        .update(JSON.stringify([server, ...marks]))
        .digest('hex')
      return id.slice(0, 16)
    },
    isUrlShared,
    isCertain,
  }
}

/** It is the same whether the kubeconfig holds it or names a file, and however its lines end. */
function authorityOf({caData, caFile}: Target['cluster']): string {
  try {
    return String(readPem(caData, caFile) ?? '').replace(/\s/g, '')
  } catch {
    // The first request reports a file that cannot be read.
    return ''
  }
}
