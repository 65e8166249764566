// The executable's entry, as trainctl.js is the npm package's.
const {dirname} = require('node:path')
const {main} = require('../../dist/trainctl.cjs')

main(process.argv.slice(2), dirname(process.execPath))
