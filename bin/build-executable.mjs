// Writes dist/trainctl for this machine, from the bundle.
import {fileURLToPath} from 'node:url'
import {buildExecutable} from './executable/executable.mjs'
import {thisPlatform} from './executable/platforms.mjs'

console.log(buildExecutable(fileURLToPath(new URL(`../dist/trainctl${thisPlatform().suffix}`, import.meta.url))))
