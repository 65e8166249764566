import {allCommands} from '../../../src/cli/commands'

export const COMMANDS = await allCommands()
