#!/bin/sh
# Runs a command with a Docker engine and the programs that tests and benchmarks use. Where no engine answers,
# root on Debian or Ubuntu gets a private one for as long as the command runs. Its images stay in ENGINE_FOLDER.
set -eu
. scripts/packages.sh

folder=${ENGINE_FOLDER:-/var/cache/runner-engine}
PATH=$PWD/.venv/bin:$PATH:/usr/sbin
unset TASK REPO MODEL SUITE MAKEFLAGS MAKELEVEL MFLAGS

answers=yes
engine_answers || answers=

wanted="bwrap:bubblewrap mmdebstrap:mmdebstrap tmux:tmux chromium:chromium"
[ "$answers" ] || wanted="$wanted dockerd:docker.io"
missing=
for pair in $wanted; do
    command -v "${pair%:*}" >/dev/null || missing="$missing ${pair#*:}"
done

if ! can_install; then
    if [ ! "$answers" ]; then
        echo "No Docker engine answers. Start one, or on Debian or Ubuntu run:" >&2
        echo "  sudo apt-get install -y${missing:- docker.io} && sudo systemctl start docker && sudo usermod -aG docker \$USER" >&2
        exit 2
    fi
    [ ! "$missing" ] || echo "The tests that need these will fail. Run: sudo apt-get install -y$missing" >&2
elif [ "$missing" ]; then
    # shellcheck disable=SC2086
    install_packages $missing
fi
[ ! "$answers" ] || exec "$@"

# Commands that run at once share the private engine. Whoever started it waits for the others, then stops it.
export DOCKER_HOST="unix://$folder/docker.sock"
mkdir -p "$folder"
exec 8>"$folder/starting.lock" 9>"$folder/users.lock"
flock 8
flock --shared 9
if ! engine_answers; then
    echo "Starting a private Docker engine in $folder." >&2
    # These options leave the machine's network alone.
    setsid dockerd --host "$DOCKER_HOST" --data-root "$folder/data" --exec-root "$folder/run" \
        --pidfile "$folder/pid" --bridge=none --iptables=false --ip6tables=false --ip-forward=false \
        --ip-masq=false >"$folder/log" 2>&1 </dev/null 8>&- 9>&- &
    engine=$!
    trap 'flock 9; kill $engine 2>/dev/null && wait $engine || true' EXIT
    trap 'exit 130' INT TERM HUP
    tries=0
    until engine_answers; do
        if ! kill -0 $engine 2>/dev/null || [ $((tries += 1)) -gt 120 ]; then
            echo "The engine did not start. Its log ends:" >&2
            tail -n 20 "$folder/log" >&2
            exit 1
        fi
        sleep 0.5
    done
fi
exec 8>&-
"$@" 9>&-
