#!/usr/bin/env bash
# Checks the Obsidian plugin. It needs Node 20 and npm, and is run through with-chromium.sh. An argument picks tests.
set -euo pipefail
cd "$(dirname "$0")/.."

make --silent editors/obsidian/node_modules/.ready
npm --prefix editors/obsidian run --silent build
if ! diff --recursive --brief editors/obsidian/build/plugin harnessd/operations/templates/obsidian; then
    echo "The plugin that the package ships is not what its source builds. Run: make obsidian" >&2
    exit 1
fi
# Side by side, since the tests mostly wait.
npm --prefix editors/obsidian run --silent lint &
lint=$!
failed=0
.venv/bin/pytest -q -n 2 -m browser -k "${*:-}" tests/obsidian || failed=1
wait "$lint" || failed=1
exit "$failed"
