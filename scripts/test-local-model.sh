#!/usr/bin/env bash
# Installs Ollama and SmolLM2-135M under .tools/, and has that model do a real pass through the `openai` kind.
# The model is too small to file well: this proves the wiring, and that a poor model loses nothing.
# Needs micromamba. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."

tools="$PWD/.tools/local-model"
python="$PWD/.venv/bin/python"

[ -x "$python" ] || make .venv/.ready
[ -x "$tools/ollama/bin/ollama" ] ||
    micromamba create --quiet --yes --prefix "$tools/ollama" --channel conda-forge 'ollama=0.24.0=cpu*'
if [ ! -e "$tools/downloaded" ]; then
    scripts/with-uv.sh tool run --quiet --from huggingface_hub hf download HuggingFaceTB/SmolLM2-135M-Instruct \
        --include '*.json' --include model.safetensors --local-dir "$tools/weights"
    touch "$tools/downloaded"
fi

exec "$python" -m tests.engines.loopback_only \
    "$python" -m pytest -m engines --durations=3 tests/engines/test_local_model.py "$@"
