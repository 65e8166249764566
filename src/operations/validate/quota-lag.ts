import {pause} from '../../base/cancellation'
import {isOverQuota} from '../../validate/refusal/refusals'

/** A quota's count and a webhook's cache trail the change that lifts their refusal. */
export const CATCH_UP_MS = 20_000

/** Repeats a write whose refusal `mayClear`, for as long as a quota may still count what has been deleted. */
export async function despiteQuotaLag<T>(
  lagMs: number,
  signal: AbortSignal,
  write: () => Promise<T>,
  mayClear: (error: unknown) => boolean = isOverQuota,
): Promise<T> {
  const giveUpAt = Date.now() + lagMs
  for (let delay = 50; ; delay = Math.min(1000, delay * 2)) {
    try {
      return await write()
    } catch (error) {
      if (!mayClear(error) || Date.now() >= giveUpAt) throw error
    }
    await pause(delay, signal)
  }
}
