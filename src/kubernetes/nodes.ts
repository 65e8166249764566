import {tellsOfFault} from './node-health'
import type {Node} from './objects'

/** What says whether a pod fits a node, and whether the node is alive. The rest is most of it, chiefly a list of images. */
export function trimNode({apiVersion, kind, metadata: {name, uid, resourceVersion, labels}, spec, status}: Node): Node {
  return {
    apiVersion,
    kind,
    metadata: {name, uid, resourceVersion, labels},
    spec: {taints: spec?.taints},
    status: {
      allocatable: status?.allocatable,
      conditions: status?.conditions?.filter((each) => each.type === 'Ready' || tellsOfFault(each)),
    },
  }
}
