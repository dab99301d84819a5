#!/usr/bin/env bash
# Installs harnessd as a service of a real `systemd --user`, for a throwaway user, and checks the GitHub workflows.
# Needs root, cgroup v2 and Debian or Ubuntu. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."

[ "$(id -u)" = 0 ] || { echo "This makes a throwaway user in private namespaces, so it needs root." >&2; exit 1; }
packages=(systemd dbus-user-session iproute2 python3)
if [ "$(dpkg-query --show --showformat '${db:Status-Status}\n' "${packages[@]}" 2>&1 | sort -u)" != installed ]; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${packages[@]}" >/dev/null
fi

# The user can read neither root's Python nor, perhaps, this checkout.
umask 022
scratch=$(mktemp -d /tmp/harnessd-service.XXXXXX)
trap 'rm -rf "$scratch"' EXIT
chmod 755 "$scratch"
uv=scripts/with-uv.sh
$uv export --quiet --frozen --no-emit-project --no-hashes --output-file "$scratch/locked.txt"
$uv venv --quiet --python /usr/bin/python3 "$scratch/venv"
$uv pip install --quiet --python "$scratch/venv" --link-mode copy --compile-bytecode --reinstall-package harnessd-notes \
    --constraint "$scratch/locked.txt" . pytest pytest-timeout hypothesis
cp -r tests service pyproject.toml "$scratch"
chmod -R a+rX "$scratch"

scripts/with-user-systemd.sh env --chdir="$scratch" HARNESSD_TEST_SYSTEMD=1 \
    venv/bin/python -m pytest -q -p no:cacheprovider -m service tests/autostart/test_systemd.py "$@"

actionlint=$(command -v actionlint || echo .tools/actionlint/bin/actionlint)
if [ ! -x "$actionlint" ]; then
    command -v micromamba >/dev/null || { echo "Install actionlint, or micromamba." >&2; exit 1; }
    micromamba create --quiet --yes --prefix .tools/actionlint --channel conda-forge actionlint
fi
"$actionlint" .github/workflows/*.yml
