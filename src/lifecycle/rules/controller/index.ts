import type {Rule} from '../../situation'

export const CONTROLLER_RULES: Rule[] = []
