#!/bin/sh
# A pipeline step that runs a job and ends with its verdict, in place of `kubectl apply; kubectl wait`.
# Usage: run-job.sh MANIFEST [TRAINCTL_FLAGS...]
set -eu
manifest=${1:?usage: run-job.sh MANIFEST [TRAINCTL_FLAGS...]}
shift

# A rerun replaces the last run's job. A cancelled pipeline or a passed limit deletes the job; a failed job stays for
# `trainctl describe`. With `exec`, the runner's SIGTERM reaches trainctl, and trainctl's exit code is the step's.
exec trainctl submit -f "$manifest" \
  --wait \
  --if-exists recreate \
  --start-timeout "${START_TIMEOUT:-15m}" \
  --timeout "${TIMEOUT:-2h}" \
  --cleanup on-abort \
  "$@"
