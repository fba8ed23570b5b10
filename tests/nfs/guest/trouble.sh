# shellcheck shell=dash source=tests/nfs/guest/common.sh
# A machine that is not ready, runs that are killed, a buffer that overflows, a server that stalls.
. /common.sh

step remedies
attempt no-tracefs arm-nfstrace record -o refused.log
mount_tracefs
attempt no-module arm-nfstrace record -o refused.log
attempt no-root su alice -c 'arm-nfstrace record -o /tmp/refused.log'
su alice -c 'arm-nfstrace probes' >probes.txt
while read -r module; do
    [ "$module" = nfsd.ko ] || insmod "/modules/$module"
done </modules/nfs
start_recorder late --layers rpc,request --plain
start_nfs
stop_recorder INT
dd if=/dev/zero of=/export/v3/file bs=4k count=1000 2>/dev/null
# Too short for read-ahead.
dd if=/dev/zero of=/export/v3/page bs=4k count=1 2>/dev/null
touch /export/v3/gone
ls -l /mnt/v3/gone
echo text >/export/v4/lent
cat /mnt/v4/lent

step clean-up
mkdir $tracing/instances/theirs
echo 'p:theirs/open do_sys_openat2' >>$tracing/kprobe_events
start_recorder live --layers request,dispatch --plain
live=$recorder
start_recorder killed --layers syscall,dispatch --pid $$ --plain
kill -KILL $recorder
wait $recorder || true
echo "$live $recorder" >pids.txt
save_tracefs killed
attempt next arm-nfstrace record -o next.log --layers dispatch --plain -- no-such-program
save_tracefs next
# This returns while the server is still answering the client that gives its delegation back.
echo more >>/export/v4/lent
read_directly /mnt/v3/file 10
rm /export/v3/gone
attempt gone cat /mnt/v3/gone
sleep 1
stop_recorder INT $live
save_tracefs interrupted

step one process
start_recorder shell --layers syscall,rpc --pid $$
echo $$ >shell.pid
echo text >/mnt/v3/by-shell
read_directly /mnt/v3/file 1
stop_recorder INT

step loss
start_recorder loss --layers rpc,request,dispatch --buffer-kib 32 --plain
read_directly /mnt/v3/file 5
sleep 0.5
kill -STOP $recorder
read_directly /mnt/v3/file 150
kill -CONT $recorder
sleep 0.5
read_directly /mnt/v3/file 5
stop_recorder TERM
save_tracefs terminated

# With its cache of exports emptied, the server waits for mountd.
stall_one_read() {
    echo 1 >/proc/sys/vm/drop_caches
    mountd=$(pidof rpc.mountd)
    kill -STOP "$mountd"
    exportfs -f
    (sleep 2 && kill -CONT "$mountd") &
    dd of=/dev/null bs=4k count=1 <&3 2>/dev/null
}

step stall
start_recorder stall --layers syscall,rpc,request --command dd
read_directly /mnt/v3/file 60
stall_one_read 3</mnt/v3/page
stop_recorder INT

step deepen
start_recorder deepen --layers rpc,request,dispatch --slow 1s --deepen 3s --file-names slow
read_directly /mnt/v3/file 20
stall_one_read 3</mnt/v3/page
await deepen.err 'are on'
read_directly /mnt/v3/file 5
await deepen.err 'off again'
read_directly /mnt/v3/file 20
stop_recorder INT

step refusals
start_recorder refusals --layers rpc,request
mkdir '/mnt/a b'
mount.nfs 127.0.0.1:/export '/mnt/a b' -o vers=3,proto=tcp,nolock,nosharecache
# The recorder looks at the mounts once in each round.
sleep 0.5
stat -f '/mnt/a b'
exportfs -ua
attempt unexported stat -f /mnt/v3
stop_recorder INT
step end
