import {isAbsolute, join} from 'node:path'
import {homeFolder} from '../home-folder'

export function stateFolder(name: 'backups' | 'history'): string {
  const configured = process.env.XDG_STATE_HOME ?? ''
  return join(isAbsolute(configured) ? configured : join(homeFolder(), '.local', 'state'), 'trainctl', name)
}
