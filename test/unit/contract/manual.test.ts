// The manual and the skill may name only commands, flags, exit codes and pages that exist.
import {existsSync} from 'node:fs'
import {basename, dirname, join} from 'node:path'
import type {Interfaces} from '@oclif/core'
import {parse} from '@oclif/core/parser'
import {describe, expect, test} from 'vitest'
import {parse as parseYaml} from 'yaml'
import {readWords, splitCommand} from '../../../src/cli/argv'
import {COMMAND_IDS, commandNamed} from '../../../src/cli/commands'
import {GLOBAL_FLAGS} from '../../../src/cli/flags'
import {exitCodeRows} from '../../../src/cli/help'
import {CODE_BLOCK, codeSpansIn, commandsIn, PAGES, SKILL, textOf} from '../../support/manual'
import {ROOT} from '../../support/paths'

/** The reader or the shell fills in such a value. */
const PLACEHOLDER = /=([A-Z]+(\.{3})?$|.*\$)/

/** Why trainctl's own parser would refuse the line. The brackets of a synopsis do not count. */
async function refusalOf(line: string): Promise<string | undefined> {
  const words = (line.match(/(?:'[^']*'|"[^"]*"|\S)+/g) ?? []).map((word) => word.replace(/['"]|^\[+|\]+$/g, ''))
  const {command = '', rest} = splitCommand(words.slice(1).filter((word) => word !== '--help'))
  if (command === 'help' || command === 'version') return undefined
  const found = await commandNamed(command)
  if (!found) return `There is no command "${command}".`
  const flags = {...GLOBAL_FLAGS, ...found.command.flags} as Interfaces.FlagInput
  try {
    const given = readWords(rest, flags, found.id).flags.filter((flag) => !PLACEHOLDER.test(flag))
    await parse(given, {flags})
    return undefined
  } catch (error) {
    return (error as Error).message
  }
}

async function refusedAmong(lines: string[]): Promise<string[]> {
  const refusals = await Promise.all(lines.map(refusalOf))
  return lines.flatMap((line, place) => (refusals[place] ? `${line}: ${refusals[place]}` : []))
}

function commandsInBlocks(text: string): string[] {
  return (text.match(CODE_BLOCK) ?? []).flatMap(commandsIn)
}

/** GitHub makes these from the headings, and numbers those that repeat. */
function anchorsIn(text: string): string[] {
  const headings = text.replace(CODE_BLOCK, '').match(/(?<=^#+ ).*/gm) ?? []
  const slugs = headings.map((heading) =>
    heading
      .toLowerCase()
      .replace(/\]\(.*?\)|[^\p{L}\p{N} _-]/gu, '')
      .replaceAll(' ', '-'),
  )
  return slugs.map((slug, place) => {
    const earlier = slugs.slice(0, place).filter((each) => each === slug).length
    return earlier === 0 ? slug : `${slug}-${earlier}`
  })
}

function brokenLinksIn(page: string, text: string): string[] {
  const prose = text.replace(CODE_BLOCK, '').replace(/`[^`]*`/g, '')
  const links = prose.match(/(?<=\]\(|^\[[^\]]+\]: +|(?:src|href)=")[^\s)"]+/gm) ?? []
  return links.filter((link) => {
    if (/^[a-z]+:/.test(link)) return false
    const [path, anchor] = link.split('#')
    const target = path ? join(dirname(page), path) : page
    if (!existsSync(join(ROOT, target))) return true
    return anchor !== undefined && target.endsWith('.md') && !anchorsIn(textOf(target)).includes(anchor)
  })
}

describe.each([...PAGES, SKILL])('%s', (page) => {
  test('the commands in its code blocks parse', async () => {
    expect(await refusedAmong(commandsInBlocks(textOf(page)))).toEqual([])
  })

  test('its links lead somewhere', () => {
    expect(brokenLinksIn(page, textOf(page))).toEqual([])
  })
})

describe('the skill', () => {
  const text = textOf(SKILL)

  test('has the front matter of the Agent Skills format', () => {
    expect(parseYaml(/^---\n(.*?)\n---\n/s.exec(text)?.[1] ?? '')).toEqual({
      name: basename(dirname(SKILL)),
      description: expect.stringMatching(/^.{1,1024}$/),
      license: JSON.parse(textOf('package.json')).license,
      compatibility: expect.stringMatching(/^.{1,500}$/),
    })
  })

  test('gives commands that parse', async () => {
    const commands = codeSpansIn(text).flatMap(commandsIn)
    expect(commands.length).toBeGreaterThan(20)
    expect(await refusedAmong(commands)).toEqual([])
  })

  test('names only flags that some command has', async () => {
    const flags = codeSpansIn(text).filter((span) => span.startsWith('-'))
    expect(flags).toContain('--yes')
    for (const flag of flags) {
      const lines = COMMAND_IDS.map((id) => `trainctl ${id} ${flag} VALUE`)
      expect(await Promise.all(lines.map(refusalOf)), flag).toContain(undefined)
    }
  })

  test('has every exit code, with its meaning', () => {
    expect([...text.matchAll(/^\| (\d+) \| (.*?) \|/gm)].map((row) => row.slice(1))).toEqual(exitCodeRows())
  })
})

describe('the checks notice', () => {
  test.each([
    ['trainctl lsit', 'no command "lsit"'],
    ['$ id=$(trainctl list \\\n  --folow)', 'no flag --folow'],
    ['trainctl watch JOB [--until soon]', 'to be one of'],
    ['trainctl list --json --fields name,phse | jq .', 'no field "phse"'],
  ])('%j', async (code, words) => {
    const lines = commandsInBlocks(`- Try:\n\n  \`\`\`sh\n  ${code}\n  \`\`\`\n`)
    expect(await refusedAmong(lines)).toEqual([expect.stringContaining(words)])
  })

  test('a page or an anchor that is not there', () => {
    const text = '[a](commands.md#exit-codes), [b](commands.md#exits), [c](../absent.md), [d](#run) and [e](#walk)'
    expect(brokenLinksIn('docs/commands.md', text)).toEqual(['commands.md#exits', '../absent.md', '#walk'])
  })
})
