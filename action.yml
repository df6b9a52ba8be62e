name: jitrisk
description: Tells reviewers which parts of a pull request to read first, and why, in one quiet comment.
branding:
  icon: list
  color: orange

inputs:
  token:
    description: Fetches history and writes the comment. Needs `contents` read and `pull-requests` write.
    default: ${{ github.token }}
  config:
    description: The settings file, as a path in the target branch. The default is `.jitrisk.yml`, if there is one.
    default: ""
  rows:
    description: How many files to show before the collapsed section.
    default: "5"
  comment:
    description: When to post a comment. `high` (a file is high or critical, or there is a notice), `always` or `never`.
    default: high
  annotations:
    description: Mark high and critical files in the diff. `true`, `false` or `auto` (when the token cannot comment).
    default: auto
  review-comments:
    description: Add a review comment at the first line to read, in up to this many high or critical files.
    default: "0"
  readers:
    description: Name recent authors of each listed file, without pinging them. `true` or `false`.
    default: "false"
  label:
    description: A label to set on the pull request while a file is high or critical.
    default: ""
  coverage:
    description: Coverage reports (LCOV, Cobertura, JaCoCo, Clover or Go), one path or glob a line. Changed lines that no test ran are marked.
    default: ""
  findings:
    description: SARIF reports, one path or glob a line. Results on changed lines are shown first.
    default: ""
  low-risk-label:
    description: A label to set on the pull request while the change is low risk. jitrisk approves nothing.
    default: ""
  fail-on:
    description: Fail at `high`, `medium`, `critical`, `notice` or `untested`, or a comma-separated list of them, until the label `jitrisk:reviewed` is added. `never` overrides the settings file.
    default: ""
  review:
    description: Have a language model read the change. `true` or `false`. Needs `reviewer-url` and `reviewer-model`, or `reviewer-command`.
    default: "false"
  reviewer-url:
    description: The base URL of an OpenAI-compatible API. The changed code is sent there.
    default: ""
  reviewer-model:
    description: The name of the model at `reviewer-url`.
    default: ""
  reviewer-key:
    description: The API key for `reviewer-url`. Pass a secret.
    default: ""
  reviewer-command:
    description: A program that reads the prompt on standard input and prints JSON, in place of `reviewer-url`.
    default: ""

outputs:
  level:
    description: The highest level. `high`, `medium`, `low`, `unknown`, `none` (nothing to rank) or `error`.
    value: ${{ steps.rank.outputs.level }}
  change-level:
    description: The level of the whole change among recent changes. It has the same values as `level`.
    value: ${{ steps.rank.outputs.change-level }}
  change-percentile:
    description: The share of recent changes that are less risky, from 0 to 1, or empty if it is unknown.
    value: ${{ steps.rank.outputs.change-percentile }}
  low-risk:
    description: Whether the change is low risk. `true` or `false`.
    value: ${{ steps.rank.outputs.low-risk }}
  flagged:
    description: How many files are high or critical.
    value: ${{ steps.rank.outputs.flagged }}
  report:
    description: The path of the JSON report, or empty if nothing was ranked.
    value: ${{ steps.rank.outputs.report }}
  page:
    description: The path of the HTML page that shows the change in reading order, or empty if nothing was ranked.
    value: ${{ steps.rank.outputs.page }}

# Setup steps use `continue-on-error`. The Rank step reports their failure, and fails only if a gate is set.
runs:
  using: composite
  steps:
    - name: Find Python
      id: find-python
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/find-python.sh"

    - name: Get Python
      id: setup-python
      if: steps.find-python.outputs.python-path == ''
      continue-on-error: true
      uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
      with:
        python-version: "3.15"
        update-environment: false

    - name: Locate the packages
      id: packages
      continue-on-error: true
      shell: bash
      env:
        JITRISK_PYTHON: ${{ steps.find-python.outputs.python-path || steps.setup-python.outputs.python-path }}
      run: bash "$GITHUB_ACTION_PATH/action/launch.sh" locate >> "$GITHUB_OUTPUT"

    - name: Restore the packages
      id: restore
      if: steps.packages.outcome == 'success'
      continue-on-error: true
      uses: actions/cache/restore@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        path: ${{ steps.packages.outputs.path }}
        key: ${{ steps.packages.outputs.key }}

    - name: Install the packages
      id: install
      if: steps.packages.outcome == 'success' && steps.restore.outputs.cache-hit != 'true'
      continue-on-error: true
      shell: bash
      env:
        JITRISK_PYTHON: ${{ steps.find-python.outputs.python-path || steps.setup-python.outputs.python-path }}
      run: bash "$GITHUB_ACTION_PATH/action/launch.sh" install

    # Not a post step: later steps may run the pull request's code, and the gate may fail the job.
    - name: Save the packages
      if: steps.install.outcome == 'success'
      continue-on-error: true
      uses: actions/cache/save@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        path: ${{ steps.packages.outputs.path }}
        key: ${{ steps.packages.outputs.key }}

    - name: Install the reviewer's SDK
      if: inputs.review == 'true' && inputs.reviewer-command == '' && steps.packages.outcome == 'success'
      continue-on-error: true
      shell: bash
      env:
        JITRISK_PYTHON: ${{ steps.find-python.outputs.python-path || steps.setup-python.outputs.python-path }}
      run: bash "$GITHUB_ACTION_PATH/action/launch.sh" install-review

    # A cache entry cannot be updated, so each run saves a new one, and the next restores the latest.
    - name: Restore the reviewer's answers
      id: answers
      if: inputs.review == 'true' && steps.packages.outcome == 'success'
      continue-on-error: true
      uses: actions/cache/restore@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        path: ${{ steps.packages.outputs.answers-path }}
        key: jitrisk-answers-${{ github.event.number }}-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: jitrisk-answers-${{ github.event.number }}-

    - name: Rank
      id: rank
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        JITRISK_PYTHON: ${{ steps.find-python.outputs.python-path || steps.setup-python.outputs.python-path }}
        JITRISK_READY: ${{ steps.restore.outputs.cache-hit == 'true' || steps.install.outcome == 'success' }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_ROWS: ${{ inputs.rows }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_ANNOTATIONS: ${{ inputs.annotations }}
        INPUT_REVIEW_COMMENTS: ${{ inputs.review-comments }}
        INPUT_READERS: ${{ inputs.readers }}
        INPUT_LABEL: ${{ inputs.label }}
        INPUT_COVERAGE: ${{ inputs.coverage }}
        INPUT_FINDINGS: ${{ inputs.findings }}
        INPUT_LOW_RISK_LABEL: ${{ inputs.low-risk-label }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_REVIEW: ${{ inputs.review }}
        INPUT_REVIEWER_URL: ${{ inputs.reviewer-url }}
        INPUT_REVIEWER_MODEL: ${{ inputs.reviewer-model }}
        INPUT_REVIEWER_COMMAND: ${{ inputs.reviewer-command }}
        JITRISK_REVIEWER_KEY: ${{ inputs.reviewer-key || env.JITRISK_REVIEWER_KEY }}
      run: bash "$GITHUB_ACTION_PATH/action/rank.sh"

    - name: Save the reviewer's answers
      if: always() && inputs.review == 'true' && steps.answers.outcome == 'success'
      continue-on-error: true
      uses: actions/cache/save@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        path: ${{ steps.packages.outputs.answers-path }}
        key: jitrisk-answers-${{ github.event.number }}-${{ github.run_id }}-${{ github.run_attempt }}
