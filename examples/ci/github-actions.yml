# Copy to .github/workflows/train.yml. It needs:
#   the variable TRAINCTL_SOURCE: trainctl's repository and a commit, as git+https://HOST/OWNER/trainctl.git#COMMIT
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
      - uses: actions/setup-node@v4
        with:
          node-version: 22

      - name: Install trainctl
        env:
          SOURCE: ${{ vars.TRAINCTL_SOURCE }}
        run: npm install --global --install-links "${SOURCE:?set the variable TRAINCTL_SOURCE}"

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
