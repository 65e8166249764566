// Bundles trainctl into one CommonJS file. Usage: node bin/build.mjs [ENTRY [OUTPUT]]
import {mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync} from 'node:fs'
import {dirname, join, relative, resolve} from 'node:path'
import {fileURLToPath} from 'node:url'
import {build} from 'esbuild'

const root = fileURLToPath(new URL('..', import.meta.url))
const entry = resolve(process.argv[2] ?? join(root, 'src', 'main.ts'))
const output = resolve(process.argv[3] ?? join(root, 'dist', 'trainctl.cjs'))

// A patch that an upgrade has left with nothing to match would slow every start, or break it, in silence.
const unmatched = new Set()

/** Has `load` stand in for these imports of one package. */
function patch(name, packageName, imports, load) {
  for (const path of imports) unmatched.add(`${packageName}: ${path}`)
  return {
    name,
    setup(bundler) {
      const filter = new RegExp(`^(${imports.join('|').replaceAll('.', '\\.')})$`)
      bundler.onResolve({filter, namespace: 'file'}, ({path, importer, resolveDir}) => {
        if (!importer.replaceAll('\\', '/').includes(`/node_modules/${packageName}/`)) return undefined
        unmatched.delete(`${packageName}: ${path}`)
        return {path: `${relative(root, resolveDir)} ${path}`, namespace: name, pluginData: {path, resolveDir}}
      })
      bundler.onLoad({filter: /./, namespace: name}, ({pluginData: {path, resolveDir}}) => ({
        contents: load(path),
        resolveDir,
      }))
    },
  }
}

// What client-node's KubeConfig imports and trainctl never calls, or seldom: the generated API classes alone cost more
// than the rest of a command. A `require` inside a function stays unevaluated until that function runs.
const CLIENT_NODE_IMPORTS = {
  './gen/index.js': 'export const createConfiguration = undefined, ServerConfiguration = undefined',
  'node-fetch': 'export const Headers = undefined',
  'js-yaml': 'export default undefined',
  'openid-client': 'export const discovery = undefined, refreshTokenGrant = undefined',
  'jsonpath-plus': 'export const JSONPath = (...args) => require("jsonpath-plus").JSONPath(...args)',
  'socks-proxy-agent': 'export const SocksProxyAgent = undefined',
  hpagent: 'export const HttpProxyAgent = undefined, HttpsProxyAgent = undefined',
}

const trimClientNode = patch(
  'trimmed',
  '@kubernetes/client-node',
  Object.keys(CLIENT_NODE_IMPORTS),
  (path) => CLIENT_NODE_IMPORTS[path],
)

// What oclif requires at its start for plugins, its own help and prompts. Each is loaded on first use instead.
const OCLIF_SELDOM_USED = [
  './plugin',
  './plugin-loader',
  './ts-path',
  './help',
  './help/util',
  '../help/util',
  './ux',
  '../ux',
  '../ux/theme',
  '../../ux/theme',
  './handle',
  './warn',
  './error',
  '../module-loader',
  '../performance',
  '../util/os',
  'clean-stack',
  'ejs',
  'cli-spinners',
  'wrap-ansi',
  'node:readline',
  'node:fs/promises',
]

const deferOclif = patch(
  'deferred',
  '@oclif/core/lib',
  OCLIF_SELDOM_USED,
  (path) => `module.exports = new Proxy({}, {get(_, key) {
    if (key === '__esModule') return true
    const real = require(${JSON.stringify(path)})
    return key === 'default' && !real.__esModule ? real : real[key]
  }})`,
)

// oclif searches folders only for the commands of plugins, and trainctl has none.
const trimOclif = patch('emptied', '@oclif/core/lib', ['tinyglobby'], () => 'export const glob = undefined')

const patches = [trimClientNode, trimOclif, deferOclif]

const {outputFiles, metafile} = await build({
  absWorkingDir: root,
  entryPoints: [entry],
  outfile: output,
  write: false,
  metafile: true,
  bundle: true,
  minify: true,
  platform: 'node',
  format: 'cjs',
  target: 'node20',
  // The launcher compiles the bundle with `vm.Script`, where `import()` has no loader.
  supported: {'dynamic-import': false},
  // Optional requires of oclif and ws.
  external: ['typescript', 'bufferutil', 'utf-8-validate'],
  define: {'import.meta.url': 'importMetaUrl'},
  banner: {js: '"use strict";const importMetaUrl=require("node:url").pathToFileURL(__filename).href;'},
  plugins: patches,
  logLevel: 'warning',
}).catch(() => process.exit(1))

if (unmatched.size > 0) {
  console.error(`These patches in bin/build.mjs match no import:\n${[...unmatched].join('\n')}`)
  process.exit(1)
}

// Renamed into place, so that a trainctl starting now never reads half a file.
const draft = `${output}.${process.pid}.tmp`
mkdirSync(dirname(output), {recursive: true})
// esbuild leaves other characters in regular expressions, and one is enough to double the time that decoding takes.
const asAscii = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`
writeFileSync(draft, outputFiles[0].text.replace(/[\u0080-\uffff]/g, asAscii))
renameSync(draft, output)

// The bundled packages' licences ask that their notices travel with their code.
const bundled = Object.keys(metafile.inputs)
  .filter((path) => !patches.some(({name}) => path.startsWith(`${name}:`)))
  .flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? [])
const notices = [...new Set(bundled)].sort().map((folder) => {
  const read = (name) => readFileSync(resolve(root, folder, name), 'utf8').trim()
  const {name, version, license} = JSON.parse(read('package.json'))
  const files = readdirSync(resolve(root, folder)).filter((file) => /^(licen[cs]e|notice|copying)/i.test(file))
  return [`${name} ${version} (${license})`, ...files.map(read)].join('\n\n')
})
writeFileSync(join(dirname(output), 'THIRD-PARTY-NOTICES.txt'), `${notices.join(`\n\n${'-'.repeat(80)}\n\n`)}\n`)
