// A copy stands on its own: it takes no name that is in use, has no owner, and leans on nothing of its original.
import {
  configMap,
  documentOf,
  expect,
  expectRefusal,
  held,
  type Json,
  job,
  type Sandbox,
  secret,
  test,
  toYaml,
  UNSCHEDULABLE,
} from '../support/harness'
import {backupsIn, SECRET_VALUE} from '../support/proxied'

const ownerRef = ({apiVersion, kind, metadata: {name, uid}}: Json) => ({apiVersion, kind, name, uid})
const ownedBy = (owner: Json, object: Json) => ({
  ...object,
  metadata: {...object.metadata, ownerReferences: [ownerRef(owner)]},
})
const service = (name: string, spec: Json) => ({apiVersion: 'v1', kind: 'Service', metadata: {name}, spec})
const ownerOf = (object: Json) => object.metadata.ownerReferences?.map(({uid}: Json) => uid)
const idle = (name: string, more: Json = {}) => job({name, pod: UNSCHEDULABLE, ...more})

/** A job with an owner, which owns a Secret, a ConfigMap and two Services. */
async function createFamily(sandbox: Sandbox) {
  const owner = await sandbox.create(configMap('pipeline'))
  const manifest = job({
    ranks: 2,
    pod: {...UNSCHEDULABLE, subdomain: 'train'},
    container: {envFrom: [{secretRef: {name: 'train-keys'}}, {configMapRef: {name: 'settings'}}]},
  })
  const old = await sandbox.create(ownedBy(owner, manifest))
  const selector = {'batch.kubernetes.io/controller-uid': old.metadata.uid}
  const owned = [
    secret('train-keys', {KEY: SECRET_VALUE}),
    configMap('settings', {MASTER_ADDR: 'train-0.train', WORLD_SIZE: '2'}),
    service('train', {clusterIP: 'None', selector: {'job-name': 'train'}}),
    service('board', {type: 'NodePort', selector, ports: [{port: 6006}]}),
  ]
  return {owner, old, owned: await Promise.all(owned.map((each) => sandbox.create(ownedBy(old, each))))}
}

test('a copy onto a taken name is exit 6, unless --if-exists says otherwise', async ({sandbox}) => {
  const [a, b] = await Promise.all([sandbox.create(idle('a')), sandbox.createRunning(job({name: 'b', script: held()}))])
  for (const flags of ['--name b', '--set metadata.name=b', '--name b --dry-run', '--name b --yes'])
    expectRefusal(await sandbox.trainctl(`recreate a ${flags}`), 6, 'job/b already exists', '--if-exists recreate')
  expect((await sandbox.trainctl('recreate a --name b --if-exists skip')).code).toBe(0)
  expect(await sandbox.isIntact(b)).toBe(true)

  expect((await sandbox.trainctl('recreate a --name b --if-exists recreate')).code).toBe(0)
  const second = await sandbox.uid('b')
  expect(second).not.toBe(b.metadata.uid)
  expect((await sandbox.trainctl(['recreate', '-f', sandbox.write('a.yaml', idle('a')), '--name', 'b'])).code).toBe(0)
  expect(await sandbox.uid('b')).not.toBe(second)
  expect(await sandbox.isIntact(a)).toBe(true)
})

test.for(['recreate train', 'submit -f export.json'])(
  '%s --name gives the copy its own objects',
  async (command, {sandbox}) => {
    const {old, owned} = await createFamily(sandbox)
    sandbox.write('export.json', JSON.stringify(old))
    const result = await sandbox.trainctl(`${command} --name again`)
    expect(result.code).toBe(0)
    expect(result.output).toContain('does not belong to ConfigMap pipeline')
    expect(result.output).not.toContain(SECRET_VALUE)

    const copy = await sandbox.get('jobs', 'again')
    expect(ownerOf(copy)).toBeUndefined()
    expect(copy.spec.template.spec).toMatchObject({
      subdomain: 'again',
      containers: [{envFrom: [{secretRef: {name: 'again-keys'}}, {configMapRef: {name: 'again-settings'}}]}],
    })
    const own = await Promise.all([
      sandbox.get('secrets', 'again-keys'),
      sandbox.get('configmaps', 'again-settings'),
      sandbox.get('services', 'again'),
      sandbox.get('services', 'again-board'),
    ])
    expect(own.map(ownerOf)).toEqual(Array(4).fill([copy.metadata.uid]))
    expect(own).toMatchObject([
      {data: {KEY: btoa(SECRET_VALUE)}},
      {data: {MASTER_ADDR: 'again-0.again'}},
      {spec: {clusterIP: 'None', selector: {'job-name': 'again'}}},
      {spec: {selector: {'batch.kubernetes.io/job-name': 'again'}}},
    ])
    for (const each of owned) expect(await sandbox.get(`${each.kind.toLowerCase()}s`, each.metadata.name)).toEqual(each)
  },
)

test("a copy does not run with someone else's object in place of its own", async ({sandbox}) => {
  await createFamily(sandbox)
  await sandbox.create(secret('again-keys', {KEY: 'other'}))
  expectRefusal(await sandbox.trainctl('recreate train --name again'), 6, 'secret/again-keys')
  expect(await sandbox.names('jobs')).toEqual(['train'])
})

test('a recreate keeps the owner and the Services, and follows a new size into what the job owns', async ({
  sandbox,
}) => {
  const {owner, owned} = await createFamily(sandbox)
  expect((await sandbox.trainctl('recreate train --replicas 3')).code).toBe(0)
  const fresh = await sandbox.get('jobs', 'train')
  expect(ownerOf(fresh)).toEqual([owner.metadata.uid])
  const again = await Promise.all(owned.map((each) => sandbox.get(`${each.kind.toLowerCase()}s`, each.metadata.name)))
  expect(again.map(ownerOf)).toEqual(Array(4).fill([fresh.metadata.uid]))
  expect(again[1].data.WORLD_SIZE).toBe('3')
  expect(again[3].spec.ports).toEqual(owned[3].spec.ports)
  expect(backupsIn(sandbox)).toEqual([])
})

test.for(['recreate', 'submit'])('%s -f drops an owner that is gone, with a note', async (command, {sandbox}) => {
  const owner = await sandbox.create(configMap('pipeline'))
  const old = await sandbox.create(ownedBy(owner, idle('train')))
  await sandbox.delete('configmaps', 'pipeline')
  await sandbox.gone()
  await sandbox.create(configMap('pipeline'))
  sandbox.write('export.yaml', toYaml(old, ownedBy(old, configMap('settings'))))
  const {findings} = documentOf(await sandbox.trainctl(`${command} -f export.yaml --json`), 0)
  expect(findings.filter(({message}: Json) => message.includes('no longer exists'))).toHaveLength(2)
  expect(ownerOf(await sandbox.get('jobs', 'train'))).toBeUndefined()
  expect(ownerOf(await sandbox.get('configmaps', 'settings'))).toBeUndefined()
})

test('a copy that shares a claim with its original is warned of it', async ({sandbox}) => {
  const volumes = [{name: 'data', persistentVolumeClaim: {claimName: 'data'}}]
  const old = await sandbox.create(job({pod: {...UNSCHEDULABLE, volumes}}))
  const spec = {accessModes: ['ReadWriteMany'], resources: {requests: {storage: '1Gi'}}}
  await sandbox.create(ownedBy(old, {apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: {name: 'data'}, spec}))
  const {findings} = documentOf(await sandbox.trainctl('recreate train --name again --json'), 0)
  expect(findings).toContainEqual(
    expect.objectContaining({code: 'risky-action', message: expect.stringContaining('persistentvolumeclaim/data')}),
  )
})
