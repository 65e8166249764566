import {expect} from 'vitest'
import {configMap, held, job} from '../manifests'
import {backupsIn} from '../proxied'
import type {Json} from '../test-cluster'
import type {Round} from './round'

const OWNED = [
  ['configmaps', 'train-settings'],
  ['services', 'train'],
] as const

function ownedBy({apiVersion, kind, metadata: {name, uid}}: Json) {
  return {ownerReferences: [{apiVersion, kind, name, uid, controller: true}]}
}

function ownersOf(object: Json): string[] {
  return (object.metadata.ownerReferences ?? []).map(({uid}: Json) => uid)
}

/** Copies and recreates of a job that has an owner, and that owns a ConfigMap and a Service. */
export async function ownedRound(round: Round) {
  const {sandbox, dice, bystanders} = round
  const owner = await sandbox.create(configMap('pipeline'))
  await sandbox.create(configMap('train-settings', {RATE: '0.1'}))
  const original = await sandbox.createRunning(
    job({
      script: held(),
      metadata: ownedBy(owner),
      pod: {subdomain: 'train'},
      container: {envFrom: [{configMapRef: {name: 'train-settings'}}]},
    }),
  )
  await sandbox.patch('configmaps', 'train-settings', {metadata: ownedBy(original)})
  await sandbox.create({
    apiVersion: 'v1',
    kind: 'Service',
    metadata: {name: 'train', ...ownedBy(original)},
    spec: {clusterIP: 'None', selector: {'job-name': 'train'}},
  })
  const play = dice.pick([copy, copyOntoAnotherJob, recreateByName, recreateFromExport])
  if (play !== recreateFromExport) await bystanders.add('configmaps/pipeline')
  await play(round, original)
  expect(backupsIn(sandbox)).toEqual([])
}

async function keepOriginal({bystanders}: Round) {
  await bystanders.addRunningJob('train')
  await bystanders.add(...OWNED.map((each) => each.join('/')))
}

async function copy(round: Round) {
  const {sandbox, storm} = round
  await keepOriginal(round)
  const {code, isRerun} = await storm.runUntilAnswered('recreate train --name copy')
  // A rerun may find the name taken by its own first try.
  expect(isRerun ? [0, 6] : [0]).toContain(code)
  const made = await sandbox.get('jobs', 'copy')
  expect(ownersOf(made), "the copy's owners").toEqual([])
  if (code !== 0) return
  for (const [resource] of OWNED) {
    const own = (await sandbox.list(resource)).filter((each) => ownersOf(each).includes(made.metadata.uid))
    expect(own, `the copy's own ${resource}`).toHaveLength(1)
  }
  await sandbox.running('copy')
}

async function copyOntoAnotherJob(round: Round) {
  await round.sandbox.create(job({name: 'other', script: held()}))
  await Promise.all([keepOriginal(round), round.bystanders.addRunningJob('other')])
  expect((await round.storm.runUntilAnswered('recreate train --name other')).code).toBe(6)
}

async function recreateByName({sandbox, storm}: Round, original: Json) {
  expect((await storm.runUntilAnswered('recreate train')).code).toBe(0)
  const made = await sandbox.get('jobs', 'train')
  expect(made.metadata.uid).not.toBe(original.metadata.uid)
  expect(ownersOf(made), "the job's owners").toEqual(ownersOf(original))
  for (const [resource, name] of OWNED) {
    const kept = await sandbox.get(resource, name)
    expect(kept && ownersOf(kept), `the owners of ${resource}/${name}`).toEqual([made.metadata.uid])
  }
}

/** The export names an owner that has gone since, so the garbage collector would take the new job at once. */
async function recreateFromExport({sandbox, storm}: Round, original: Json) {
  sandbox.write('export.yaml', await sandbox.get('jobs', 'train'))
  await sandbox.patch('jobs', 'train', {metadata: {ownerReferences: null}})
  await sandbox.delete('configmaps', 'pipeline')
  expect((await storm.runUntilAnswered('recreate -f export.yaml')).code).toBe(0)
  const made = await sandbox.get('jobs', 'train')
  expect(made && ownersOf(made), "the job's owners").toEqual([])
  expect(made.metadata.uid).not.toBe(original.metadata.uid)
}
