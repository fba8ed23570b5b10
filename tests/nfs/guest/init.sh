#!/bin/busybox sh
# shellcheck shell=dash
# The guest's first process: runs /job.sh, writes its folder to the second disk, and powers off.

# The kernel passes arm_guest=1 on from its command line.
if [ $$ != 1 ] || [ "${arm_guest:-}" != 1 ]; then
    echo "init.sh runs only in the guest that boot.sh starts" >&2
    exit 1
fi
export PATH=/bin
/bin/busybox mkdir -p /dev /out /proc /sys /tmp
/bin/busybox mount -t proc proc /proc
/bin/busybox --install -s /bin
trap 'poweroff -f' EXIT
set -e

mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
while read -r module; do insmod "/modules/$module"; done </modules/disks
hostname guest
ip link set lo up
chmod 1777 /tmp
chmod 755 /
echo '127.0.0.1 localhost guest' >/etc/hosts
printf '%s:x:%s:0::/:/bin/sh\n' root 0 _rpc 100 alice 1000 >/etc/passwd
echo 'root:x:0:' >/etc/group

cd /out
uname -r >kernel.txt
if sh -e /job.sh </dev/null >job.txt 2>&1; then touch passed; fi
tar -cf /dev/vdb .
blockdev --flushbufs /dev/vdb
