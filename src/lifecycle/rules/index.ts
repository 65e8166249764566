import type {Rule} from '../situation'
import {accessLimited} from './access-limited'
import {CONTROLLER_RULES} from './controller'
import {idleManifest} from './idle-manifest'
import {leftoverPods} from './leftover-pods'
import {POD_RULES} from './pods'
import {PROGRESS_RULES} from './progress'
import {QUEUE_RULES} from './queue'

/** Within one severity the earlier rule leads, so causes come before what they bring about. */
export const RULES: Rule[] = [
  leftoverPods,
  ...QUEUE_RULES,
  ...POD_RULES,
  idleManifest,
  ...CONTROLLER_RULES,
  ...PROGRESS_RULES,
  accessLimited,
]
