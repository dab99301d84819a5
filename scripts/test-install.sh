#!/usr/bin/env bash
# Installs harnessd outside the checkout. It follows the README in a fresh clone and from a wheel, and then has a copy
# with no extras, from a git URL, file a draft. The wheel is built from the working tree; the others are the last commit.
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

git clone --quiet "$repository" "$scratch/clone"

# The README calls uv by its name.
export PATH=$PATH:$checkout/.tools/uv/bin
python=$checkout/.venv/bin/python

cd "$(mktemp -d "$scratch/copy.XXXXXX")"
"$python" -I "$checkout/tests/docs/follow_readme.py" "$scratch/clone"
echo "In a fresh clone, the README took a vault to a filed jotting on the page."

cd "$(mktemp -d "$scratch/copy.XXXXXX")"
cp "$checkout/README.md" .
"$python" -I "$checkout/tests/docs/follow_readme.py" . "$wheel"
echo "From ${wheel##*/}, it did the same."

cd "$(mktemp -d "$scratch/copy.XXXXXX")"
UV_TOOL_DIR=$PWD/tools UV_TOOL_BIN_DIR=$PWD/bin PATH=$PWD/bin:$PATH \
    uv tool install --quiet --python "$python" "git+file://$repository"
"$python" -I "$checkout/tests/autostart/first_run.py" bin/harnessd
echo "Installed from a git URL with no extras, the daemon filed a draft, and its socket answered."
