import type {Rule} from '../../situation'

export const POD_RULES: Rule[] = []
