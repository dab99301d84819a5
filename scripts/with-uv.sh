#!/bin/sh
# Runs uv with these arguments. Where there is none, it is installed under .tools/ first.
set -eu
command -v uv >/dev/null && exec uv "$@"
tools=$(cd "$(dirname "$0")/.." && pwd)/.tools
if [ ! -x "$tools/uv/bin/uv" ]; then
    python=$(command -v python3 || command -v python)
    # Debian's Python comes with neither pip nor a working venv, unless their packages are installed.
    "$python" -m pip install -q --disable-pip-version-check --target "$tools/uv" uv >&2 ||
        { "$python" -m venv --clear "$tools/uv" && "$tools/uv/bin/python" -m pip install -q uv; } >&2 ||
        { echo "This needs uv, or Python 3.11+ with pip or venv." >&2; exit 1; }
fi
exec "$tools/uv/bin/uv" "$@"
