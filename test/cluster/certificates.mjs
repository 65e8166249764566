// Node can read X.509 but not write it. This is the little DER that a throwaway authority needs, so openssl is not.
import {generateKeyPairSync, randomBytes, sign} from 'node:crypto'

/** @typedef {{cert: string, key: string}} KeyPair both in PEM */

const DAY = 86_400_000
const OID = {
  ecdsaWithSha256: '2a8648ce3d040302',
  commonName: '550403',
  organization: '55040a',
  keyUsage: '551d0f',
  subjectAltName: '551d11',
  basicConstraints: '551d13',
}

function der(tag, ...parts) {
  const body = Buffer.concat(parts.map((part) => Buffer.from(part)))
  const size = body.length
  const length = size < 128 ? [size] : size < 256 ? [0x81, size] : [0x82, size >> 8, size & 0xff]
  return Buffer.concat([Buffer.from([tag, ...length]), body])
}

const sequence = (...parts) => der(0x30, ...parts)
const oid = (hex) => der(0x06, Buffer.from(hex, 'hex'))
const utcTime = (ms) => der(0x17, `${new Date(ms).toISOString().replace(/\D/g, '').slice(2, 14)}Z`)
const attribute = (type, value) => der(0x31, sequence(oid(type), der(0x0c, value)))
const extension = (type, value) => sequence(oid(type), der(0x04, value))

function distinguishedName(name, groups = []) {
  return sequence(...groups.map((group) => attribute(OID.organization, group)), attribute(OID.commonName, name))
}

/** Self-signed when there is no issuer. */
function certify(subject, extensions, issuer) {
  const {publicKey, privateKey} = generateKeyPairSync('ec', {namedCurve: 'P-256'})
  const key = String(privateKey.export({type: 'sec1', format: 'pem'}))
  const algorithm = sequence(oid(OID.ecdsaWithSha256))
  const body = sequence(
    der(0xa0, der(0x02, [2])),
    der(0x02, [1], randomBytes(15)),
    algorithm,
    issuer?.subject ?? subject,
    sequence(utcTime(Date.now() - DAY), utcTime(Date.now() + 365 * DAY)),
    subject,
    publicKey.export({type: 'spki', format: 'der'}),
    der(0xa3, sequence(...extensions)),
  )
  const signed = sequence(body, algorithm, der(0x03, [0], sign('sha256', body, issuer?.key ?? key)))
  const lines = signed.toString('base64').match(/.{1,64}/g)
  return {key, cert: `-----BEGIN CERTIFICATE-----\n${lines.join('\n')}\n-----END CERTIFICATE-----\n`}
}

/** @returns {{cert: string, issue: (name: string, groups?: string[]) => KeyPair}} */
export function createAuthority(authorityName = 'trainctl-local-cluster') {
  const subject = distinguishedName(authorityName)
  const maySignCertificates = [
    extension(OID.basicConstraints, sequence(der(0x01, [0xff]))),
    extension(OID.keyUsage, der(0x03, [2, 0x04])),
  ]
  const {cert, key} = certify(subject, maySignCertificates)
  const loopback = extension(OID.subjectAltName, sequence(der(0x82, 'localhost'), der(0x87, [127, 0, 0, 1])))
  // What it issues is good both for a server on loopback and for a client.
  return {cert, issue: (name, groups) => certify(distinguishedName(name, groups), [loopback], {subject, key})}
}
