import {onFirstUse} from '../../base/remembered'
import {isNoise} from '../logs/activity'
import {lastRedrawOf} from '../logs/untangle'

/** Something that a log repeats in vain. */
export interface DeadEnd {
  /** The words that follow "no progress" in the summary. */
  headline: string
  advice?: string
  line: string
  /** It is a warning after this long. Without it, the job may well be at work beside the loop. */
  sureAfterMs?: number
}

/** An autoscaler may still be bringing the node, or DNS the name. A server may take longer to load its model. */
const [PEER_MS, SERVER_MS] = [120_000, 600_000]
const LONGEST = 1000

/** These need not be seen twice. */
// biome-ignore format: one row per dead end
const KNOWN = [
  {pattern: /No available node types can fulfill|resource request cannot be scheduled right now|no node type can fulfill/i, headline: 'no Ray node can fulfill a resource request', advice: 'Ask for less in the Ray program, or add a worker group that has those resources.', sureAfterMs: PEER_MS},
  {pattern: /Name or service not known|Temporary failure in name resolution|can't resolve|Could not resolve host/i, headline: 'a name does not resolve', advice: 'Check the name, and that a headless Service selects the pods.', sureAfterMs: PEER_MS},
  {pattern: /client socket has failed to connect|TCP client failed to connect|Waiting in store based barrier|Still waiting for .{0,40}(peers?|ranks?|workers?)/i, headline: 'it waits for a peer that does not come', advice: 'Check MASTER_ADDR, the port and the number of ranks, and that no network policy or service mesh stands between the pods.', sureAfterMs: PEER_MS},
]

/** These count from the second time that a line says the same. The first match decides. */
// biome-ignore format: one row per sort of loop
const LOOPS = [
  {pattern: /Connection ?refused|No route to host|(network|host) is unreachable|(failed|unable|could not|couldn't|cannot|can't) (to )?(connect|reach|establish)|connect(ion)? (to \S{1,200} )?(failed|timed out)|(NCCL|c10d|gloo|rendezvous).{0,300}(reset by peer|closed by|socket has timed out)/i, headline: 'it tries to connect again and again', advice: 'Check the address, that something listens there, and that no network policy stands between.', sureAfterMs: SERVER_MS},
  {pattern: /\bretr(y|ying|ies)\b|\btry(ing)? again|reconnect|\battempt #?\d|\bback(ing)?[ -]?off\b/i, headline: 'it logs only retries'},
  {pattern: /\bwaiting (for|on|to|until)\b|\bnot (yet )?(ready|up|available)\b/i, headline: 'it logs only that it waits'},
]
/** What else one turn of a loop prints. */
const IN_A_TURN = /error|exception|fail|connecting|trying|sleeping|checking|^(Server|Address):/i
/** Trackers retry in a thread of their own while the training goes on, and a server in the pod may still be starting. */
const MAY_BE_BESIDE = /wandb|mlflow|comet|neptune|clearml|sentry|telemetry|otlp|posthog|\blocalhost\b|127\.0\.0\.1/i

/** Figures that differ from one try to the next: times, ports, addresses in memory, the count of tries and the pause. */
const ofTheTry = onFirstUse(
  () =>
    new RegExp(
      [
        String.raw`\d{4}[-/]\d\d[-/]\d\d|\b[IWEF]\d{3,4}(?= \d)|\d{1,2}:\d\d(:\d\d)?([.,]\d{1,9})?|\b\d{10}(\.\d{1,9})?\b`,
        String.raw`0x[\da-f]{1,16}|(?<=[\]a-z]|\.\d{1,3})[:<]\d{4,5}\b|\b(fd|pid)[= ]\d{1,9}`,
        String.raw`\b(try|tries|retry(ing)?|retries|attempts?|total|time\(s\))\W{1,3}\d{1,9}|\b\d{1,9} (more )?(time|tries|retries|attempts)`,
        String.raw`(?<![\d.])[\d.]{1,20} ?(ms|s|m|secs?|seconds?|mins?|minutes?)\b|\(\d{1,6}\/\d{1,6}\)\W{0,3}$`,
      ].join('|'),
      'gi',
    ),
)

/**
 * Finds the lines of a log that say nothing new. Any other figure that differs is news, so a job that names the shard
 * which it retries still makes progress.
 */
export class DeadEnds {
  private said = new Set<string>()
  /** The training has gone on beside these before. */
  private readonly outlived = new Set<string>()
  private hasWorked = false
  private current: DeadEnd | undefined

  /** `isFurther`: the line tells of a new step. */
  take(whole: string, isFurther: boolean): DeadEnd | undefined {
    if (isFurther) {
      if (this.hasWorked) for (const gist of this.said) this.outlived.add(gist)
      this.said = new Set()
      this.hasWorked = true
      this.current = undefined
    } else if (whole.trim()) this.current = this.deadEndOf(whole)
    return this.current
  }

  private deadEndOf(whole: string): DeadEnd | undefined {
    const text = whole.slice(0, LONGEST)
    const known = KNOWN.find(({pattern}) => pattern.test(text))
    const row = known ?? LOOPS.find(({pattern}) => pattern.test(text))
    if (!row && !isNoise(text.replace(/^\[\w{1,40}\]: ?/, '')) && !IN_A_TURN.test(text)) return undefined
    const gist = text.replace(ofTheTry(), '')
    const isRepeat = this.said.has(gist)
    this.said.add(gist)
    if (!known && !isRepeat) return undefined
    // Of the lines of one turn, the one that says the most stands for the loop.
    if (!row || (!known && this.current?.sureAfterMs)) return this.current
    const {headline, advice, sureAfterMs} = row
    const isBeside = MAY_BE_BESIDE.test(text) || this.outlived.has(gist)
    return {headline, advice, line: lastRedrawOf(whole), sureAfterMs: isBeside ? undefined : sureAfterMs}
  }
}
