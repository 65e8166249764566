import type {Rule} from '../../situation'
import {controllerSilent, controllerWedged, neverResumed, roleNeverMade} from './idle-controller'
import {invalidServiceName} from './invalid-service-name'
import {nameClash} from './name-clash'
import {haltedByPolicy, operatorFailure, operatorObstacle} from './operator-reports'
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
  invalidServiceName,
  haltedByPolicy,
  operatorFailure,
  operatorObstacle,
  unearnedSuccess,
  staleStatus,
  controllerSilent,
  neverResumed,
  roleNeverMade,
  podsOutliveJob,
  runningConditionMissing,
  routineEvents,
]
