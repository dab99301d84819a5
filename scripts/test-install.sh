#!/usr/bin/env bash
# Installs harnessd outside the checkout, from a wheel and from a git URL, and has each copy's daemon file a draft.
# The wheel is built from the working tree; the git URL gives the last commit.
set -euo pipefail
cd "$(dirname "$0")/.."

checkout=$PWD
uv=$checkout/scripts/with-uv.sh
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# By way of the source archive, so that a file missing from either is noticed.
$uv build --quiet --out-dir "$scratch/dist"
wheel=$(echo "$scratch"/dist/*.whl)
"$checkout/.venv/bin/python" -m zipfile --extract "$wheel" "$scratch/wheel"
if ! diff --recursive --brief --exclude=__pycache__ harnessd "$scratch/wheel/harnessd"; then
    echo "The wheel does not hold exactly the package, with its weights, cues, prompts and templates." >&2
    exit 1
fi

# The last commit in a repository of its own: uv cannot fetch from a shallow checkout.
repository=$scratch/repository
git init --quiet --initial-branch=main "$repository"
git archive HEAD | tar --extract --directory "$repository"
git -C "$repository" add --all --force
git -C "$repository" -c user.name=test -c user.email=test@example.invalid -c commit.gpgsign=false \
    commit --quiet --no-verify --message "The last commit"

for source in "$wheel" "git+file://$repository"; do
    place=$(mktemp -d "$scratch/copy.XXXXXX")
    UV_TOOL_DIR=$place/tools UV_TOOL_BIN_DIR=$place/bin PATH=$place/bin:$PATH \
        $uv tool install --quiet --python "$checkout/.venv/bin/python" "$source"
    (cd "$place" && "$checkout/.venv/bin/python" -I "$checkout/tests/autostart/first_run.py" bin/harnessd)
    echo "Installed from ${source/"$scratch"\//}: the daemon filed a draft, and its socket answered."
done
