// Runs in Bun, whose command line cannot choose what is left out. Usage: bun compile.mjs ENTRY OUTPUT TARGET RUNTIME CODE
const [entry, outfile, target, executablePath, code] = process.argv.slice(2)

// Besides Bun's own command line, and with it BUN_BE_BUN and --preload. trainctl uses none of them.
const LEFT_OUT = [
  ...['inspector', 'profiler', 'ipc', 'native-code'],
  ...['bundler', 'test', 'shell', 'webview', 'image', 'sqlite', 'sql', 'redis', 's3', 'http3'],
]

await globalThis.Bun.build({
  entrypoints: [entry],
  target: 'bun',
  format: 'esm',
  splitting: true,
  external: ['typescript', 'bufferutil', 'utf-8-validate'],
  bytecode: code === 'bytecode',
  // Bun would write in the paths of the machine that builds.
  define: {__filename: 'process.execPath', __dirname: '"."'},
  loader: {'.br': 'file'},
  naming: {asset: 'dist/[name].[ext]'},
  minify: true,
  compile: {
    outfile,
    target,
    executablePath,
    aot: code === 'machine',
    functionSource: code !== 'machine',
    // The working folder may be anyone's checkout. Nothing in it may run, or change the environment.
    autoloadBunfig: false,
    autoloadDotenv: false,
    autoloadPackageJson: false,
    autoloadTsconfig: false,
    // This also stops a `require` from looking in the working folder's node_modules.
    disallowCodeGenerationFromStrings: 'strict',
    trim: {remove: LEFT_OUT},
  },
})
