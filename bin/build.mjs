// Bundles trainctl into one CommonJS file, and its supervisor into another. Usage: node bin/build.mjs [ENTRY [OUTPUT]]

import {mkdirSync, renameSync, writeFileSync} from 'node:fs'
import {dirname, join, resolve} from 'node:path'
import {brotliCompressSync, constants} from 'node:zlib'
import {BILL, billOf, npmComponent} from './bill-of-materials.mjs'
import {bundle, ROOT} from './bundle.mjs'
import {bundledPackages, noticesOf} from './bundled-packages.mjs'

const entry = resolve(process.argv[2] ?? join(ROOT, 'src', 'main.ts'))
const output = resolve(process.argv[3] ?? join(ROOT, 'dist', 'trainctl.cjs'))
const folder = dirname(output)

const FOR_NODE = {
  format: 'cjs',
  minify: true,
  // The launcher compiles the bundle with `vm.Script`, where `import()` has no loader.
  supported: {'dynamic-import': false},
  banner: {js: '"use strict";'},
}

/** esbuild leaves other characters in regular expressions, and one is enough to double the time that decoding takes. */
function sourceOf({files: [{text}]}) {
  return text.replace(/[\u0080-\uffff]/g, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`)
}

/** The file is renamed into place, so that a trainctl starting now never reads half of it. */
function replace(path, content) {
  const draft = `${path}.${process.pid}.tmp`
  writeFileSync(draft, content)
  renameSync(draft, path)
}

const [main, supervisor] = await Promise.all([
  bundle(entry, FOR_NODE),
  // A supervisor has no terminal to draw on, and no kubeconfig with an auth provider.
  bundle(join(ROOT, 'src', 'supervisor.ts'), {...FOR_NODE, external: ['ora', 'listr2', '@kubernetes/client-node']}),
])

// An entry that an upgrade has left with nothing to match would slow every start in silence.
if (main.unmatched.length > 0) {
  console.error(`bin/bundle.mjs defers imports that oclif does not have:\n${main.unmatched.join('\n')}`)
  process.exit(1)
}

mkdirSync(folder, {recursive: true})
replace(output, sourceOf(main))
// Each supervisor gets this in a Secret. The highest quality would add seconds to each build, for little.
const params = {[constants.BROTLI_PARAM_QUALITY]: 10}
replace(join(folder, 'supervisor.cjs.br'), brotliCompressSync(sourceOf(supervisor), {params}))

const packages = bundledPackages(ROOT, Object.values(main.metafile.outputs)[0].inputs)
writeFileSync(join(folder, 'THIRD-PARTY-NOTICES.txt'), noticesOf(packages))
writeFileSync(join(folder, BILL), billOf(packages.map(npmComponent)))
