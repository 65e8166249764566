import {podGroups} from './gangs/pod-groups'
import {kueue} from './kueue/kueue'
import type {QueueSystem} from './queue-system'

/** In the order that a job passes them. */
export const QUEUE_SYSTEMS: QueueSystem[] = [kueue, podGroups]
