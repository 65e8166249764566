import {Describe} from './describe'
import {Logs} from './logs'
import {Recreate} from './recreate'
import {Submit} from './submit'
import {Validate} from './validate'
import {Watch} from './watch'

export const COMMANDS = {
  submit: Submit,
  watch: Watch,
  describe: Describe,
  recreate: Recreate,
  validate: Validate,
  logs: Logs,
}
