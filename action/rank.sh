#!/usr/bin/env bash
# Converts the Action's inputs to options of `jitrisk github`.
set -euo pipefail

# Equivalent to `is_gate_configured` in src/jitrisk/config/gate_precheck.py, for when installation has failed.
is_gate_configured() {
  shopt -s nocasematch
  if [[ -n ${INPUT_FAIL_ON:-} ]]; then
    [[ $INPUT_FAIL_ON != never ]]
    return
  fi
  local file gate_pattern=$'\nfail[-_ ]on *:([[:space:]"\'[-]|#[^\n]*\n)*(high|medium|critical|notice|untested)([^a-z:]|$)'
  for file in "${INPUT_CONFIG:-.jitrisk.yml}" "${INPUT_CONFIG:-.jitrisk.yaml}"; do
    if [[ -f $file ]]; then
      [[ $'\n'$(LC_ALL=C tr -d '\000\200-\377' < "$file") =~ $gate_pattern ]]
      return
    fi
  done
  return 1
}

if [[ $JITRISK_READY != true ]]; then
  message="jitrisk could not be installed, so nothing was ranked. The log above has the cause."
  echo "$message" >> "$GITHUB_STEP_SUMMARY"
  printf '%s\n' level=error change-level=error low-risk=false >> "$GITHUB_OUTPUT"
  if ! is_gate_configured; then
    echo "::warning title=jitrisk::$message"
    exit 0
  fi
  echo "::error title=jitrisk::$message"
  exit 2
fi

report_options=()
# Adds the option $1 for each line of $2 that is not blank.
add_report_options() {
  local path
  while IFS=$' \t\r' read -r path; do
    [[ -z $path ]] || report_options+=("$1=$path")
  done <<< "$2"
}
add_report_options --coverage "${INPUT_COVERAGE:-}"
add_report_options --findings "${INPUT_FINDINGS:-}"

exec bash "$(dirname "$0")/launch.sh" github \
  ${report_options[@]+"${report_options[@]}"} \
  ${INPUT_CONFIG:+"--config=$INPUT_CONFIG"} \
  ${INPUT_ROWS:+"--rows=$INPUT_ROWS"} \
  ${INPUT_COMMENT:+"--comment=$INPUT_COMMENT"} \
  ${INPUT_ANNOTATIONS:+"--annotations=$INPUT_ANNOTATIONS"} \
  ${INPUT_REVIEW_COMMENTS:+"--review-comments=$INPUT_REVIEW_COMMENTS"} \
  ${INPUT_READERS:+"--readers=$INPUT_READERS"} \
  ${INPUT_LABEL:+"--label=$INPUT_LABEL"} \
  ${INPUT_REVIEW:+"--review=$INPUT_REVIEW"} \
  ${INPUT_REVIEWER_URL:+"--reviewer-url=$INPUT_REVIEWER_URL"} \
  ${INPUT_REVIEWER_MODEL:+"--reviewer-model=$INPUT_REVIEWER_MODEL"} \
  ${INPUT_REVIEWER_COMMAND:+"--reviewer-command=$INPUT_REVIEWER_COMMAND"} \
  ${INPUT_LOW_RISK_LABEL:+"--low-risk-label=$INPUT_LOW_RISK_LABEL"} \
  ${INPUT_FAIL_ON:+"--fail-on=$INPUT_FAIL_ON"}
