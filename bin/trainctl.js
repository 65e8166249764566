#!/bin/sh
':' //; exec node -- "$0" "$@"
// The line above is for sh. Without its "--", Node takes an --env-file among trainctl's arguments for its own.

// Starts the bundle from a V8 code cache, which saves a good part of a short command's time. The cache is optional: no
// failure to read or write it is an error.
const {createHash} = require('node:crypto')
const fs = require('node:fs')
const Module = require('node:module')
const os = require('node:os')
const path = require('node:path')
const {Script} = require('node:vm')

const EXIT_BUG = 70
const CACHES_KEPT = 16
// A cache holds the functions that one run used, so each command that is run in loops has its own.
const OWN_CACHE = /^(run|submit|watch|wait|describe|status|recreate|validate|logs|list|ls|get|__complete)$/
const CHECKSUM_BYTES = 20
const packageRoot = path.join(__dirname, '..')
const bundle = path.join(packageRoot, 'dist', 'trainctl.cjs')

function attempt(action) {
  try {
    return action()
  } catch {
    return undefined
  }
}

/** V8 checks only the length of the source, so the name must change with every byte of it. */
function cacheFileFor(source) {
  const base = process.env.XDG_CACHE_HOME || process.env.LOCALAPPDATA || path.join(os.homedir(), '.cache')
  const command = process.argv.slice(2).find((word) => OWN_CACHE.test(word))
  const key = createHash('sha256').update(source).update(`${process.version} ${process.arch} ${command}`).digest('hex')
  return path.isAbsolute(base) ? path.join(base, 'trainctl', 'code', `${key.slice(0, 32)}.v8`) : undefined
}

function checksum(data) {
  return createHash('sha1').update(data).digest()
}

function isOwn(file) {
  return !process.getuid || fs.statSync(file).uid === process.getuid()
}

/** A cache is code, and V8 crashes on a damaged one: it must be this user's own, and whole. */
function readCache(file) {
  if (!isOwn(file)) return undefined
  const stored = fs.readFileSync(file)
  const data = stored.subarray(0, -CHECKSUM_BYTES)
  return checksum(data).equals(stored.subarray(-CHECKSUM_BYTES)) ? data : undefined
}

function writeCache(file, script) {
  const folder = path.dirname(file)
  // Under sudo with another user's HOME, folders made here would lock that user out of their own cache.
  let existing = folder
  while (!fs.existsSync(existing) && existing !== path.dirname(existing)) existing = path.dirname(existing)
  if (!isOwn(existing)) return
  fs.mkdirSync(folder, {recursive: true, mode: 0o700})
  const draft = `${file}.${process.pid}`
  const data = script.createCachedData()
  fs.writeFileSync(draft, Buffer.concat([data, checksum(data)]), {mode: 0o600})
  fs.renameSync(draft, file)
  const newestFirst = fs
    .readdirSync(folder)
    .map((name) => path.join(folder, name))
    .sort((a, b) => fs.statSync(b).mtimeMs - fs.statSync(a).mtimeMs)
  for (const old of newestFirst.slice(CACHES_KEPT)) fs.rmSync(old)
}

function load(source) {
  const cacheFile = attempt(() => cacheFileFor(source))
  const cachedData = cacheFile && attempt(() => readCache(cacheFile))
  // The build writes ASCII, and this is the quickest way to decode it.
  const script = new Script(Module.wrap(source.toString('latin1')), {filename: bundle, cachedData})
  // Written at exit, when it also holds the functions that the command ran.
  if (cacheFile && (!cachedData || script.cachedDataRejected)) {
    process.once('exit', () => attempt(() => writeCache(cacheFile, script)))
  }
  const loaded = {exports: {}}
  script.runInThisContext()(loaded.exports, Module.createRequire(bundle), loaded, bundle, path.dirname(bundle))
  return loaded.exports
}

const [major, minor] = process.versions.node.split('.').map(Number)
if (major < 20 || (major === 20 && minor < 3)) {
  console.error(`trainctl needs Node 20.3 or later, and this is ${process.versions.node}. Commands may fail.`)
}

const source = attempt(() => fs.readFileSync(bundle))
if (source) {
  load(source)
    .main(process.argv.slice(2), packageRoot)
    .catch((error) => {
      console.error(`trainctl: internal error: ${error?.message ?? error}`)
      process.exitCode = EXIT_BUG
    })
} else {
  console.error(`trainctl is not built: cannot read ${bundle}\nRun "npm run build" in ${packageRoot}`)
  process.exitCode = EXIT_BUG
}
