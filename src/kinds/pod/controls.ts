import {type Controls, USUAL_CONTROLS} from '../controls'

export const lonePodControls: Controls = {
  ...USUAL_CONTROLS,
  roles: () => [],
  resize: () => 'it is a single pod',
  hostInfixes: () => [],
  switchTo: () => ({whyNot: {message: 'A Pod cannot be suspended', hint: 'Delete it, or run it as a Job.'}}),
}
