// Bundles the executable's code as ES modules. Usage: node modules.mjs FOLDER [FIRST]
// They start sooner in Bun than one CommonJS file, all of whose functions are made before any runs.
import {writeFileSync} from 'node:fs'
import {join} from 'node:path'
import {bundle, ROOT} from '../bundle.mjs'

const [folder, first] = process.argv.slice(2)

const {files} = await bundle(join(ROOT, 'bin', 'executable', 'main.mjs'), {
  format: 'esm',
  splitting: true,
  outdir: folder,
  inject: first ? [first] : [],
  // The supervisor is left for Bun to embed.
  loader: {'.br': 'copy'},
  assetNames: '[name]',
  minifyWhitespace: true,
})
// esbuild calls `require` through a function of its own, which hides from Bun what the code needs of Node.
for (const {path, text, contents} of files)
  writeFileSync(path, path.endsWith('.js') ? text.replaceAll('__require("', 'require("') : contents)
