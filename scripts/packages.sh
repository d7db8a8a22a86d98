# Sourced by the other scripts: Debian packages, installed only by root.

can_install() {
    [ "$(id -u)" = 0 ] && [ -f /etc/debian_version ]
}

# Packages are kept from starting their services.
install_packages() (
    echo "Installing $*." >&2
    policy=/usr/sbin/policy-rc.d
    if [ ! -e $policy ]; then
        trap 'rm -f $policy' EXIT
        trap 'exit 130' INT TERM HUP
        printf '#!/bin/sh\nexit 101\n' >$policy
        chmod +x $policy
    fi
    export DEBIAN_FRONTEND=noninteractive
    log=$(apt-get update 2>&1) || true # One dead source need not stop us.
    if ! log=$(apt-get -o DPkg::Lock::Timeout=300 install -y --no-install-recommends "$@" 2>&1 </dev/null); then
        printf '%s\n' "$log" | tail -n 20 >&2
        exit 1
    fi
)

engine_answers() {
    .venv/bin/python -c 'from sandboxes.docker.daemon import Daemon; Daemon()' 2>/dev/null
}
