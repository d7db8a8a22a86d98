# The last step of every system, run as its root: what an image needs to be a sandbox.
set -eu
uid=$1 gid=$2 image_user=$3 save_profile=$4

# The image's own user may have tools in a private home, put on PATH by a profile there.
HOME=/root
while IFS=: read -r name _ id _ _ folder _; do
    case ${image_user%:*} in "$name" | "$id") HOME=$folder ;; esac
done </etc/passwd
export HOME
[ ! -d "$HOME" ] || chmod a+rx "$HOME"
shell=$(command -v bash || echo /bin/sh)

usable='import sys, os, resource, select, json; assert sys.version_info >= (3, 6); print(os.path.realpath(sys.executable))'
python=
for candidate in /usr/bin/python3 /usr/local/bin/python3 python3 python \
    "$("$shell" -lic 'command -v python3 || command -v python' 2>/dev/null </dev/null | tail -n 1)"; do
    python=$("$candidate" -c "$usable" 2>/dev/null) && break
done
if [ -z "$python" ]; then
    echo "The image has no Python 3.6 or later, which the sandbox itself runs on. Add python3 to it."
    exit 1
fi
mkdir -p /.sandbox
ln -sf "$python" /.sandbox/python
"$python" -I -c "$save_profile" "$shell"
# Official images ship no bytecode, and the kernel could not write any.
"$python" -I -c 'import ast, ctypes, json, linecache, signal, struct, traceback' || true

grep -q "^[^:]*:[^:]*:$uid:" /etc/passwd || echo "sandbox:x:$uid:$gid::/tmp/home:$shell" >>/etc/passwd
grep -q "^[^:]*:[^:]*:$gid:" /etc/group || echo "sandbox:x:$gid:" >>/etc/group
mkdir -p /tmp /deps /workspace
chmod 1777 /tmp
chmod -R a+rX /.sandbox
chown "$uid:$gid" /deps /workspace
