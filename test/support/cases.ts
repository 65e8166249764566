// Situations rebuilt from public bug reports. Each folder's index.json has the command and the right result,
// which is model-labelled, and under `after` the report that the case is modelled on.
import {readFileSync} from 'node:fs'
import {fileURLToPath} from 'node:url'
import {expect} from 'vitest'

export function casesIn(folder: string) {
  const path = (file: string) => fileURLToPath(new URL(`../fixtures/${folder}/${file}`, import.meta.url))
  return JSON.parse(readFileSync(path('index.json'), 'utf8')).map((each) => ({
    ...each,
    path: path(each.file),
    args: each.args.map((word) => (word === 'FILE' ? path(each.file) : word)),
  }))
}

export function expectResult(result, wanted) {
  const [job] = result.jobs
  const findings = [...result.findings, ...(job?.findings ?? [])]
  const [first] = findings
  const checks = {
    exitCode: (code) => expect(result.exitCode).toBe(code),
    phase: (phase) => expect(job.phase).toBe(phase),
    firstCode: (codes) => expect(codes).toContain(first?.code),
    outlook: (outlook) => expect(first?.outlook).toBe(outlook),
    nothingPermanent: () => expect(findings.filter(({outlook}) => outlook === 'permanent')).toEqual([]),
    failure: (classes) => expect([classes].flat()).toContain(job.failure),
    pod: (pod) => expect(first?.pod).toBe(pod),
    summaryMatches: (pattern) => expect(job?.phase ? job.summary : first?.message).toMatch(new RegExp(pattern, 'i')),
    noAlarms: () => expect(findings.filter(({severity}) => severity !== 'info')).toEqual([]),
  }
  for (const [key, value] of Object.entries(wanted)) checks[key](value)
}
