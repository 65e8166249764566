import type {LogLine} from '../../api/log-line'
import type {Cluster, ContainerAddress, LogOptions} from '../cluster'
import {ClusterError} from '../errors'
import {Fault} from '../http/failures'
import {LogSplitter} from './log-lines'

const MOST_TRIES = 4

/** A log as it is now, in memory. Bound it with `tailLines`. */
export async function readLogTail(
  cluster: Pick<Cluster, 'openLog'>,
  address: ContainerAddress,
  options: Omit<LogOptions, 'follow'>,
): Promise<LogLine[]> {
  for (let tries = 1; ; tries++) {
    const stream = await cluster.openLog(address, {...options, follow: false})
    const splitter = new LogSplitter()
    const batches: LogLine[][] = []
    try {
      for await (const chunk of stream) batches.push(splitter.push(chunk))
    } catch (error) {
      if (error instanceof Fault && error.persistence === 'passing' && tries < MOST_TRIES) continue
      throw error
    }
    const {line, complaint} = splitter.end()
    const lines = batches.flat().concat(line ?? [])
    if (complaint && lines.length === 0 && !options.limitBytes)
      throw new ClusterError(`The node cannot give the log: ${complaint}`)
    return lines
  }
}
