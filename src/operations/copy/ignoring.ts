import {lstatSync, realpathSync} from 'node:fs'
import {join} from 'node:path'
import {bytesOf} from '../../base/file-names'
import {listOf} from '../../base/phrases'
import {type Finding, finding} from '../../contract/findings'
import {literalPattern, OWN_IGNORE_FILE} from '../../draft/files/ignore-rules'
import {Selection} from '../../draft/files/selection'
import {isWithheld} from '../../draft/files/walk'

/** Chooses what is uploaded of a folder as `--files` would, with no limit on its size. */
export class Ignoring {
  private readonly withheld: string[] = []
  private opened: {root: string; selection: Selection} | undefined

  constructor(private readonly folder: string) {}

  /** The names to upload in a folder below the source. Its path is empty, or starts with `/`. */
  namesIn(path: string): string[] {
    const {root, selection} = this.open()
    return selection.candidatesIn(join(root, path)).filter((name) => {
      const source = join(root, path, name)
      const info = lstatSync(bytesOf(source), {throwIfNoEntry: false})
      if (!info || !selection.takes(source, info.isDirectory())) return false
      const file = {path: `${path}/${name}`.slice(1), source, size: info.size, isAskedFor: selection.isAskedFor(source)}
      if (!info.isFile() || !isWithheld(file)) return true
      this.withheld.push(file.path)
      return false
    })
  }

  /** What the user should know of the choices so far. */
  get notes(): Finding[] {
    const [first] = this.withheld
    const gitFailure = this.opened?.selection.gitFailure
    return [
      gitFailure && finding('git-unavailable', `--ignore goes by .gitignore alone, since git failed: ${gitFailure}.`),
      first &&
        finding('files-withheld', `--ignore leaves out ${listOf(this.withheld, 8)}, which may hold credentials.`, {
          hint: `To copy one anyway, add a line such as !${literalPattern(first)} to ${OWN_IGNORE_FILE}.`,
        }),
    ].flatMap((note) => note || [])
  }

  /** It waits until the upload has found the folder, and so leaves a wrong path for that to explain. */
  private open(): {root: string; selection: Selection} {
    if (this.opened) return this.opened
    const root = realpathSync.native(this.folder)
    this.opened = {root, selection: new Selection(root)}
    return this.opened
  }
}
