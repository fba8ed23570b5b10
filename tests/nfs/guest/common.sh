# shellcheck shell=dash
# What the guest's jobs share. It lies at /common.sh there.
grep -qw arm_guest=1 /proc/cmdline || exit 1

tracing=/sys/kernel/tracing

# Marks a step in job.txt, with the seconds since boot.
step() {
    echo "== $(cut -d' ' -f1 /proc/uptime) $*"
}

mount_tracefs() {
    mount -t tracefs tracefs $tracing
}

# Serves the first disk to ourselves, as /mnt/v3 and /mnt/v4.
start_nfs() {
    while read -r module; do
        [ -d "/sys/module/${module%.ko}" ] || insmod "/modules/$module"
    done </modules/nfs
    mkdir -p /export /mnt/v3 /mnt/v4 /run/rpcbind /var/lib/nfs/v4recovery
    ln -s /run /var/run
    ln -s /proc/mounts /etc/mtab
    mke2fs -b 4096 -i 65536 /dev/vda >/dev/null
    mount -t ext4 /dev/vda /export
    mkdir /export/v3 /export/v4
    printf '%s 127.0.0.1(rw,sync,no_root_squash,no_subtree_check,fsid=%s)\n' \
        /export 0 /export/v3 3 >/etc/exports
    touch /var/lib/nfs/etab /var/lib/nfs/rmtab
    mount -t nfsd nfsd /proc/fs/nfsd
    # A lease renewal could fall between a recording's end and the reading of the counters.
    echo 3600 >/proc/fs/nfsd/nfsv4leasetime
    echo 10 >/proc/fs/nfsd/nfsv4gracetime
    rpcbind
    exportfs -r
    rpc.mountd
    rpc.nfsd 4
    # A new server would refuse opens and locks for a minute or more.
    # A newer kernel ends that early only with nfsdcld, so there it takes the shortest time allowed.
    echo Y 2>/dev/null >/proc/fs/nfsd/v4_end_grace || true
    await /proc/fs/nfsd/v4_end_grace Y
    echo Y >/proc/fs/lockd/nlm_end_grace
    mount.nfs 127.0.0.1:/export/v3 /mnt/v3 -o vers=3,proto=tcp,nolock
    mount.nfs 127.0.0.1:/v4 /mnt/v4 -o vers=4.2,proto=tcp
}

# await FILE TEXT
await() {
    local tries=0
    until grep -qs "$2" "$1"; do
        tries=$((tries + 1))
        [ $tries -lt 900 ] || { echo "no '$2' in $1:" && cat "$1" && exit 1; }
        sleep 0.1
    done
}

# start_recorder NAME FLAG...: records to NAME.log in the background, as $recorder.
start_recorder() {
    local name="$1"
    shift
    arm-nfstrace record -o "$name.log" "$@" 2>"$name.err" &
    recorder=$!
    await "$name.err" 'recording to'
}

# stop_recorder SIGNAL [PID]: fails unless it then exits with 0.
stop_recorder() {
    kill "-$1" "${2:-$recorder}"
    wait "${2:-$recorder}"
}

# attempt NAME COMMAND...: keeps its messages in NAME.err and its exit status in NAME.status.
attempt() {
    local name="$1" status=0
    shift
    "$@" 2>"$name.err" || status=$?
    echo $status >"$name.status"
}

save_counters() {
    cat /proc/self/mountstats >"$1.mountstats"
    cat /proc/net/rpc/nfsd >"$1.nfsd"
}

# Lists the instances and the groups of kprobes.
save_tracefs() {
    ls $tracing/instances >"$1.instances"
    sed 's/^[^:]*://; s|/.*||' $tracing/kprobe_events | sort -u >"$1.groups"
}

# read_directly FILE COUNT: each read is one RPC.
read_directly() {
    dd if="$1" of=/dev/null bs=4k count="$2" iflag=direct 2>/dev/null
}
