import {expect, test} from 'vitest'
import {supervisedEnding} from '../../../src/goal/supervised-ending'
import {NO_RETRIES} from '../../../src/supervision/record'
import type {Loose} from '../kit/objects'

const NOW = 1_000_000
const GOAL = {until: 'finished', stuckAfterMs: 60_000, strict: false} as const

const saw = (exitCode: number, verdict?: number) => ({own: {assessment: {verdict}, ending: {exitCode}}})
const [SUCCESS, FAILURE, LIMIT, DELETION, RUNNING] = [saw(0, 0), saw(1, 1), saw(3), saw(5), saw(0)]
const [JUST_DOWN, LONG_DOWN] = [{downSince: NOW - 1000}, {downSince: NOW - 60_000}]
const [ABSENT, DISMISSED, LATE] = [{hasJob: false}, {isDismissed: true}, {endedAt: NOW - 30_000}]

const ended = (exitCode: number, stage = 'ended') => ({stage, ending: {exitCode}})
const CLEANED_UP = {stage: 'ended', ending: {exitCode: 3, isMeantToGo: true}}
const SECOND = {retry: {...NO_RETRIES, reasons: ['failure']}}
const PAUSING = {stage: 'pausing', retry: {...SECOND.retry, due: {exitCode: 1}}}

test.for<[string, Loose, Loose, number | string]>([
  ['the job runs', {}, {}, 'goes on'],
  ['an attempt has failed, and may be retried', {}, FAILURE, 'goes on'],
  ['an attempt has succeeded, and its supervisor has yet to agree', {}, SUCCESS, 'goes on'],
  ['an attempt has gone, perhaps for its retry', {}, DELETION, 'goes on'],
  ["the command's own limit has passed", {}, LIMIT, 3],
  ['the command only waits for the job to run', {}, RUNNING, 0],
  ['a success, with the supervisor down', {}, {...SUCCESS, ...JUST_DOWN}, 0],
  ['a failure with a retry left, and the supervisor just down', {}, {...FAILURE, ...JUST_DOWN}, 'goes on'],
  ['a failure with a retry left, and the supervisor long down', {}, {...FAILURE, ...LONG_DOWN}, 1],
  ['a failure of the last attempt, with the supervisor down', SECOND, {...FAILURE, ...JUST_DOWN}, 1],
  ['a job that runs on, with the supervisor long down', {}, LONG_DOWN, 'goes on'],
  ['a retry that is due, with the supervisor just down', PAUSING, {...FAILURE, ...JUST_DOWN}, 'goes on'],
  ['a retry that is due, with the supervisor long down', PAUSING, {...FAILURE, ...LONG_DOWN}, 4],
  ['a job that nobody will make', {stage: 'waiting'}, {...ABSENT, ...LONG_DOWN}, 4],
  ['the record is deleted, and the job runs on', {}, DISMISSED, 'goes on'],
  ['the record is deleted, and the job has failed', {}, {...DISMISSED, ...FAILURE}, 1],
  ['the record is deleted before there is a job', {stage: 'waiting'}, {...DISMISSED, ...ABSENT}, 5],
  ['both saw a success', ended(0), SUCCESS, 0],
  ['only the command has proof against a success', ended(0), FAILURE, 1],
  ['only the supervisor has proof against a success', ended(1), SUCCESS, 1],
  ['the command has yet to see the end', ended(0), {}, 'goes on'],
  ['the command never sees the end', ended(0), LATE, 0],
  ['the cleanup is still to come', ended(0, 'following'), SUCCESS, 'goes on'],
  ['the cleanup never comes', ended(0, 'following'), {...SUCCESS, ...LATE}, 0],
  ['the cleanup has removed a failed job', ended(1), ABSENT, 1],
  ['the supervisor gives up on a limit', ended(3), {}, 3],
  ['the cleanup after a limit is still under way', CLEANED_UP, {wasOver: true, ...DELETION}, 3],
  ['someone deletes a job after its supervisor gave up', ended(3), {wasOver: true, ...DELETION}, 5],
  ['a job still runs after its supervisor gave up', ended(3), {wasOver: true}, 'goes on'],
  ['a job has succeeded after its supervisor gave up', ended(3), {wasOver: true, ...SUCCESS}, 0],
  ['a job went unseen by its supervisor, and the command saw it succeed', ended(5), SUCCESS, 0],
  ['a job went unseen by its supervisor, and the command only saw it run', ended(5), RUNNING, 5],
  ['a job went unseen by both', ended(5), ABSENT, 5],
])('%s', ([, more, known, expected]) => {
  const job = {apiVersion: 'batch/v1', kind: 'Job', metadata: {name: 'train'}}
  const record = {job, stage: 'following', mostAttempts: 2, retry: NO_RETRIES, ...more}
  const ending = supervisedEnding({record, hasJob: true, wasOver: false, isDismissed: false, ...known}, GOAL, NOW)
  expect(ending?.exitCode ?? 'goes on').toBe(expected)
})
