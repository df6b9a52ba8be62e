#!/bin/sh
# The container's `jitrisk` command. Git rejects a mounted checkout because another user owns it,
# so add the repository that contains the working directory to `safe.directory`, for this run only.
root=$(pwd -P)
while [ -n "$root" ] && [ ! -e "$root/.git" ]; do
  root=${root%/*}
done
index=${GIT_CONFIG_COUNT:-0}
exec env "GIT_CONFIG_COUNT=$((index + 1))" \
  "GIT_CONFIG_KEY_$index=safe.directory" "GIT_CONFIG_VALUE_$index=${root:-$(pwd -P)}" \
  python3 -I -S -c 'import sys; sys.path.insert(0, "/opt/jitrisk"); import jitrisk.__main__' "$@"
