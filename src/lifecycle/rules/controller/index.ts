import type {Rule} from '../../situation'
import {controllerSilent, controllerWedged} from './idle-controller'
import {nameClash} from './name-clash'
import {haltedByPolicy, operatorFailure} from './operator-verdict'
import {podsOutliveJob} from './pods-outlive-job'
import {routineEvents} from './routine-events'
import {runningConditionMissing} from './running-condition-missing'
import {staleStatus} from './stale-status'
import {unearnedSuccess} from './unearned-success'
import {validationFailed} from './validation-failed'

export const CONTROLLER_RULES: Rule[] = [
  validationFailed,
  controllerWedged,
  nameClash,
  haltedByPolicy,
  operatorFailure,
  unearnedSuccess,
  staleStatus,
  controllerSilent,
  podsOutliveJob,
  runningConditionMissing,
  routineEvents,
]
