// The one table of which folder of src/ may import which. `npm run lint` runs this file, which checks every import.
import {readdirSync, readFileSync} from 'node:fs'
import {join, posix} from 'node:path'
import {fileURLToPath} from 'node:url'

/**
 * From the bottom up. A file may import its own row and the rows above it in this table. It belongs to the longest
 * path that starts its own. A `pure` row does no input or output, so it imports only pure rows and none of Node's modules.
 */
// biome-ignore format: one row per layer
export const LAYERS = [
  {paths: ['base', 'masking/credentials', 'masking/spans'], pure: true},
  {paths: ['kube/api'], pure: true},
  {paths: ['contract'], pure: true},
  {paths: ['local', 'base/cancellation']},
  {paths: ['kube/client']},
  {paths: ['kinds', 'queues'], pure: true},
  {paths: ['snapshot', 'capacity', 'supervision/record'], pure: true},
  {paths: ['manifest', 'masking'], pure: true},
  {paths: ['manifest/read']},
  {paths: ['validate/offline'], pure: true},
  {paths: ['diagnose', 'goal'], pure: true},
  {paths: ['draft', 'supervision/names', 'validate/refusal', 'validate/offline/offline']},
  {paths: ['supervision']},
  {paths: ['history'], pure: true},
  {paths: ['history/store', 'log-files', 'artifacts', 'observe']},
  {paths: ['validate/live']},
  {paths: ['operations/session']},
  {paths: ['operations/find']},
  {paths: ['operations/validate', 'operations/delete', 'operations/probe', 'operations/leased']},
  ...['logs', 'exec', 'copy', 'describe', 'list', 'capacity', 'history', 'suspend', 'notify', 'wait'].map((name) => ({paths: [`operations/${name}`]})),
  {paths: ['operations/launch']},
  {paths: ['operations/retry']},
  {paths: ['operations/hand-over']},
  {paths: ['operations/submit']},
  {paths: ['operations/supervise']},
  {paths: ['operations/shell']},
  {paths: ['operations/sweep']},
  {paths: ['cli/terminal']},
  {paths: ['cli/views']},
  {paths: ['cli', 'main', 'supervisor']},
]

/** What only some files may import, whatever the layers allow. */
// biome-ignore format: one row per rule
const RESERVED = [
  {what: /^(ora|listr2)$/, to: /^cli\/(terminal|views)\//, why: 'only the terminal and the views draw'},
  {what: /^@oclif\//, to: /^(cli\/|main$)/, why: 'only the command line knows flags'},
  {what: /^kinds\/built-in$/, to: /^cli\//, why: 'the command line hands the kinds in'},
  {what: /^kinds\/(?!(checks|declared)\/)[^/]+\//, to: /^(kinds|queues)\//, why: 'an operator is reached through its kind'},
  {what: /^queues\/[^/]+\//, to: /^(kinds|queues|diagnose|capacity|cli)\//, why: 'a queue is reached through its registry'},
  {what: /^masking\/(?!index)/, to: /^(masking|base)\//, why: 'masking has one entry'},
]

const IMPORT = /(?:\bfrom |\bimport\()'([^']+)'/g

function rowOf(path) {
  const length = ({paths}) => Math.max(...paths.map((each) => (`${path}/`.startsWith(`${each}/`) ? each.length : 0)))
  const longest = Math.max(...LAYERS.map(length))
  return longest > 0 ? LAYERS.findIndex((row) => length(row) === longest) : -1
}

/** Why one file of src/ may not have this import, if it may not. Paths have no `src/` and no ending. */
export function objectionTo(file, specifier) {
  const target = specifier.startsWith('.') ? posix.join(posix.dirname(file), specifier) : undefined
  const reserved = RESERVED.find(({what, to}) => what.test(target ?? specifier) && !to.test(file))
  if (reserved) return reserved.why
  const own = rowOf(file)
  if (own < 0) return 'its folder is in no layer'
  const isInput = target ? !LAYERS[rowOf(target)]?.pure : /^node:(?!util$)/.test(specifier)
  if (LAYERS[own].pure && isInput) return 'pure code does no input or output'
  return target && rowOf(target) > own ? 'that is a higher layer' : undefined
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const source = fileURLToPath(new URL('../src', import.meta.url))
  for (const name of readdirSync(source, {recursive: true, encoding: 'utf8'}).filter((each) => each.endsWith('.ts'))) {
    const file = name.replaceAll('\\', '/').slice(0, -'.ts'.length)
    for (const [, specifier] of readFileSync(join(source, name), 'utf8').matchAll(IMPORT)) {
      const objection = objectionTo(file, specifier)
      if (!objection) continue
      console.error(`src/${file}.ts may not import ${specifier}: ${objection}. See bin/layers.mjs.`)
      process.exitCode = 1
    }
  }
}
