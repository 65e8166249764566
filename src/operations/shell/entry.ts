import {shellLine} from '../../base/shell'
import {prefixesOf, withPrefix} from '../../kinds/command-prefix'
import {GATE} from '../../kinds/interactive'
import {SETUP_PREFIX} from '../../kinds/setup-prefix'
import {unescaped} from '../../kube/api/expansion'
import type {Container} from '../../kube/api/objects'

// The commands that enter a container. Their scripts are constants, and the user's words are only arguments.

const NAME = 'trainctl-shell'
/** These look after a container's own process, and would take a shell's input away. */
const FOR_THE_CONTAINER = [GATE, 'trainctl-forward']

const PREFIX_WORDS = withPrefix([], '', '', '').length

const BEST_SHELL = 'exec "$(command -v bash || echo sh)"'

/** The job's command is the oldest process of this container that is no script of trainctl's. */
const FIND_COMMAND = `find_command() {
for each in /proc/[0-9]*; do
[ "$each/ns/mnt" -ef /proc/self/ns/mnt ] && read -r stat <"$each/stat" || continue
set -- \${stat##*) }; age=$((\${20} * 10000000 + \${each#/proc/}))
[ -z "$found" ] || [ "$age" -lt "$oldest" ] || continue
tr '\\0' '\\n' <"$each/cmdline" | grep -qx 'trainctl-[a-z]*' && continue
tr '\\0' '\\n' <"$each/environ" | grep -q '^HOSTNAME=' && found=$each oldest=$age
done
}; found=; find_command 2>/dev/null`

/** A value may hold any character, so its line ends are put aside while it is quoted. */
const AS_EXPORTS = String.raw`/^TERM=/d; /^PWD=/d; s/'/'\\''/g; s/^\([A-Za-z_][A-Za-z0-9_]*\)=\(.*\)/command export \1='\2'/p`

/** What a set-up or an entrypoint exports is nowhere but in the process that it became. */
const TAKE_VARIABLES = `${FIND_COMMAND}
if [ -n "$found" ]; then eval "$(export LC_ALL=C; tr '\\n\\0' '\\1\\n' <"$found/environ" | sed -n ${shellLine(AS_EXPORTS)} | tr '\\1' '\\n')" 2>/dev/null; fi`
const SAY_IF_UNREAD = `[ -n "$found" ] || echo "The variables of the job's set-up cannot be read, so this goes without them." >&2`

/** The set-up may be what failed, and then a shell is needed most. A signal tells its failure from the shell's exit code. */
const EVEN_IF_IT_FAILS = `opened=; trap opened=1 USR1; "$@" $$; code=$?; [ -z "$opened" ] || exit $code
echo "The set-up failed with exit $code, so this shell goes without it." >&2; ${BEST_SHELL}`

/** The prefixes that prepare the container for its command, as the kubelet passes them on. */
function preparationOf({command = []}: Container): string[] {
  const words = prefixesOf(command).map(unescaped)
  return words.filter((_, place) => !FOR_THE_CONTAINER.includes(words[place - (place % PREFIX_WORDS) + 3] ?? ''))
}

/** Enters a rank that runs, whose set-up must not run again. `folder` is the job's, where the container's own is another. */
export function enteringRank(container: Container | undefined, command: string[], folder?: string): string[] {
  const before = container ? preparationOf(container) : []
  const steps = [
    ...(before.length > 0 ? [TAKE_VARIABLES] : []),
    ...(before.includes(SETUP_PREFIX) ? [SAY_IF_UNREAD] : []),
    ...(folder ? [`cd ${shellLine(folder)}`] : []),
    command.length > 0 ? 'exec "$@"' : BEST_SHELL,
  ]
  return ['sh', '-c', steps.join('\n'), NAME, ...command]
}

/** Enters a new pod by way of all that came before the job's command. */
export function enteringNewPod(container: Container, command: string[]): string[] {
  const before = preparationOf(container)
  if (!before.includes(SETUP_PREFIX) || command.length > 0) return [...before, ...enteringRank(undefined, command)]
  return ['sh', '-c', EVEN_IF_IT_FAILS, NAME, ...before, 'sh', '-c', `kill -USR1 "$1"; ${BEST_SHELL}`, NAME]
}

/** What the user had the container run. It is empty where the image decides. */
export function ownCommandOf({command = [], args = []}: Container): string[] {
  return [...command.slice(prefixesOf(command).length), ...args].map(unescaped)
}
