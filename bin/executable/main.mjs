// The executable's entry, as trainctl.js is the npm package's.
import {dirname} from 'node:path'
// Bun puts this file inside the executable, and gives the path at which it can be read.
import packed from '../../dist/supervisor.cjs.br'
import {main} from '../../src/main'

main(process.argv.slice(2), dirname(dirname(packed)))
