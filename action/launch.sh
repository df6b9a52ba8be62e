#!/usr/bin/env bash
# Runs launch.py with $JITRISK_PYTHON, which an earlier step found or installed.
set -euo pipefail

# setup-python's builds search for libpython only in the tool cache path of GitHub's hosted runners.
# In a container job or on a self-hosted runner, add the interpreter's ../lib to the search path.
if ! "$JITRISK_PYTHON" -I -S -c '' 2> /dev/null; then
  LD_LIBRARY_PATH=$(dirname "$JITRISK_PYTHON")/../lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
  export LD_LIBRARY_PATH
fi

# -I and -S: nothing is imported from the checkout or from the caller's environment.
exec "$JITRISK_PYTHON" -I -S "$(dirname "$0")/launch.py" "$@"
