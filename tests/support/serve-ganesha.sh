#!/bin/bash
# Serves ./export with ganesha.nfsd, preloaded with $PRELOAD, until its input ends. It answers each line
# of input, pause or resume, once that is done.
set -euo pipefail

# Ganesha and rpcbind must not reach, or be reached from, anything outside.
if [[ $$ != 1 || $(ip -oneline link show up) ]]; then
    echo "run this under: unshare --net --mount --pid --fork --mount-proc" >&2
    exit 2
fi
ip link set lo up
# With only the usual loopback addresses, Ganesha cannot parse Bind_addr.
ip address add 127.0.0.2/8 dev lo
ip address add fd00::1/128 dev lo
mount -t tmpfs tmpfs /run
mkdir /run/rpcbind recovery
rpcbind -f &>rpcbind.log &
until rpcinfo -p 127.0.0.1 &>/dev/null; do
    kill -0 $!
    sleep 0.02
done

# Where it may not call itself an I/O flusher, as in a container, a newer Ganesha would not start.
flusher=''
! grep -qi allow_set_io_flusher_fail "$(command -v ganesha.nfsd)" ||
    flusher='allow_set_io_flusher_fail = true;'

cat >ganesha.conf <<END
NFS_CORE_PARAM {
    Bind_addr = ::ffff:127.0.0.1; NFS_Port = 12049; MNT_Port = 12048; Protocols = 3,4;
    Enable_NLM = false; Enable_RQUOTA = false; Enable_UDP = false; $flusher
}
NFSv4 {
    Graceless = true; RecoveryRoot = "$PWD/recovery"; Only_Numeric_Owners = true;
    UseGetpwnam = true;
}
NFS_KRB5 { Active_krb5 = false; }
EXPORT {
    Export_Id = 1; Path = "$PWD/export"; Pseudo = /export; Access_Type = RW; SecType = sys;
    Squash = No_Root_Squash; Protocols = 3,4; Transports = TCP; FSAL { Name = VFS; }
}
END
LD_PRELOAD=$PRELOAD ganesha.nfsd -F -f ganesha.conf -L ganesha.log -p /run/ganesha.pid >&2 &
server=$!
until grep -qs 'SERVER INITIALIZED' ganesha.log; do
    kill -0 $server || { cat ganesha.log >&2; exit 1; }
    sleep 0.02
done
echo ready

while read -r command; do
    if [[ $command == pause ]]; then
        kill -STOP $server
        while grep -qsv ') T ' /proc/$server/task/*/stat; do sleep 0.01; done
    else
        kill -CONT $server
    fi
    echo "$command"
done
kill -TERM $server
wait $server
