import type {Rule} from '../../situation'

export const QUEUE_RULES: Rule[] = []
