#!/usr/bin/env bash
# Runs the quick tests with each direct dependency, those of the extras included, at the lowest version declared.
# Usage: scripts/test-lowest.sh [PYTEST ARGUMENT]...
set -euo pipefail
cd "$(dirname "$0")/.."

place=$PWD/.tools/lowest
uv=scripts/with-uv.sh
mkdir -p "$place"

# Exact pins, since uv's own lowest resolution would pass over a bound that cannot be installed.
.venv/bin/python - >"$place/wanted.txt" <<'PYTHON'
import sys, tomllib
from packaging.requirements import Requirement

with open("pyproject.toml", "rb") as stream:
    document = tomllib.load(stream)
project = document["project"]
del project["optional-dependencies"]["all"]  # It only names the other extras.
for line in sum(project["optional-dependencies"].values(), project["dependencies"]):
    if not any(bound.operator == ">=" for bound in Requirement(line).specifier):
        sys.exit(f"{line} has no lower bound.")
    print(line.replace(">=", "=="))
print(*(line for line in document["dependency-groups"]["dev"] if not line.startswith(("mypy", "ruff", "import-"))), sep="\n")
PYTHON

# Everything else keeps its locked version where it can: uv prefers what its output file holds.
$uv export --quiet --frozen --all-extras --no-hashes --no-emit-project --output-file "$place/pinned.txt"
$uv pip compile --quiet --python .venv/bin/python --output-file "$place/pinned.txt" "$place/wanted.txt"
$uv venv --quiet --allow-existing --python .venv/bin/python "$place/venv"
$uv pip sync --quiet --python "$place/venv" "$place/pinned.txt"
$uv pip install --quiet --python "$place/venv" --no-deps --editable .
PYTEST_ADDOPTS="-q -n auto --dist worksteal ${PYTEST_ADDOPTS:-}" \
    "$place/venv/bin/python" -m pytest "$@"
