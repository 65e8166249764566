// Loaded into a measured trainctl. Appends its CPU time and peak memory to a file at exit, and on SIGUSR2.
const {appendFileSync} = require('node:fs')

function report() {
  const {userCPUTime, systemCPUTime, maxRSS} = process.resourceUsage()
  const usage = {at: Date.now(), cpuMs: (userCPUTime + systemCPUTime) / 1000, megabytes: maxRSS / 1024}
  appendFileSync(process.env.BENCH_USAGE, `${JSON.stringify(usage)}\n`)
}

process.on('exit', report).on('SIGUSR2', report)
