#!/usr/bin/env bash
# Runs the tests marked heavy: real editors, Syncthing, mounts, races, kills and every injected fault.
# For Linux. Installs what is missing with apt-get, which needs root or sudo. A word given is passed to pytest's -k.
set -euo pipefail
cd "$(dirname "$0")/.."

missing=()
for need in vim:vim nvim:neovim nano:nano emacs:emacs-nox tmux:tmux syncthing:syncthing bindfs:bindfs \
    fusermount3:fuse3 rclone:rclone mount:mount unshare:util-linux; do
    command -v "${need%:*}" >/dev/null || missing+=("${need#*:}")
done
if [ "${#missing[@]}" -gt 0 ]; then
    if ! command -v apt-get >/dev/null; then
        echo "Install these, then try again: ${missing[*]}." >&2
        exit 1
    fi
    apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
    [ "$(id -u)" = 0 ] || apt=(sudo "${apt[@]}")
    "${apt[@]}" update
    "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null
fi

# In namespaces of its own, the run has only loopback, may mount, and leaves no mount behind.
apart=(unshare --mount --net)
[ "$(id -u)" = 0 ] || apart+=(--map-root-user)
if "${apart[@]}" true 2>/dev/null; then
    apart+=(.venv/bin/python -I tests/engines/loopback_only.py --inside)
else
    echo "No namespace can be made here: tests that mount may be skipped." >&2
    apart=(env)
fi

exec "${apart[@]}" .venv/bin/pytest -q -n auto --dist worksteal -m heavy -k "$*" -rfsP --show-capture stdout --timeout 300
