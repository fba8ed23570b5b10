#!/usr/bin/env bash
# Measures a stock smbd on 127.0.0.1 while one client opens documents and a backup job comes and
# goes, and reports who made the share slow.
# Usage: demo.sh LIBARM_PRELOAD ARM_REPORT LOG [PORT]
set -euo pipefail
preload=$1 report=$2 log=$3 port=${4:-14450}
PATH=$PATH:/usr/sbin
command -v smbclient >/dev/null || {
    echo "demo.sh: needs smbd and smbclient (Debian: samba and smbclient)" >&2
    exit 1
}

work=$(mktemp -d /tmp/arm-samba.XXXXXX)
server_pid='' job_pid=''
clean_up() {
    kill ${job_pid:+"$job_pid"} ${server_pid:+"$server_pid"} 2>/dev/null || true
    # smbd may still be writing there as it ends.
    rm -rf "$work" 2>/dev/null || { sleep 1 && rm -rf "$work"; }
}
trap clean_up EXIT

rm -f "$log"
server_pid=$(ARM_LOG=$log PRELOAD=$preload "$(dirname "$0")/start-smbd.sh" "$work" "$port")
head -c 16K /dev/urandom >"$work/share/document"
head -c 16M /dev/urandom >"$work/archive"

# Only root can serve two accounts. Otherwise the job is told apart by its requests alone.
reader=$(id -un) job=$(id -un)
if [[ $reader == root ]]; then
    reader=nobody job=daemon
    ! id backup >/dev/null 2>&1 || job=backup
    printf 'testpw\ntestpw\n' |
        pdbedit --configfile="$work/smb.conf" --create --password-from-stdin --user="$job" >/dev/null
    chmod 777 "$work/share"
fi

client() {
    smbclient //127.0.0.1/data --configfile="$work/smb.conf" -p "$port" --user="$1%testpw" \
        "${@:2}" >>"$work/$1.out" 2>&1 || { tail "$work/$1.out" >&2 && return 1; }
}

for _ in {1..6}; do
    sleep 1
    for stream in {1..4}; do
        client "$job" --client-protection=encrypt -c "put $work/archive archive$stream" &
    done
    wait
done &
job_pid=$!
while kill -0 "$job_pid" 2>/dev/null; do
    echo 'get document /dev/null'
    sleep 0.01
done | client "$reader"
wait "$job_pid"
job_pid=''

show() {
    printf '\n$ arm-report %s\n' "$*"
    "$report" "$@" "$log"
}
# Each connection's process closes its log a moment after its client has gone.
sleep 0.3
printf 'The log is %s\n' "$log"
show tree --by user --where share=data
show why smb2.read --where "user=$reader"
show diagnose
