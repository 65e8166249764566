import type {Sandbox} from './sandbox'

export function trainctlOnPath(sandbox: Sandbox) {
  return {PATH: sandbox.env.PATH}
}
