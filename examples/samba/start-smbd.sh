#!/bin/sh
# Starts an smbd on 127.0.0.1 that keeps everything under FOLDER, and prints its process id.
# `kill` that id to end it.
#
#   [PRELOAD=libarm_preload.so] [DAEMON=1] start-smbd.sh FOLDER PORT ['name = value'...]
#
# Its share "data" is FOLDER/share. The account is yours (for root, nobody), with the password
# testpw. Each further argument is a line for [global]. smbd gets this script's environment, and
# with DAEMON=1 it detaches itself, as `smbd -D`.
set -eu
PATH=$PATH:/usr/sbin

fail() {
    echo "start-smbd.sh: $*" >&2
    exit 1
}

[ $# -ge 2 ] || fail "usage: start-smbd.sh FOLDER PORT ['name = value'...]"
for tool in smbd pdbedit ss; do
    command -v "$tool" >/dev/null || fail "needs $tool (Debian: samba and iproute2)"
done
[ -z "${PRELOAD:-}" ] || [ -f "${PRELOAD%%:*}" ] || fail "PRELOAD: there is no file $PRELOAD"
folder=$(realpath -m "$1") port=$2
shift 2
case $port in '' | *[!0-9]*) fail "$port is no port number" ;; esac
case $folder in *[\#\&\\%]*) fail "$folder: the path may hold none of # & \\ %" ;; esac
[ ${#folder} -le 70 ] || fail "$folder: Samba's socket names allow a path of at most 70 characters"

is_listening() {
    [ -n "$(ss --no-header --listening --tcp "sport = :$port")" ]
}
! is_listening || fail "port $port is taken"

user=$(id -un)
[ "$user" != root ] || user=nobody
umask 022
for part in private lock state cache run log share; do
    mkdir -p "$folder/$part"
done
chmod 755 "$folder"
chown "$user" "$folder/share"

conf=$folder/smb.conf pid_file=$folder/run/smbd.pid
printf '%s\n' "$@" | sed -e "s#@FOLDER@#$folder#; s#@PORT@#$port#; s#@USER@#$user#" \
    -e '/^# Further settings/r /dev/stdin' "$(dirname "$0")/smb.conf" >"$conf"
printf 'testpw\ntestpw\n' |
    pdbedit --configfile="$conf" --create --password-from-stdin --user="$user" >/dev/null

# A session of its own, since smbd signals its whole process group when it ends.
if [ -n "${DAEMON:-}" ]; then set -- --daemon; else set -- --foreground --no-process-group; fi
rm -f "$pid_file"
setsid env LD_PRELOAD="${PRELOAD:-}" smbd "$@" --configfile="$conf" --log-basename="$folder/log" \
    </dev/null >"$folder/log/output" 2>&1 &

for _ in $(seq 1200); do
    if [ -s "$pid_file" ] && is_listening; then
        exec cat "$pid_file"
    fi
    [ -n "${DAEMON:-}" ] || kill -0 $! 2>/dev/null || break
    sleep 0.05
done
[ ! -s "$pid_file" ] || kill "$(cat "$pid_file")" 2>/dev/null || true
cat "$folder/log/output" "$folder/log/smbd.log" >&2 || true
fail "smbd did not start"
