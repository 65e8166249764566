import {quoted} from '../base/phrases'
import {shellLine} from '../base/shell'
import {usageError} from '../contract/command-error'
import {hintOf} from '../contract/hints'
import type {RunRequest} from '../draft/run/run-manifests'
import {LIST_SETTINGS, merged, problemWith, type RunSettings, SINGLE_SETTINGS} from '../draft/run/settings'
import {readSettingsFile} from '../draft/run/settings-file'
import type {Invocation} from './base-command'
import {isManifestName, runLineFor} from './misplaced-command'

/** What `run` is asked for: its flags over the settings file, and the command. */
export async function runRequestFrom({
  flags,
  positional,
  trailing,
  session,
}: Invocation<
  Omit<RunSettings, 'supervise'> & {supervise?: boolean; name?: string; profile?: string}
>): Promise<RunRequest> {
  if (isManifestName(positional[0] ?? ''))
    throw usageError(
      'run takes a command, not a manifest.',
      hintOf('For a manifest:', shellLine('trainctl', 'submit', '-f', positional[0] ?? '')),
    )
  if (positional.length > 0 || !trailing[0])
    throw usageError(
      'run needs a command, all of it after "--".',
      hintOf('As in:', runLineFor(positional.length > 0 ? [...positional, ...trailing] : ['train.py'])),
    )
  const given = merged({...flags, supervise: flags.supervise?.toString(), namespace: session.namespace})
  for (const setting of [...SINGLE_SETTINGS, ...LIST_SETTINGS])
    for (const value of [given[setting] ?? []].flat()) {
      const problem = problemWith(session.kinds, setting, value)
      if (problem)
        throw usageError(`--${setting} cannot be ${problem.mayBeShown ? quoted(value) : 'that'}.`, problem.hint)
    }
  const {file, settings: defaults} = await readSettingsFile(session.kinds, process.cwd(), flags.profile)
  const settings = merged(defaults, given)
  if (!settings.image)
    throw usageError(
      'run needs an image.',
      'Give --image, as in --image pytorch/pytorch, or put "image:" in .trainctl.yaml.',
    )
  if (file) session.say(`using ${flags.profile === undefined ? 'the settings' : `profile ${flags.profile}`} of ${file}`)
  return {name: flags.name, command: trailing, settings}
}
