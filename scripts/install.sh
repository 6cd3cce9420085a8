#!/usr/bin/env bash
# Brings .venv up to date; --dev adds the development tools and every extra. Removes no package.
set -euo pipefail
exec >&2 # Standard output belongs to ncl.
CDPATH='' cd -P -- "$(dirname -- "${BASH_SOURCE[0]}")/.."
# shellcheck source=scripts/tools.sh
. scripts/tools.sh

pins=src/nanoclaw/pins.txt
python=.venv/bin/python
stamp=.venv/.installed${1:-}

# Only the sandbox needs it, and ncl names the remedy too, so the other commands stay usable without it.
if [ "$(uname -s)" = Linux ] && ! have bwrap; then install_system bubblewrap || true; fi
if have bwrap; then mend_apparmor || true; fi

wanted=$(cat pyproject.toml "$pins" | cksum)
built_in=$(cat .venv/.checkout 2>/dev/null || echo "$PWD")
if [ -x "$python" ] && [ -x .venv/bin/ncl ] && [ "$built_in" = "$PWD" ] &&
    [ "$(cat "$stamp" 2>/dev/null)" = "$wanted" ]; then
    exit 0
fi

need_compiler
find_uv
exec </dev/null
trap 'echo "The installation failed; the cause is above. Mend it and run this again."' ERR
echo "Installing NanoClaw's packages into .venv"
if [ ! -x "$python" ]; then
    rm -rf .venv
    "$uv" venv --quiet --python '>=3.11' .venv
fi
# nanoclaw.extras looks for uv there.
if ! have uv; then ln -sf "$uv" .venv/bin/uv; fi

options=(--editable . --reinstall-package nanoclaw-py)
if [ "${1:-}" = --dev ]; then options+=(--requirements pyproject.toml --all-extras --group dev); fi
# The scripts in .venv/bin name the checkout's path.
if [ "$built_in" != "$PWD" ]; then options+=(--reinstall); fi
# Naming the pinned packages that are there already makes extras installed earlier follow the pins too.
"$uv" pip list --quiet --python "$python" --format freeze |
    awk -F== 'FILENAME == "-" { there[$1]; next } $1 in there' - "$pins" >.venv/.present.txt
if [ -s .venv/.present.txt ]; then options+=(--requirements .venv/.present.txt); fi

rm -f .venv/.installed*
"$uv" pip install --python "$python" --constraints "$pins" --compile-bytecode "${options[@]}" 2>&1 | sed '/^ [-+~] /d; /^ *Download/d'
# Git leaves a folder that a release has dropped if byte code is in it, and Python would take it for a package.
find src -name __pycache__ -prune -exec rm -rf {} + && find src -type d -empty -delete || true
"$python" -m compileall -qq src || true
echo "$PWD" >.venv/.checkout
echo "$wanted" | tee .venv/.installed >"$stamp"
