import {isUtf8} from 'node:buffer'
import {CommandError} from '../../contract/command-error'
import {EXIT} from '../../contract/exit-codes'
import {finding} from '../../contract/findings'

/** UTF-8, or UTF-16 as Windows PowerShell writes it. Anything else is refused, since a guess would change the text. */
export function decodeText(bytes: Uint8Array, file?: string): string {
  const encoding = encodingOf(bytes)
  try {
    return new TextDecoder(encoding, {fatal: true}).decode(bytes)
  } catch {
    const name = encoding === 'utf-8' ? 'UTF-8' : 'UTF-16'
    throw new CommandError(EXIT.invalid, [
      finding('invalid-manifest', `The file is not valid ${name} text.`, {
        hint: 'Save it as UTF-8. If it is an archive or another binary file, name the manifest instead.',
        ...(file !== undefined && {file}),
        ...(encoding === 'utf-8' && {line: firstBadLine(bytes)}),
      }),
    ])
  }
}

/** A manifest starts with an ASCII character, so a zero in its first two bytes gives away UTF-16 that has no mark. */
function encodingOf([first, second]: Uint8Array): string {
  if ((first === 0xff && second === 0xfe) || (first && second === 0)) return 'utf-16le'
  if ((first === 0xfe && second === 0xff) || (first === 0 && second)) return 'utf-16be'
  return 'utf-8'
}

function firstBadLine(bytes: Uint8Array): number {
  let line = 1
  let start = 0
  for (let end = bytes.indexOf(0x0a); end >= 0; end = bytes.indexOf(0x0a, start)) {
    if (end > start && !isUtf8(bytes.subarray(start, end))) break
    start = end + 1
    line++
  }
  return line
}
