#!/usr/bin/env bash
# Runs the tests on the oldest and the newest Python that harnessd supports, each set up under .tools/.
# Usage: scripts/test-pythons.sh [VERSION]...   Options for pytest go in PYTEST_ADDOPTS.
# A Python that uv does not find comes from micromamba where there is one, and otherwise from uv.
set -euo pipefail
cd "$(dirname "$0")/.."

tools=$PWD/.tools/pythons
uv=scripts/with-uv.sh
[ $# -gt 0 ] || set -- 3.11 3.14

for version in "$@"; do
    python=$version
    if ! $uv python find --no-project --system "$version" >/dev/null 2>&1 && command -v micromamba >/dev/null; then
        python=$tools/$version/bin/python
        [ -x "$python" ] || micromamba create --quiet --yes --prefix "$tools/$version" --channel conda-forge "python=$version"
    fi
    venv=$tools/venv-$version
    UV_PROJECT_ENVIRONMENT=$venv $uv sync --quiet --frozen --all-extras --group train --python "$python"
    "$venv/bin/python" --version
    PYTEST_ADDOPTS="-q -n auto ${PYTEST_ADDOPTS:-}" "$venv/bin/python" -m pytest
done
