#!/bin/sh
# Installs the checkout into .venv at the pinned versions: `run` for use, `dev` with extras and tools.
set -eu

python=.venv/bin/python
inputs=$( (pwd && cat pyproject.toml requirements.txt) | cksum)

installed() {
    [ -x $python ] && [ "$(cat ".venv/installed-$1" 2>/dev/null)" = "$inputs" ]
}

make_venv() {
    if command -v uv >/dev/null; then
        uv venv --quiet --allow-existing --python '>=3.11' .venv
        return
    fi
    for candidate in python3 python3.14 python3.13 python3.12 python3.11; do
        if "$candidate" -c 'import sys, ensurepip; assert sys.version_info >= (3, 11)' 2>/dev/null; then
            "$candidate" -m venv .venv
            return
        fi
    done
    echo "This needs uv, or Python 3.11 or later with venv (on Debian: sudo apt-get install python3-venv)." >&2
    exit 2
}

if ! installed dev && ! installed "$1"; then
    echo "Installing into .venv." >&2
    [ -x $python ] || make_venv
    if ! uv=$(command -v .venv/bin/uv || command -v uv); then
        $python -m pip install --quiet --disable-pip-version-check --constraint requirements.txt uv
        uv=.venv/bin/uv
    fi
    [ -z "${PIP_INDEX_URL:-}" ] || export UV_DEFAULT_INDEX="${UV_DEFAULT_INDEX:-$PIP_INDEX_URL}"
    pins=--constraint
    [ "$1" = run ] || pins=--requirement
    "$uv" pip install --quiet --python $python --compile-bytecode $pins requirements.txt --editable .
    echo "$inputs" >".venv/installed-$1"
fi

# Python never writes the checkout's own bytecode where PYTHONDONTWRITEBYTECODE is set.
$python -m compileall -q runner sandboxes >&2
