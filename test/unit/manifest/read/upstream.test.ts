import {spawnSync} from 'node:child_process'
import {devNull} from 'node:os'
import {expect, test} from 'vitest'
import {toYaml} from '../../../../src/manifest/write'
import {upstreamManifests} from '../../upstream-manifests'
import {objectsOf} from '../samples'

/** What kubectl would send. Removing a label that is not there is the least that makes it print an object offline. */
function readByKubectl(input: string) {
  const {stdout} = spawnSync('kubectl', ['label', '--local', '-f', '-', 'absent-', '-o', 'json'], {
    input,
    encoding: 'utf8',
    maxBuffer: 1e8,
    env: {...process.env, KUBECONFIG: devNull},
  })
  return JSON.parse(`[${stdout.replace(/^label .*$/gm, '').replace(/^}\s+{/gm, '},{')}]`)
}

function comparable({metadata: {name, labels, ...metadata}, ...rest}) {
  return {...rest, metadata: {...metadata, name: name ?? '', labels: labels ?? {}}}
}

test("the operators' examples are read, and written, as kubectl reads them", ({skip}) => {
  const files = upstreamManifests(skip)
  skip(spawnSync('kubectl', ['help']).error !== undefined, 'kubectl is not on PATH')
  const text = files.map((file) => file.text).join('\n---\n')
  const objects = objectsOf(text)
  expect(objects.length).toBeGreaterThan(0)
  expect(objects.map(comparable)).toEqual(readByKubectl(text).map(comparable))
  expect(objects.map(comparable)).toEqual(readByKubectl(toYaml(objects)).map(comparable))
})
