import {pause} from '../../cluster/cancellation'
import {RECONNECT_MS} from '../../cluster/timeouts'

/** Gives a broken watch the time of one more try to come back. It returns then, whether it has or not. */
export async function sitOutOutage(isBroken: () => boolean, signal: AbortSignal): Promise<void> {
  const giveUpAt = Date.now() + RECONNECT_MS
  while (isBroken() && Date.now() < giveUpAt) await pause(100, signal)
}
