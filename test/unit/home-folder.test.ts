import {expect, test, vi} from 'vitest'
import {kubeconfigFiles} from '../../src/cluster/auth/target'
import {stateFolder} from '../../src/store/state-folder'

vi.mock('node:os', () => ({
  homedir: () => {
    throw new Error('ENOENT: no such file or directory, uv_os_homedir')
  },
}))

test('a uid with no passwd entry and no HOME has the root for its home', () => {
  vi.stubEnv('XDG_STATE_HOME', '')
  expect(kubeconfigFiles(undefined, {})).toEqual(['/.kube/config'])
  expect(stateFolder('history')).toBe('/.local/state/trainctl/history')
})
