// Assertions that many tests share, written from the contract and not from the code.
import Ajv from 'ajv'
import {expect} from 'vitest'
import type {Result} from './command'
import {outputSchema} from './output-schema'
import type {Change} from './recorder'
import type {Json} from './test-cluster'

const fitsSchema = new Ajv().compile(outputSchema({closed: true}))

const STACK_TRACE = /^\s+at .*:\d+:\d+\)?$|node:internal|\b(Type|Reference|Range)Error\b|\[object Object\]/m

/** That exit code and those words on standard error; no stack trace, no escape code, and no result but a verdict. */
export function expectRefusal(result: Result, code: number, ...words: (string | RegExp)[]) {
  expect(result.code).toBe(code)
  expect(result.stdout).toMatch(new RegExp(`^(.*; exit ${code}\\n)*$`))
  expect(result.stderr).not.toMatch(STACK_TRACE)
  expect(result.stderr).not.toContain('\u001b')
  for (const word of words) expect(result.stderr).toMatch(word)
}

/** The one JSON document of a command, checked against its exit code and the schema. */
export function documentOf(result: Result, code: number): Json {
  expect(result.code).toBe(code)
  expect(result.json).toMatchObject({
    schemaVersion: 1,
    exitCode: code,
    jobs: expect.any(Array),
    findings: expect.any(Array),
  })
  expect(fitsSchema(result.json) ? [] : fitsSchema.errors).toEqual([])
  return result.json
}

/** The codes of all findings in a document, the command's own first. */
export function findingCodes(document: Json): string[] {
  return [document, ...document.jobs].flatMap(({findings}) => findings.map(({code}: Json) => code))
}

/** The findings that a healthy job must not have. */
export function alarms(job: Json): Json[] {
  return job.findings.filter(({severity}: Json) => severity !== 'info')
}

/**
 * Lifecycle rule 1: no job or pod appears while a pod of another job exists. The recording must begin before the first
 * job. Returns how many jobs it saw created.
 */
export function expectNoOverlap(changes: Change[]) {
  const livePods = new Map<string, string>()
  for (const {type, kind, name, uid, object} of changes) {
    const job = kind === 'Pod' ? object.metadata.labels['controller-uid'] : uid
    if (type === 'ADDED') {
      const oldPods = [...livePods].filter(([, owner]) => owner !== job).map(([pod]) => pod)
      expect(oldPods, `old pods when ${kind} ${name} appeared`).toEqual([])
    }
    if (kind === 'Pod' && type === 'DELETED') livePods.delete(name)
    else if (kind === 'Pod') livePods.set(name, job)
  }
  return changes.filter(({type, kind}) => type === 'ADDED' && kind === 'Job').length
}
