- id: jitrisk
  name: jitrisk
  description: Says which of the pushed files deserve another look.
  entry: |-
    sh -c 'jitrisk hook run --gate-status 10 "$@" || {
      test $? != 10 || exit 1
      # jitrisk is missing or has crashed. That stops the push only if a gate is set, here or on a remote.
      if test "${JITRISK_SKIP:-0}" = 0 && {
        git for-each-ref --format="%(refname):.jitrisk.yml%0a%(refname):.jitrisk.yaml" refs/remotes |
          git cat-file --batch
        cat .jitrisk.y*ml
      } 2>/dev/null | LC_ALL=C tr -d "\000\200-\377" | grep -i "^fail.on *:" |
        grep -qivE "^[^#]*:[^a-z#]*(never|off|false|no|none)([^a-z]|$)"; then
        echo "jitrisk: cannot run, and fail_on is set. Install it, or run: JITRISK_SKIP=1 git push" >&2
        exit 1
      fi
    }'
  language: python
  stages: [pre-push]
  always_run: true
  pass_filenames: false
  verbose: true
  minimum_pre_commit_version: "3.2.0"
