import {statSync} from 'node:fs'
import {ClusterError} from '../errors'
import {type Credential, obtainCredential, type SourceOptions} from './credential-sources'
import {readKubeconfig, type UserEntry} from './kubeconfig-file'
import type {Target} from './target'

const RETRY_RENEWAL_MS = 10_000

/** The user as its kubeconfig defines it now, provided that the file still holds this server. */
function reread({user, cluster}: Target): UserEntry | undefined {
  try {
    // A pipe, as in `--kubeconfig <(...)`, can be read only once.
    const config = user.file && statSync(user.file).isFile() ? readKubeconfig(user.file) : undefined
    const servers = [...(config?.clusters.values() ?? [])].map(({server}) => server)
    return servers.includes(cluster.server) ? config?.users.get(user.name) : undefined
  } catch {
    return undefined
  }
}

export function sameIdentity(a: Credential, b: Credential): boolean {
  return a.authorization === b.authorization && String(a.tls.cert) === String(b.tls.cert)
}

/** Keeps one credential for all requests, and renews it, one renewal at a time, when it expires or is refused. */
export class Credentials {
  private held: Credential | undefined
  private renewal: Promise<Credential> | undefined
  private firstFailure: {error: ClusterError; until: number} | undefined
  private userOnDisk: string

  constructor(
    private target: Target,
    private readonly options: SourceOptions,
  ) {
    this.userOnDisk = JSON.stringify(target.user)
  }

  async current(): Promise<Credential> {
    if (this.held && this.held.expiresAt > Date.now()) return this.held
    // A login that has just failed is not put to the user again by each request that follows.
    if (this.firstFailure && this.firstFailure.until > Date.now()) throw this.firstFailure.error
    this.renewal ??= this.renew().finally(() => {
      this.renewal = undefined
    })
    return this.renewal
  }

  /** The server answered 401 to this one. */
  refused(credential: Credential): void {
    if (credential === this.held && !credential.renewalFailure) credential.expiresAt = 0
  }

  private async renew(): Promise<Credential> {
    if (this.held) this.adoptNewLogin()
    try {
      this.held = await obtainCredential(this.target, this.options)
    } catch (error) {
      if (!(error instanceof ClusterError)) throw error
      const until = Date.now() + RETRY_RENEWAL_MS
      if (!this.held) {
        this.firstFailure = {error, until}
        throw error
      }
      // A plugin also fails when the network is down. Going on with the old credential tells the two apart: the
      // failure counts only once the server is reached and answers 401.
      this.held = {...this.held, expiresAt: until, renewalFailure: error}
    }
    return this.held
  }

  /** Logging in again from another terminal rewrites the kubeconfig, and rescues a wait that is under way. */
  private adoptNewLogin(): void {
    const user = reread(this.target)
    if (!user || JSON.stringify(user) === this.userOnDisk) return
    this.userOnDisk = JSON.stringify(user)
    this.target = {...this.target, user}
  }
}
