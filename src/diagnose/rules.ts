import {nameClash} from './controller/name-clash'
import {controllerWedged, haltedByPolicy, operatorFailure, operatorObstacle} from './controller/operator-reports'
import {ownStatus} from './controller/own-status'
import {podsOutliveJob, runningConditionMissing, staleStatus} from './controller/status-mismatch'
import {invalidServiceName, validationFailed} from './controller/validation-failed'
import {overdueHandOvers} from './handover/overdue'
import {idleManifest} from './idle-manifest'
import {missingSources} from './missing-sources'
import {podFindings} from './pod-rules'
import {hiddenBar} from './progress/hidden-bar'
import {lossNotFinite} from './progress/loss-not-finite'
import {rankQuiet} from './progress/rank-quiet'
import {settingUp} from './progress/setting-up'
import {stalled} from './progress/stalls'
import {gpuUnused, rdmaUnused} from './progress/unused-hardware'
import {gangFindings} from './queue/gangs/gang-findings'
import {kueueFindings} from './queue/kueue/kueue-findings'
import {topologyGateStuck} from './queue/kueue/topology-gate-stuck'
import type {Diagnosis, Situation} from './situation'
import {leftoverPods} from './start/leftover-pods'
import {doubtedSuccess, uncheckedSuccess} from './success/unearned-success'

/** Within one severity the earlier rule leads, so causes come before what they bring about. */
export const RULES: ((situation: Situation) => Diagnosis[])[] = [
  leftoverPods,
  overdueHandOvers,
  kueueFindings,
  topologyGateStuck,
  gangFindings,
  podFindings,
  idleManifest,
  validationFailed,
  controllerWedged,
  nameClash,
  invalidServiceName,
  haltedByPolicy,
  operatorFailure,
  operatorObstacle,
  doubtedSuccess,
  staleStatus,
  podsOutliveJob,
  runningConditionMissing,
  settingUp,
  lossNotFinite,
  stalled,
  gpuUnused,
  rdmaUnused,
  rankQuiet,
  hiddenBar,
  ownStatus,
  missingSources,
  uncheckedSuccess,
]
