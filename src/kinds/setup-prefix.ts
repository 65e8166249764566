import {shellLine} from '../base/shell'
import {literal} from '../kube/api/expansion'
import {withPrefix} from './command-prefix'

/** The word that marks a set-up among the prefixes of a command. */
export const SETUP_PREFIX = 'trainctl-setup'
/** Every line that a set-up prints starts with this, so any piece of a log tells set-up from training. */
export const SETUP_LABEL = '[trainctl setup] '
/** The first words after that label, so that a silent set-up shows too. */
export const SETUP_STARTED = 'started'
/** The line between a set-up that went well and the command. */
export const SETUP_DONE = `${SETUP_LABEL}done`

/** Prints a folder for packages if pip has none that it may write and Python reads, as in a venv that root owns. */
const SPARE_SITE =
  'import os, site, sysconfig; site.ENABLE_USER_SITE or os.access(sysconfig.get_path("purelib"), os.W_OK) or print(site.getusersitepackages())'

/** This gives any user a home, a name, and a place where pip installs. */
const MAKE_HOME = `[ -d "$HOME" ] && [ -w "$HOME" ] || export HOME="$trainctl_tmp"
id -un >/dev/null 2>&1 || export USER="\${USER:-user}"
export PATH="\${PYTHONUSERBASE:-$HOME/.local}/bin:$PATH" PIP_BREAK_SYSTEM_PACKAGES="\${PIP_BREAK_SYSTEM_PACKAGES-1}"
trainctl_site=$(python3 -c '${SPARE_SITE}' 2>/dev/null)
[ -z "$trainctl_site" ] || export PIP_PREFIX="\${trainctl_site%/lib*}" PYTHONPATH="$trainctl_site\${PYTHONPATH:+:$PYTHONPATH}"`

/**
 * The labeller is no child of the shell, so a `wait` in the set-up does not wait for it. A server that the set-up starts
 * keeps the pipe open, so the end is a line, which the labeller answers once all before it is in the log.
 */
const LABEL_OUTPUT = `mkfifo "$trainctl_tmp/.out" "$trainctl_tmp/.end" || exit
({ while IFS= read -r line && [ "$line" != "end of $0 $$" ]; do [ -z "$line" ] || printf "%s\\n" "${SETUP_LABEL}$line"; done
echo >"$trainctl_tmp/.end"; exec cat; } <"$trainctl_tmp/.out" >&2 &)
exec 9>"$trainctl_tmp/.out"
trainctl_flush() { printf "\\n%s\\n" "end of $0 $$" >&9; read -r trainctl_end <"$trainctl_tmp/.end"; }`

/**
 * The set-up runs in the shell that then becomes the command, so its exports last and no process stands between.
 * The function keeps it from the command's arguments. An `exit 0` in it must not pass for the command's success.
 */
const RUN = `trainctl_text=$1 trainctl_folder=$PWD; shift
trainctl_run() { set -e; eval "$trainctl_text"; { set +eux; } 2>/dev/null; }
trainctl_fail() { [ "$1" != 0 ] || echo "it ended before the command could start" >&9; trainctl_flush; exit $(($1 ? $1 : 1)); }
trap "{ trainctl_code=\\$?; set +eux; } 2>/dev/null; trainctl_fail \\$trainctl_code" EXIT
echo ${SETUP_STARTED} >&9
trainctl_run </dev/null >&9 2>&9
trap - EXIT; trainctl_flush; echo "${SETUP_DONE}" >&2
cd "$trainctl_folder" && exec "$@" 9>&-`

const SCRIPT = [
  'trainctl_tmp=$(mktemp -d 2>/dev/null || TMPDIR=/dev/shm mktemp -d) || exit',
  MAKE_HOME,
  LABEL_OUTPUT,
  RUN,
].join('\n')

/** Runs `setup`, which is shell text as the user typed it, before a command that is already escaped for the kubelet. */
export function withSetup(command: string[], setup: string): string[] {
  // People write `source`, so bash runs the set-up where the image has it.
  const inBestShell = `exec "$(command -v bash || echo sh)" -c ${shellLine(SCRIPT)} "$0" "$@"`
  return withPrefix(command, SETUP_PREFIX, literal(inBestShell), literal(setup))
}
