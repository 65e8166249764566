// What `cp` runs in a container. Each takes its paths as arguments, and needs only sh, tar and the usual file tools.

export const NO_SUCH_PATH = 66

const NEEDS_TAR = "command -v tar >/dev/null || { echo 'the image has no tar' >&2; exit 127; }"
/** So that a path is never taken for an option, or looked up in CDPATH. */
const FIRST_PATH = 'case $1 in /*) path=$1;; *) path=./$1;; esac'

/** Takes a path. Prints `folder KIBIBYTES` or `file BYTES` on a line, and then the archive. */
export const SEND = `${NEEDS_TAR}; ${FIRST_PATH}
if [ -d "$path" ]; then
  cd "$path" || exit; set -- $(du -sk . 2>/dev/null); echo "folder $1"; exec tar -cf - .
elif [ -f "$path" ]; then
  cd "\${path%/*}/" || exit; name=./\${path##*/}; set -- $(ls -nLd "$name"); echo "file $5"; exec tar -chf - "$name"
elif [ -e "$path" ]; then echo 'it is neither a file nor a folder' >&2; exit 1
fi
ls -d "$path" 2>&1 | grep -i denied >&2 || exit ${NO_SUCH_PATH}; exit 1`

/**
 * Takes the target, the name to keep inside a folder, what in the archive is to be placed, and the name of the
 * archive's last entry. Without that entry the input was cut, and nothing is placed.
 */
export const RECEIVE = `${NEEDS_TAR}; ${FIRST_PATH}
set -e
place() {
  if [ -d "$1" ] && [ ! -L "$1" ]; then
    if [ -L "$2" ] || [ -f "$2" ]; then echo "$2 is there, and is no folder" >&2; exit 1; fi
    if [ -d "$2" ]; then
      for each in "$1"/* "$1"/.[!.]* "$1"/..?*; do
        if [ -e "$each" ] || [ -L "$each" ]; then place "$each" "$2/\${each##*/}"; fi
      done
      return
    fi
  elif [ -L "$2" ]; then rm "$2"
  elif [ -e "$2" ] && [ ! -f "$2" ]; then echo "$2 is there, and is no file" >&2; exit 1
  fi
  mv -f "$1" "$2"
}
case $path in */) mkdir -p "$path";; esac
if [ -d "$path" ]; then folder=$path; path=$path/\${2:-.}; else folder=\${path%/*}/; mkdir -p "$folder"; fi
stage=$folder/$4.partial
trap 'rm -rf "$stage"' EXIT; trap 'exit 1' HUP TERM PIPE
mkdir "$stage"; tar -xof - -C "$stage"; rm "$stage/$4"
place "$stage/$3" "$path"`
