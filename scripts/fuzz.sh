#!/bin/sh
# Installs atheris under .tools/, and fuzzes each target of fuzz/targets.py, or those named, for FUZZ_SECONDS (60).
# An input that fails is left in .tools/fuzz/. Once it is mended, add it to FINDS in fuzz/seeds.py.
# atheris has wheels for Linux on x86-64; elsewhere it is built, which needs clang.
set -eu
cd "$(dirname "$0")/.."

python=.venv/bin/python
[ -x "$python" ] || make .venv/.ready
atheris=".tools/atheris-$("$python" -c 'import sys; print(sys.implementation.cache_tag)')"
[ -d "$atheris/atheris" ] || scripts/with-uv.sh pip install -q --python "$python" --target "$atheris" \
    "atheris==3.0.0; python_version < '3.12'" "atheris==3.1.0; python_version >= '3.12'"

mkdir -p .tools/fuzz
failed=0
for target in ${*:-$("$python" -c 'from fuzz.seeds import SEEDS; print(*SEEDS)')}; do
    log=".tools/fuzz/$target.log"
    if PYTHONPATH="$atheris" "$python" -m fuzz "$target" .tools/fuzz \
        -max_total_time="${FUZZ_SECONDS:-60}" -max_len=1200 -timeout=10 >"$log" 2>&1; then
        echo "$target: $(tail -n 1 "$log")"
    else
        echo "$target: FAILED, see $log" && tail -n 30 "$log"
        failed=1
    fi
done
exit "$failed"
