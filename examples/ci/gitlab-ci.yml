# Copy to .gitlab-ci.yml. It needs two CI/CD variables:
#   TRAINCTL_SOURCE: trainctl's repository and a commit, as git+https://HOST/OWNER/trainctl.git#COMMIT
#   KUBECONFIG, of type File: a kubeconfig that may run jobs in its context's namespace
train:
  image: node:22
  # Every run uses one job name, so only one may run at a time.
  resource_group: train
  # Above --timeout, so that trainctl is the one to end a slow job, and can say why it was slow.
  timeout: 130m
  before_script:
    - npm install --global --install-links "${TRAINCTL_SOURCE:?set the variable TRAINCTL_SOURCE}"
  script:
    # A shell would not pass a signal on. With `exec` there is none in between, so this must be the last line.
    - >-
      exec trainctl submit -f job.yaml --label "ci-job=$CI_JOB_ID"
      --if-exists recreate --cleanup on-abort
      --start-timeout 15m --timeout 2h
      --logs --artifacts training --junit training/junit.xml
  after_script:
    # Some executors kill a cancelled script outright. This needs trainctl again, since it runs in a new container.
    - |
      if [ "$CI_JOB_STATUS" = canceled ]; then
        command -v trainctl || npm install --global --install-links "$TRAINCTL_SOURCE"
        trainctl delete -l "ci-job=$CI_JOB_ID" --yes --ignore-not-found --wait=false
      fi
  artifacts:
    when: always
    paths: [training]
    reports:
      junit: training/junit.xml
