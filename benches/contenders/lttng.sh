#!/usr/bin/env bash
# lttng.sh PROGRAM PLAN [VARIANT]: records a contender into ./trace, with a session daemon of its own.
# After the program's figures it prints the consumer daemon's CPU time in nanoseconds, and the
# number of events that were discarded.
set -euo pipefail

# Whatever LTTNG_HOME says, a traced program also looks for the system's daemon, in /run and
# /dev/shm. These namespaces hide it, and end our own daemons with this script.
if (($$ != 1)); then
    exec unshare --map-root-user --mount --net --pid --fork --kill-child --mount-proc "$0" "$@"
fi
mount -t tmpfs tmpfs /run
mount -t tmpfs tmpfs /dev/shm
export LTTNG_HOME=/run/home
mkdir "$LTTNG_HOME" /run/no-sessions

control() {
    lttng --no-sessiond --group=root "$@"
}

consumer_cpu_ns() {
    local process thread ns total=0
    for process in /proc/[0-9]*; do
        [[ $(<"$process/comm") == lttng-consumerd ]] || continue
        for thread in "$process"/task/*; do
            read -r ns _ <"$thread/schedstat"
            total=$((total + ns))
        done
    done
    echo "$total"
}

{
    lttng-sessiond --background --no-kernel --group=root --load=/run/no-sessions
    control create bench --output="$PWD/trace"
    # LTTng's manual advises large sub-buffers for a high rate of events.
    control enable-channel --userspace --subbuf-size=2M --num-subbuf=8 pairs
    control enable-event --userspace --channel=pairs 'bench:*'
    control start
    # The first program makes the consumer allocate the buffers, which is no cost of a pair.
    "$1" 'steady 0 0'
} >&2

before_ns=$(consumer_cpu_ns)
"$@"
control stop >&2
echo $(($(consumer_cpu_ns) - before_ns))
control list bench | sed -n 's/^ *Discarded events: *//p'
control destroy >&2
