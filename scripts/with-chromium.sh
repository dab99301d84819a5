#!/usr/bin/env bash
# Runs a command with Playwright installed, and with CHROMIUM and AXE naming a browser and axe-core's script.
# A missing Chromium is installed with apt-get, which needs root or sudo. axe-core comes from npm.
set -euo pipefail
cd "$(dirname "$0")/.."

axe=.tools/axe-core-4.14.1
CHROMIUM=${CHROMIUM:-$(command -v chromium || command -v google-chrome || true)}
missing=()
[ -n "$CHROMIUM" ] || missing+=(chromium fonts-inter fonts-sil-charis fonts-noto-color-emoji)
[ -f "$axe/package/axe.min.js" ] || command -v npm >/dev/null || missing+=(npm)
if [ "${#missing[@]}" -gt 0 ]; then
    if ! command -v apt-get >/dev/null; then
        echo "This needs npm, and Chromium on the PATH or named in CHROMIUM." >&2
        exit 1
    fi
    apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
    [ "$(id -u)" = 0 ] || apt=(sudo "${apt[@]}")
    "${apt[@]}" update
    "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null
fi
if [ ! -f "$axe/package/axe.min.js" ]; then
    mkdir -p "$axe"
    (cd "$axe" && tar --extract --gzip --file "$(npm pack --silent "axe-core@${axe##*-}")")
fi
scripts/with-uv.sh sync -q --frozen --inexact --group browser

CHROMIUM=${CHROMIUM:-$(command -v chromium)} AXE=$PWD/$axe/package/axe.min.js exec "$@"
