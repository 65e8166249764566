export const EXIT = {
  done: 0,
  jobFailed: 1,
  invalid: 2,
  timeout: 3,
  stuck: 4,
  notFound: 5,
  conflict: 6,
  cluster: 7,
  bug: 70,
  hungUp: 129,
  interrupted: 130,
  outputClosed: 141,
  terminated: 143,
} as const

export const EXIT_MEANINGS: Record<keyof typeof EXIT, string> = {
  done: 'Done: the goal was reached',
  jobFailed: 'The job failed',
  invalid: 'Bad usage or an invalid manifest',
  timeout: 'A time limit passed',
  stuck: 'Stuck: waiting will not help',
  notFound: 'No such job, or it was deleted or replaced before it ended',
  conflict: 'The name is taken, or someone else changed the job first',
  cluster: 'The cluster is unreachable, refuses the request, or does not serve the kind',
  bug: 'A bug in trainctl',
  hungUp: 'Stopped by SIGHUP, as when a terminal closes; the job goes on',
  interrupted: 'Interrupted by Ctrl-C; the job goes on',
  outputClosed: 'The reader of the output left before the wait ended; the job goes on',
  terminated: 'Stopped by SIGTERM; the job goes on',
}

/** One code for several jobs: 7 and above outrank the jobs' own codes, and otherwise the lowest non-zero one wins. */
export function combineExitCodes(codes: number[]): number {
  const highest = codes.reduce((a, b) => Math.max(a, b), EXIT.done)
  if (highest >= EXIT.cluster) return highest
  return codes.reduce((lowest, code) => (code !== EXIT.done && code < lowest ? code : lowest), highest)
}
