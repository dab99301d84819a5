#!/usr/bin/env bash
# Makes the copy of a release's package that tests/compatibility/ runs. Needs that commit in the git history.
# Usage: scripts/archive-release.sh COMMIT
set -euo pipefail
cd "$(dirname "$0")/.."

# The weights would more than double the size, and the tests turn guessing off.
git archive "$1" harnessd ':!*/weights.bin' | xz -9 >"tests/compatibility/$1.tar.xz"
