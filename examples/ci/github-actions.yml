# Copy to .github/workflows/train.yml. It needs:
#   the variable TRAINCTL_URL: where a release's trainctl-VERSION-linux-x64.tar.gz can be downloaded
#   the variable TRAINCTL_SHA256: that file's checksum, from the release's SHA256SUMS
#   the secret KUBECONFIG_YAML: a kubeconfig that may run jobs in its context's namespace
name: train

on:
  workflow_dispatch:
  push:
    branches: [main]

permissions:
  contents: read

# Every run uses one job name, so only one may run at a time.
concurrency:
  group: train
  cancel-in-progress: true

jobs:
  train:
    runs-on: ubuntu-latest
    # Above --timeout, so that trainctl is the one to end a slow job, and can say why it was slow.
    timeout-minutes: 130
    steps:
      - uses: actions/checkout@v4

      - name: Install trainctl
        env:
          TRAINCTL_URL: ${{ vars.TRAINCTL_URL }}
          TRAINCTL_SHA256: ${{ vars.TRAINCTL_SHA256 }}
        run: |
          folder=$(mktemp -d "$RUNNER_TEMP/trainctl.XXXXXX")
          curl -fsSL --retry 3 -o "$folder/archive" "${TRAINCTL_URL:?set the variable TRAINCTL_URL}"
          echo "${TRAINCTL_SHA256:?set the variable TRAINCTL_SHA256}  $folder/archive" | sha256sum -c -
          tar -xzf "$folder/archive" -C "$folder" trainctl
          echo "$folder" >> "$GITHUB_PATH"

      - name: Write the kubeconfig
        env:
          KUBECONFIG_YAML: ${{ secrets.KUBECONFIG_YAML }}
        run: |
          umask 077
          printenv KUBECONFIG_YAML > "$RUNNER_TEMP/kubeconfig"
          echo "KUBECONFIG=$RUNNER_TEMP/kubeconfig" >> "$GITHUB_ENV"

      # On a cancel the runner signals only the step's own process. With `exec` that is trainctl, which deletes the job.
      - name: Train
        run: >-
          exec trainctl submit -f job.yaml
          --if-exists recreate --cleanup on-abort
          --start-timeout 15m --timeout 2h
          --logs --artifacts training --junit training/junit.xml

      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: training-${{ github.run_attempt }}
          path: training
          if-no-files-found: ignore
