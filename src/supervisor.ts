// The entry of the program that a supervisor's pod runs.
import {runToExit} from './cli/run-to-exit'
import {supervisorMain} from './cli/supervisor-main'
import {EXIT} from './contract/exit-codes'

void runToExit(async () => {
  await supervisorMain()
  process.exitCode = EXIT.done
}, 'text')
