#!/usr/bin/env bash
# Sets the output `python-path` if the runner has a Python with pip that matches the pinned wheels.
set -euo pipefail
cd "$(dirname "$0")" # so that the pull request's .python-version has no effect

probe='
import sys, pip
assert sys.implementation.cache_tag == "cpython-315" and not getattr(sys, "abiflags", "")
print(f"python-path={sys.executable}")'

for python in python3 python python3.15; do
  if "$python" -I -c "$probe" >> "$GITHUB_OUTPUT" 2> /dev/null; then
    break
  fi
done
