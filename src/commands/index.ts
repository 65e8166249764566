import {Describe} from './describe'
import {Logs} from './logs'
import {Recreate} from './recreate'
import {Submit} from './submit'
import {Watch} from './watch'

export const COMMANDS = {submit: Submit, watch: Watch, describe: Describe, recreate: Recreate, logs: Logs}
