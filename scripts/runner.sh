#!/bin/sh
# Runs `runner` with these arguments. With no sandbox on the machine, root gets bubblewrap; never a daemon.
set -eu
. scripts/packages.sh

if ! command -v bwrap >/dev/null && can_install && ! engine_answers; then
    install_packages bubblewrap || true # `runner` itself says how else to get a sandbox.
fi
unset TASK REPO MODEL SUITE MAKEFLAGS MAKELEVEL MFLAGS
exec .venv/bin/runner "$@"
