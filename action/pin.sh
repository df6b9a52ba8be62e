#!/usr/bin/env bash
# Pins the dependencies of ranking, with hashes, for the Action and the container. Requires uv.
set -euo pipefail
cd "$(dirname "$0")/.."

python3 -c '
import sys, tomllib
project = tomllib.load(sys.stdin.buffer)["project"]
print(*project["dependencies"], *project["optional-dependencies"]["gitlab"], sep="\n")' < pyproject.toml |
  grep -vE '^(pandas|python-calamine)' |
  uv pip compile --quiet --universal --python-version 3.15 --generate-hashes --no-annotate --upgrade \
    --custom-compile-command action/pin.sh --output-file action/requirements.txt -

# The Action installs these only for a reviewer that is an endpoint.
python3 -c '
import sys, tomllib
print(*tomllib.load(sys.stdin.buffer)["project"]["optional-dependencies"]["review"], sep="\n")' < pyproject.toml |
  uv pip compile --quiet --universal --python-version 3.15 --generate-hashes --no-annotate --upgrade \
    --constraints action/requirements.txt \
    --custom-compile-command action/pin.sh --output-file action/requirements-review.txt -
