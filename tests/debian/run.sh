#!/usr/bin/env bash
# Runs lintian on the packages in a clean Debian root. Then it boots that root in QEMU, with no
# network device, and has systemd run check.sh there.
#
#   run.sh PACKAGES_FOLDER ROOT_FOLDER
#
# The root is of this system's own release. It is made once, and no run changes it.
set -euo pipefail

fail() {
    echo "run.sh: $*" >&2
    exit 1
}

make_root() {
    local mirror suite
    # shellcheck disable=SC2016
    read -r mirror suite < <(apt-get indextargets --format '$(REPO_URI) $(CODENAME)' \
        'Label: Debian' 'Identifier: Packages') || fail "apt knows no mirror of Debian; run apt-get update"
    rm -rf --one-file-system "$base.draft"
    mmdebstrap --variant=apt --dpkgopt=force-unsafe-io \
        --include=apparmor,apparmor-profiles,curl,lintian,linux-image-cloud-amd64,logrotate \
        --include=samba,smbclient,sudo,systemd-sysv "$suite" "$base.draft" "$mirror"
    mv "$base.draft" "$base"
}

(($# == 2)) || fail "usage: run.sh PACKAGES_FOLDER ROOT_FOLDER"
((EUID == 0)) || exec sudo "$0" "$@"
[[ ${ARM_DEBIAN_UNSHARED:-} ]] || ARM_DEBIAN_UNSHARED=1 exec unshare --mount "$0" "$@"
for program in mmdebstrap mke2fs qemu-system-x86_64; do
    command -v $program >/dev/null || fail "needs $program"
done
here=$(realpath "$(dirname "$0")") base=$(realpath --canonicalize-missing "$2")
[[ -d $base ]] || make_root

layer=$base.layer root=$base.layer/root
mkdir -p "$layer"
mount -t tmpfs tmpfs "$layer"
mkdir "$layer"/{changes,work,root}
mount -t overlay overlay -o "lowerdir=$base,upperdir=$layer/changes,workdir=$layer/work" "$root"
install -D -m 644 --target-directory "$root/clone/target/debian" "$1"/*.deb
install --target-directory "$root/clone" "$here/check.sh" "$here/../../docs/guide-admin.md"

echo "== lintian"
LC_ALL=C.UTF-8 chroot "$root" sh -c 'lintian --allow-root --fail-on error /clone/target/debian/*.deb'

echo "== boot"
cp "$here/check.service" "$root/etc/systemd/system"
echo guest >"$root/etc/hostname"
echo "127.0.0.1 localhost guest" >"$root/etc/hosts"
mke2fs -q -t ext4 -d "$root" "$layer/disk" 3G
timeout --foreground --kill-after 5 1200 \
    qemu-system-x86_64 -accel tcg,thread=single -m 1024 -nodefaults -nic none -display none \
    -no-reboot -serial "file:$base.console" -serial stdio \
    -kernel "$root/vmlinuz" -initrd "$root/initrd.img" \
    -append "root=/dev/vda rw console=ttyS0 panic=-1 mitigations=off systemd.unit=check.service" \
    -drive "file=$layer/disk,format=raw,if=virtio,cache=unsafe" </dev/null | tee "$layer/output"
grep -q '^== passed' "$layer/output" || fail "the guest failed; its console is in $base.console"
