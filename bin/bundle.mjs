// The settings that every bundle of trainctl's code shares.
import {relative} from 'node:path'
import {fileURLToPath} from 'node:url'
import {build} from 'esbuild'

export const ROOT = fileURLToPath(new URL('..', import.meta.url))

// oclif requires these at its start for plugins, its own help and prompts. Each is loaded on first use instead, without
// which `--help` on Node misses its target in docs/performance.md. The executable would not start at all, since oclif's
// template engine makes code from strings as it loads.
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
  '../../screen',
  'clean-stack',
  'ejs',
  'cli-spinners',
  'wrap-ansi',
]

// Most commands use none of these, and each takes up to half a millisecond to load.
const NODE_SELDOM_USED = /^node:(child_process|crypto|fs\/promises|os|readline|timers\/promises|url|zlib)$/

/** An importer copies a module's own keys as it loads, so the stand-in has none, and its prototype answers. */
const deferNode = {
  name: 'deferred-node',
  setup(bundler) {
    bundler.onResolve({filter: NODE_SELDOM_USED, namespace: 'file'}, ({path, kind}) =>
      // An `import()` is late already, and would get only the default export of a stand-in.
      kind === 'dynamic-import' ? undefined : {path, namespace: 'deferred-node'},
    )
    bundler.onLoad({filter: /./, namespace: 'deferred-node'}, ({path}) => ({
      contents: `module.exports = Object.create(new Proxy({}, {
        get: (_, key) => (key === '__esModule' ? undefined : require("${path}")[key]),
      }))`,
    }))
  },
}

/** `unmatched` loses each name that is met. */
function deferOclif(unmatched) {
  return {
    name: 'deferred',
    setup(bundler) {
      // oclif would load this to trace its own work, which nothing here turns on.
      bundler.onLoad({filter: /node_modules.debug.src.index\.js$/}, () => ({
        contents: 'module.exports = () => () => {}',
      }))
      const filter = new RegExp(`^(${OCLIF_SELDOM_USED.join('|').replaceAll('.', '\\.')})$`)
      bundler.onResolve({filter, namespace: 'file'}, ({path, importer, resolveDir}) => {
        if (!importer.replaceAll('\\', '/').includes('/node_modules/@oclif/core/lib/')) return undefined
        unmatched.delete(path)
        return {path: `${relative(ROOT, resolveDir)} ${path}`, namespace: 'deferred', pluginData: {path, resolveDir}}
      })
      bundler.onLoad({filter: /./, namespace: 'deferred'}, ({pluginData: {path, resolveDir}}) => ({
        contents: `module.exports = new Proxy({}, {get(_, key) {
          if (key === '__esModule') return true
          const real = require(${JSON.stringify(path)})
          return key === 'default' && !real.__esModule ? real : real[key]
        }})`,
        resolveDir,
      }))
    },
  }
}

/** Writes nothing, and ends the process if the code has a fault. `unmatched` are the deferred imports that it lacks. */
export async function bundle(entry, {external = [], ...options}) {
  const unmatched = new Set(OCLIF_SELDOM_USED)
  const {outputFiles, metafile} = await build({
    absWorkingDir: ROOT,
    entryPoints: [entry],
    write: false,
    metafile: true,
    bundle: true,
    platform: 'node',
    // The `main` of jsonc-parser hides its imports from a bundler.
    mainFields: ['module', 'main'],
    target: 'node20',
    // Optional requires of oclif and ws.
    external: ['typescript', 'bufferutil', 'utf-8-validate', ...external],
    plugins: [deferOclif(unmatched), deferNode],
    logLevel: 'warning',
    ...options,
  }).catch(() => process.exit(1))
  return {files: outputFiles, metafile, unmatched: [...unmatched]}
}
