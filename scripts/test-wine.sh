#!/usr/bin/env bash
# Runs the tests on Windows CPython under Wine. Arguments go to pytest.
# Needs micromamba, and Wine: on Debian or Ubuntu, as root, it installs that. It keeps 1 GB under .tools/wine/.
# It takes about a quarter of an hour on two cores.
set -euo pipefail
cd "$(dirname "$0")/.."

tools=$PWD/.tools/wine
uv=scripts/with-uv.sh

if ! command -v wine >/dev/null; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends wine wine64 >/dev/null
fi
[ -e "$tools/python/python.exe" ] ||
    micromamba create --quiet --yes --prefix "$tools/python" --platform win-64 --channel conda-forge python=3.11

$uv export --quiet --frozen --all-extras --no-emit-project --no-hashes --output-file "$tools/locked.txt"
$uv pip sync --quiet --python-platform x86_64-pc-windows-msvc --python-version 3.11 --only-binary :all: \
    --target "$tools/python/Lib/site-packages" "$tools/locked.txt"
printf '%s\n' "Z:$PWD" 'import sys; "run" in sys.orig_argv and __import__("tests.wine.polling")' \
    >"$tools/python/Lib/site-packages/harnessd.pth"

export WINEPREFIX=$tools/prefix WINEARCH=win64 WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml=;winedbg.exe='
export WINEPATH="Z:$tools/python;Z:$tools/python/Library/bin" LANG=C.UTF-8
# Apart from the compiled files of Linux, which bear the same names.
export PYTHONPYCACHEPREFIX=Z:$tools/compiled

# Python under Wine does not start when its output is a file, hence the pipe. It also drops a warning about
# volume labels, which Wine prints at each start of a daemon.
windows() {
    # shellcheck disable=SC2016
    .venv/bin/python -m tests.engines.loopback_only \
        bash -c 'wine "$@"; code=$?; wineserver --kill; exit $code' - "$@" </dev/null 2>&1 |
        perl -pe 'BEGIN { $| = 1 } s/wine: Read access denied for device.*\n//'
}

if [ ! -e "$tools/prefix/ready" ]; then
    # shellcheck disable=SC2016
    .venv/bin/python -m tests.engines.loopback_only \
        bash -c 'wine wineboot --init && wine winecfg -v win10; wineserver --wait' </dev/null 2>&1 | cat
    touch "$tools/prefix/ready"
fi
windows "$tools/python/python.exe" -m pytest -q -p tests.wine.faults -p no:cacheprovider -n auto --timeout 900 "$@"
