import {shellLine} from '../text/shell'
import type {Finding} from './findings'

/** Of kubectl's commands, these two never reach a cluster. */
const KUBECTL_LINE = /^ {2}kubectl (?!kustomize |config ).*$/gm

/** Advice, then the command that goes with it on a line of its own. */
export function hintOf(advice: string, ...commands: string[]): string {
  return [advice, ...commands.map((command) => `  ${command}`)].join('\n')
}

/** Pasted without the flags that chose the cluster, a `kubectl delete` in a hint would hit another one. */
export function aimedAt<T extends Finding>(connectionFlags: string[], finding: T): T {
  if (connectionFlags.length === 0 || !finding.hint) return finding
  const flags = ` ${shellLine(...connectionFlags)}`
  return {...finding, hint: finding.hint.replace(KUBECTL_LINE, (line) => line + flags)}
}
