#!/usr/bin/env bash
# Installs pinned engines under .tools/ and runs the contract suite on them, against a loopback mock.
# Usage: scripts/test-engines.sh [pi|claude|codex|opencode|hermes|dsh|acp]...   (no argument: all)
# Needs either Node 22.19+ with npm, or micromamba.
set -euo pipefail
cd "$(dirname "$0")/.."

tools="$PWD/.tools/engines"
python="$PWD/.venv/bin/python"
kinds=("$@")
[ $# -gt 0 ] || kinds=(pi claude codex opencode hermes dsh acp)

need_node() {
    [ ! -x "$tools/node/bin/node" ] || PATH="$tools/node/bin:$PATH"
    local recent='const [a, b] = process.versions.node.split(".").map(Number); process.exit(a * 100 + b < 2219 ? 1 : 0)'
    if ! command -v npm >/dev/null || ! node -e "$recent" 2>/dev/null; then
        command -v micromamba >/dev/null || { echo "Install Node 22.19 or later, or micromamba." >&2; exit 1; }
        micromamba create --quiet --yes --prefix "$tools/node" --channel conda-forge 'nodejs=24'
        PATH="$tools/node/bin:$PATH"
    fi
    ln -sf "$(node -p process.execPath)" "$tools/bin/node"
}

# from_npm PROGRAM PACKAGE@VERSION
from_npm() {
    need_node
    local folder="$tools/$1"
    if [ "$(cat "$folder/pinned" 2>/dev/null)" != "$2" ]; then
        rm -rf "$folder"
        npm install --prefix "$folder" --no-audit --no-fund --loglevel=error "$2"
        echo "$2" >"$folder/pinned"
    fi
    ln -sf "$folder/node_modules/.bin/$1" "$tools/bin/$1"
}

# from_pypi PROGRAM PACKAGE==VERSION
from_pypi() {
    local folder="$tools/$1"
    if [ "$(cat "$folder/pinned" 2>/dev/null)" != "$2" ]; then
        "$python" -m venv --clear "$folder"
        "$folder/bin/python" -m pip install --quiet --disable-pip-version-check "$2"
        echo "$2" >"$folder/pinned"
    fi
    ln -sf "$folder/bin/$1" "$tools/bin/$1"
}

[ -x "$python" ] || make .venv/.ready
mkdir -p "$tools/bin"
for kind in "${kinds[@]}"; do
    case "$kind" in
    pi) from_npm pi @earendil-works/pi-coding-agent@1.10.0 ;;
    claude) from_npm claude @anthropic-ai/claude-code@2.1.358 ;;
    codex) from_npm codex @openai/codex@0.177.3 ;;
    opencode | acp) from_npm opencode opencode-ai@1.19.5 ;;
    hermes) from_pypi hermes hermes-agent==0.19.0 ;;
    dsh) from_pypi dsh deepseek-harness-runtime-bin==0.2.1rc2 ;;
    *) echo "Unknown kind '$kind'." >&2; exit 2 ;;
    esac
done

files=(tests/engines/test_contract.py)
# Other rooms test against a real agent too, such as the hooks that `connect` installs.
for kind in "${kinds[@]}"; do
    while read -r file; do files+=("$file"); done < <(find tests -name "test_with_$kind*.py")
done

HARNESSD_TEST_ENGINES="${kinds[*]}" exec "$python" -m tests.engines.loopback_only \
    "$python" -m pytest -m engines --numprocesses 2 --durations=5 "${files[@]}"
