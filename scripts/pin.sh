#!/bin/sh
# Rewrites requirements.txt from pyproject.toml. It names no index, so it works behind any mirror.
set -eu
exec .venv/bin/uv pip compile --quiet --universal --python-version 3.11 --all-extras --group dev \
    --no-annotate --custom-compile-command scripts/pin.sh --output-file requirements.txt pyproject.toml "$@"
