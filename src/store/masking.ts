import {isRecord} from '../kubernetes/fields'
import type {KubeObject} from '../kubernetes/objects'
import {isKind, SECRET} from '../kubernetes/resources'
import {MASK, maskCredentials, namesCredential} from '../manifest/secrets'

/** A shorter value is also part of harmless text, so it is masked only where it is set. */
const SHORTEST_SOUGHT = 6

const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration'

/** `NAME: value` inside a string, as in a RayJob's `runtimeEnvYAML`. */
const EMBEDDED_SETTING = /^([ \t]*"?([\w.-]+)"?:[ \t]+)(\S.*)$/gm

/** Keeps what looks like a credential out of files that get passed around. */
export class Masker {
  private readonly known = new Set<string>()

  /** Learns the literal credentials of an object, to find them again wherever they are echoed. */
  learn(value: unknown): void {
    if (typeof value === 'string')
      for (const [, , name = '', setting = ''] of value.matchAll(EMBEDDED_SETTING))
        this.consider(name, setting.replace(/^["']|["'],?$/g, ''))
    else if (Array.isArray(value)) {
      for (const [place, item] of value.entries()) {
        if (isCredentialFlag(value[place - 1])) this.consider('SECRET', item)
        this.learn(item)
      }
    } else if (isRecord(value)) {
      if (typeof value.name === 'string') this.consider(value.name, value.value)
      for (const child of Object.values(value)) this.learn(child)
    }
  }

  text(text: string): string {
    let masked = text
    for (const secret of this.known) masked = masked.replaceAll(secret, MASK)
    return masked
  }

  /** A copy of plain data with the known credentials masked in every string. */
  data<T>(value: T): T {
    return JSON.parse(JSON.stringify(value), (_, each) => (typeof each === 'string' ? this.text(each) : each))
  }

  /** A copy of an API object, which also loses what only looks like a credential. */
  object<T extends KubeObject>(object: T): T {
    const mask = (value: unknown, isIdentity: boolean): unknown => {
      if (typeof value === 'string') return isIdentity ? value : maskCredentials(this.text(value))
      if (Array.isArray(value))
        return value.map((item, place) => (isCredentialFlag(value[place - 1]) ? MASK : mask(item, isIdentity)))
      if (!isRecord(value)) return value
      const entries = Object.entries(value).filter(([key]) => key !== LAST_APPLIED)
      const isCredential = typeof value.name === 'string' && namesCredential(value.name)
      // Names and labels tie the objects together, and nobody keeps a credential in one.
      return Object.fromEntries(
        entries.map(([key, child]) => [
          key,
          key === 'value' && isCredential ? MASK : mask(child, isIdentity || /^(name|namespace|uid|labels)$/.test(key)),
        ]),
      )
    }
    const {apiVersion, kind, metadata} = object
    return mask(isKind(object, SECRET) ? {apiVersion, kind, metadata} : object, false) as T
  }

  private consider(name: string, value: unknown): void {
    if (typeof value === 'string' && value.length >= SHORTEST_SOUGHT && !value.startsWith('$') && namesCredential(name))
      this.known.add(value)
  }
}

function isCredentialFlag(word: unknown): boolean {
  return typeof word === 'string' && /^--[\w-]+$/.test(word) && namesCredential(word)
}
