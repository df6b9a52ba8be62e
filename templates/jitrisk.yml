# A GitLab CI job that ranks each merge request. docs/gitlab.md shows how to include it.
spec:
  inputs:
    source:
      description: Where pip gets jitrisk, such as `git+https://HOST/OWNER/jitrisk@COMMIT`. Empty if the image has it.
      default: ""
    image:
      description: An image with git and Python 3.15, or jitrisk's own container.
      default: python:3.15
    stage:
      default: test
    coverage:
      description: Coverage reports, as paths or globs with spaces between. They are artifacts of the jobs in `needs`.
      default: ""
    findings:
      description: SARIF reports, given in the same way.
      default: ""
    needs:
      description: The jobs whose artifacts hold those reports.
      type: array
      default: []
    options:
      description: Options of `jitrisk gitlab`, as on a command line.
      default: ""
    review:
      description: Have a language model read the change. The JITRISK_REVIEWER_* variables choose it.
      type: boolean
      default: false
---
jitrisk:
  stage: $[[ inputs.stage ]]
  image:
    name: $[[ inputs.image ]]
    entrypoint: [""]
  rules:
    - if: $CI_MERGE_REQUEST_IID
  interruptible: true
  needs: $[[ inputs.needs ]]
  # Override the project's defaults, which could run the merge request's code.
  before_script: []
  after_script: []
  cache: []
  services: []
  variables:
    JITRISK_SOURCE: $[[ inputs.source ]]
    JITRISK_COVERAGE: $[[ inputs.coverage ]]
    JITRISK_FINDINGS: $[[ inputs.findings ]]
  script:
    - |
      extras=gitlab review_option=
      if [ "$[[ inputs.review ]]" = true ]; then
        review_option=--review
        [ -n "$JITRISK_REVIEWER_COMMAND" ] || extras=gitlab,review
      fi
      if [ -n "$JITRISK_SOURCE" ]; then
        venv_directory=$(mktemp -d)
        python3 -I -m venv "$venv_directory"
        "$venv_directory/bin/python" -I -m pip install --quiet --no-compile "jitrisk[$extras] @ $JITRISK_SOURCE"
        PATH=$venv_directory/bin:$PATH
      fi
    - |
      # jitrisk expands the globs itself.
      set -f --
      for report in $JITRISK_COVERAGE; do set -- "$@" "--coverage=$report"; done
      for report in $JITRISK_FINDINGS; do set -- "$@" "--findings=$report"; done
    - jitrisk gitlab --code-quality jitrisk-code-quality.json "$@" $review_option $[[ inputs.options ]]
  artifacts:
    when: always
    reports:
      codequality: jitrisk-code-quality.json
