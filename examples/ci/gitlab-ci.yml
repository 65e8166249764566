# Copy to .gitlab-ci.yml. It needs three CI/CD variables:
#   TRAINCTL_URL: where a release's trainctl-VERSION-linux-x64.tar.gz can be downloaded
#   TRAINCTL_SHA256: that file's checksum, from the release's SHA256SUMS
#   KUBECONFIG, of type File: a kubeconfig that may run jobs in its context's namespace
train:
  # Any image with glibc and curl will do.
  image: buildpack-deps:bookworm-curl
  # Every run uses one job name, so only one may run at a time.
  resource_group: train
  # Above --timeout, so that trainctl is the one to end a slow job, and can say why it was slow.
  timeout: 130m
  before_script:
    - &install |
      folder=$(mktemp -d)
      curl -fsSL --retry 3 -o "$folder/archive" "${TRAINCTL_URL:?set the variable TRAINCTL_URL}"
      echo "${TRAINCTL_SHA256:?set the variable TRAINCTL_SHA256}  $folder/archive" | sha256sum -c - || exit 1
      tar -xzf "$folder/archive" -C "$folder" trainctl
      export PATH="$folder:$PATH"
  script:
    # A shell would not pass a signal on. With `exec` there is none in between, so this must be the last line.
    - >-
      exec trainctl submit -f job.yaml --label "ci-job=$CI_JOB_ID"
      --if-exists recreate --cleanup on-abort
      --start-timeout 15m --timeout 2h
      --logs --artifacts training --junit training/junit.xml
  after_script:
    # Some executors kill a cancelled script outright. This needs trainctl again, since it runs in a new container.
    - '[ "$CI_JOB_STATUS" = canceled ] || exit 0'
    - *install
    - trainctl delete -l "ci-job=$CI_JOB_ID" --yes --ignore-not-found --wait=false
  artifacts:
    when: always
    paths: [training]
    reports:
      junit: training/junit.xml
