# shellcheck shell=dash source=tests/nfs/guest/common.sh
# Records ordinary work on both NFS versions, with the kernel's counters around it.
. /common.sh
mount_tracefs
start_nfs
arm-nfstrace probes >probes.txt

# It is gone long before its events are read.
cat >'/tmp/a-b: [c] d' <<'END'
#!/bin/sh
echo $$ >brief.pid
echo text >"$1/brief"
END
for home in /export/v3/home /export/v4/home; do
    mkdir -p $home/1/2/3/4/5/6/7
    chmod 777 $home
    touch $home/gone $home/1/2/3/4/5/6/7/deep
    echo text >$home/lent
done
cat >/tmp/alice <<'END'
echo text >"$1/a note"
truncate -s 2 "$1/a note"
chmod 600 "$1/a note"
mv "$1/a note" "$1/memo"
rm "$1/memo"
cat "$1/1/2/3/4/5/6/7/deep"
END
cat >/tmp/work <<'END'
#!/bin/sh -e
. /common.sh
save_counters before
for mount in /mnt/v3 /mnt/v4; do
    mkdir $mount/d
    for writer in 1 2; do
        taskset $writer dd if=/dev/zero of=$mount/d/$writer bs=64k count=16 conv=fsync 2>/dev/null &
    done
    wait
    echo 3 >/proc/sys/vm/drop_caches
    for reader in 1 2; do taskset $reader cat $mount/d/$reader >/dev/null & done
    wait
    if cat $mount/d/missing || rmdir $mount/d; then exit 1; fi 2>/dev/null
    mv $mount/d/1 $mount/d/3
    ln -s 3 $mount/d/link
    ls -l $mount/d >/dev/null
    rm -r $mount/d
    su alice -c "sh -e /tmp/alice $mount/home"
done
# The client still has the handle of a file that is removed behind its back.
ls -l /mnt/v3/home/gone >/dev/null
rm /export/v3/home/gone
if cat /mnt/v3/home/gone; then exit 1; fi
# 9 is mmap.
perl -e 'open FILE, shift and syscall(9, 0, 4096, 1, 1, fileno FILE, 0) != -1 or die' /mnt/v3/home/lent
# The server must call the client back to recall its delegation.
cat /mnt/v4/home/lent
echo more >>/export/v4/home/lent
'/tmp/a-b: [c] d' /mnt/v3
sleep 1
save_counters after
exit 7
END
chmod +x /tmp/work '/tmp/a-b: [c] d'

step record
touch all.log
arm-report serve all.log --stat-exporter 127.0.0.1:10401 2>serve.err &
server=$!
attempt all env ARM_FILE_NAMES=1 arm-nfstrace record -o all.log --detail -- /tmp/work
save_tracefs all
mv brief.pid all.pid

step ask
perl /bin/stat_client.pl 127.0.0.1:10401 3 >reply.txt
kill $server

step choose
echo text >/export/v3/chosen
arm-nfstrace record -o chosen.log --side client --layers syscall,rpc --command 'a-b: [c] d' -- \
    sh -c "cat /mnt/v3/chosen && '/tmp/a-b: [c] d' /mnt/v4 && mv brief.pid chosen.pid" 2>chosen.err
step end
