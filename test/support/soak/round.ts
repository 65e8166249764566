import type {FaultProxy} from '../fault-proxy'
import {proxied} from '../proxied'
import type {Sandbox} from '../sandbox'
import {Bystanders} from './bystanders'
import {Dice} from './dice'
import {Storm} from './storm'

export interface Round {
  sandbox: Sandbox
  dice: Dice
  proxy: FaultProxy
  storm: Storm
  bystanders: Bystanders
}

export interface Outcome {
  /** A TTL of 0 removed the job unseen. */
  isVerdictLost: boolean
}

export type Scenario = (round: Round) => Promise<Outcome> | Promise<void>
export type Tally = Awaited<ReturnType<typeof playRound>>

const SKEWS_MS = [0, 0, 0, 0, 90_000, -90_000, 3_600_000, -3_600_000]

/** Plays a scenario among bystanders, and half of the time with a wrong clock. */
export async function playRound(scenario: Scenario, sandbox: Sandbox, seed: number, {hasSilence = false} = {}) {
  const dice = new Dice(seed)
  const skewMs = dice.pick(SKEWS_MS)
  if (skewMs) Object.assign(sandbox.env, {SKEW_MS: String(skewMs)})
  const bystanders = new Bystanders(sandbox)
  const [proxy] = await Promise.all([proxied(sandbox), bystanders.surround()])
  const storm = new Storm(sandbox, proxy, dice, hasSilence)
  try {
    const outcome = await scenario({sandbox, dice, proxy, storm, bystanders})
    return {...storm.tally(), skewed: skewMs ? 1 : 0, lostVerdicts: outcome?.isVerdictLost ? 1 : 0}
  } finally {
    // The worst failure, so it takes the place of any other.
    await bystanders.expectUntouched()
  }
}
