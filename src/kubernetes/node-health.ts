import {withReason} from '../text/phrases'
import {parseTime} from '../text/time'
import type {Condition, Node} from './objects'

/** What a health agent says is wrong with a node. */
export interface NodeFault {
  /** As in `condition GPUMissing`. */
  words: string
}

/** Of node-problem-detector, NVSentinel and AKS: bad when True. Pressure and throttling are no faults. */
const BAD_WHEN_TRUE =
  /^(KernelDeadlock|ReadonlyFilesystem|XfsShutdown|CperHardwareErrorFatal|ContainerRuntimeUnhealthy|Gpu(?!Thermal|Power)\w+Watch|SysLogs(S?XIDError|GPUFallenOff)|GPUMissing|XIDErrors|NVLinkStatusInactive|IBLinkFlapping)$|^(GPU|Gpu|Xid|XID)\w*(Error|Fault|Unhealthy|Problem|Failure)s?$/
/** Of EKS's agent: bad when False. */
const BAD_WHEN_FALSE = /^(AcceleratedHardware|Kernel|Networking|Storage|ContainerRuntime)Ready$/
const BAD_LABELS: Record<string, RegExp> = {
  'sagemaker.amazonaws.com/node-health-status': /^UnschedulablePending/,
  'sagemaker.amazonaws.com/deep-health-check-status': /^Failed$/,
  'autopilot.ibm.com/gpuhealth': /^(EVICT|ERR)$/,
}
/** Agents name their taints freely. */
const BAD_TAINT =
  /xid|ecc|(gpu|nvlink|hardware|accelerator)[\w./-]*(unhealthy|fault|error|fail|broken)|unhealthy[\w./-]*gpu/i
/** The application's own, by NVIDIA's list. */
const HARMLESS_XID = /Xid\D{0,20}(13|31|43|45|68)(?!\d)/i

/** An agent reports a fault within minutes, and a collective times out up to half an hour after one. */
const [BEFORE_MS, AFTER_MS] = [35 * 60_000, 10 * 60_000]

export function tellsOfFault({type, status, reason, message}: Condition): boolean {
  const isBad = status === 'True' ? BAD_WHEN_TRUE.test(type) : status === 'False' && BAD_WHEN_FALSE.test(type)
  return isBad && !HARMLESS_XID.test(`${reason} ${message}`)
}

/** A fault that may be why something failed at that time. One that is much older or newer is another matter. */
export function faultOf(node: Node, failedAt: number): NodeFault | undefined {
  return reportedFaultOf(node, (timestamp) => {
    const time = parseTime(timestamp) ?? failedAt
    return time >= failedAt - BEFORE_MS && time <= failedAt + AFTER_MS
  })
}

/** What an agent says of the node now. */
export function reportedFaultOf(
  {metadata, spec, status}: Node,
  isTimely: (since: string | undefined) => boolean = () => true,
): NodeFault | undefined {
  const condition = status?.conditions?.find((each) => tellsOfFault(each) && isTimely(each.lastTransitionTime))
  if (condition) {
    const {type, status: holds, reason} = condition
    return {
      words: withReason(`condition ${type}${holds === 'False' ? '=False' : ''}`, reason),
    }
  }
  const taint = spec?.taints?.find(
    ({key, value = '', timeAdded}) => BAD_TAINT.test(`${key}/${value}`) && isTimely(timeAdded),
  )
  if (taint) return {words: `taint ${taint.key}`}
  const label = Object.entries(BAD_LABELS).find(([key, bad]) => bad.test(metadata.labels?.[key] ?? ''))?.[0]
  return label ? {words: `label ${label}=${metadata.labels?.[label]}`} : undefined
}
