import {homedir} from 'node:os'
import {isAbsolute, join} from 'node:path'

export function stateFolder(name: 'backups' | 'history'): string {
  const configured = process.env.XDG_STATE_HOME ?? ''
  return join(isAbsolute(configured) ? configured : join(homedir(), '.local', 'state'), 'trainctl', name)
}
