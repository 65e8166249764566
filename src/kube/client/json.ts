import {isRecord} from '../api/fields'

/** The JSON object in `text`, if it is one. Its shape is the sender's word, so any field may be missing. */
export function parseObject<T>(text: string): Partial<T> | undefined {
  try {
    const value: unknown = JSON.parse(text)
    return isRecord(value) ? (value as Partial<T>) : undefined
  } catch {
    return undefined
  }
}
