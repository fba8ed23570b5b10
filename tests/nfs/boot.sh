#!/usr/bin/env bash
# Boots a stock Debian kernel in QEMU, runs one script in it as root, and brings back its files.
#
#   boot.sh CACHE OUT CPUS JOB [PROGRAM...]
#
# CACHE keeps the kernel and the guest's root between runs; delete it to fetch them again. OUT gets
# what JOB leaves in its working folder, with job.txt (its output) and console.txt. Each PROGRAM
# is on the guest's PATH. GUEST_KERNEL names another kernel's meta-package, or else the full path of
# a folder where one is unpacked.
#
# The guest has no network device and needs no KVM. Packages are unpacked, never installed; their
# libraries are this machine's, so it needs Debian with qemu-system-x86, cpio, xz-utils and rpcbind.
set -euo pipefail

(($# >= 4)) || { echo "usage: boot.sh CACHE OUT CPUS JOB [PROGRAM...]" >&2; exit 2; }
here=$(dirname "$0")
kernel=${GUEST_KERNEL:-linux-image-cloud-amd64}
release=''
[[ $kernel != /* ]] || release=$(basename "$kernel"/usr/lib/modules/*)
cache=$(realpath --canonicalize-missing "$1/${release:-$kernel}") out=$2 cpus=$3 job=$4
shift 4

fail() {
    echo "boot.sh: $*" >&2
    exit 1
}

archive() {
    (cd "$1" && find . | cpio --create --format=newc --owner=0:0 --quiet)
}

# add_libraries ROOT FILE: copies what FILE needs to the same paths under ROOT.
add_libraries() {
    local libraries
    libraries=$(ldd "$2")
    [[ $libraries != *"not found"* ]] || fail "$2 needs libraries that are missing: $libraries"
    grep -o '/[^ ]*' <<<"$libraries" | xargs cp --dereference --parents --target-directory "$1"
}

add_program() {
    install -D --target-directory "$1/bin" "$2"
    add_libraries "$1" "$2"
}

# add_module ROOT UNPACKED NAME: lists a module in ROOT/modules/order, after those that it needs.
add_module() {
    local file needed copy=$1/modules/${3//-/_}.ko
    file=$(find "$2" -name "${3//[-_]/[-_]}.ko*" -print -quit)
    # No file means that it is built in.
    [[ -n $file && ! -e $copy ]] || return 0
    xz --decompress --force --stdout "$file" >"$copy"
    for needed in $(grep -az '^depends=' "$copy" | cut -d= -f2 | tr ',\0' '  '); do
        add_module "$1" "$2" "$needed"
    done
    basename "$copy" >>"$1/modules/order"
}

fill_cache() {
    local unpacked=$work/unpacked root=$work/base linux=$kernel image='' package name
    if [[ ! $release ]]; then
        image=$(apt-cache depends "$kernel" | sed -n 's/.*Depends: \(linux-image.*\)/\1/p') || true
        [[ -n $image ]] || fail "apt does not know $kernel; run apt-get update"
        linux=$unpacked
    fi
    (cd "$work" && apt-get download -qq -o APT::Sandbox::User=root ${image:+"$image"} \
        busybox-static netbase nfs-common nfs-kernel-server perl-base rpcbind)
    for package in "$work"/*.deb; do
        dpkg --extract "$package" "$unpacked"
    done

    mkdir -p "$root"/{bin,etc,modules}
    cp "$unpacked"/etc/{protocols,rpc,services} /etc/netconfig "$root/etc"
    cp "$(find "$unpacked" -path '*bin/busybox')" "$root/bin"
    for name in exportfs mount.nfs perl rpc.mountd rpc.nfsd rpcbind; do
        add_program "$root" "$(find "$unpacked" -path "*bin/$name" -print -quit)"
    done
    (cd "$unpacked" && cp -r --parents usr/lib/*/perl-base "$root")
    for name in virtio_pci virtio_blk; do
        add_module "$root" "$linux" "$name"
    done
    mv "$root/modules/order" "$root/modules/disks"
    for name in nfsd nfsv3 nfsv4; do
        add_module "$root" "$linux" "$name"
    done
    mv "$root/modules/order" "$root/modules/nfs"

    cp "$(find "$linux" -type f \( -name vmlinuz -o -path '*/boot/vmlinuz-*' \) -print -quit)" \
        "$cache/vmlinuz"
    archive "$root" >"$work/base.cpio"
    mv "$work/base.cpio" "$cache"
}

mkdir -p "$cache" "$out"
work=$(mktemp -d "$cache/work.XXXXXX")
trap 'rm -rf "$work"' EXIT
{
    flock 9
    [[ -e $cache/base.cpio ]] || fill_cache
} 9>"$cache/lock"

root=$work/root
install -D "$here/guest/init.sh" "$root/init"
cp "$here/guest/common.sh" "$root/common.sh"
cp "$job" "$root/job.sh"
for program in "$@"; do
    if [[ $program == *.pl ]]; then
        install -D --target-directory "$root/bin" "$program"
    else
        add_program "$root" "$program"
    fi
done
archive "$root" | cat "$cache/base.cpio" - >"$work/initrd"
truncate --size 256M "$work/export" "$work/results"

# Most of these only save time under emulation.
kernel_flags=(console=ttyS0 quiet panic=-1 arm_guest=1 mitigations=off tsc=reliable cryptomgr.notests
    rcupdate.rcu_expedited=1)
# With a thread for each processor, a guest on a busy host can lock up.
timeout --foreground --kill-after 5 400 \
    qemu-system-x86_64 -accel tcg,thread=single -smp "$cpus" -m 768 -nodefaults -nic none \
    -display none -no-reboot -serial "file:$out/console.txt" \
    -kernel "$cache/vmlinuz" -initrd "$work/initrd" -append "${kernel_flags[*]}" \
    -drive "file=$work/export,format=raw,if=virtio,cache=unsafe" \
    -drive "file=$work/results,format=raw,if=virtio,cache=unsafe" </dev/null ||
    fail "QEMU failed or ran out of time: $(tail "$out/console.txt")"
rm -f "$out/passed"
tar --extract --file "$work/results" --directory "$out" --no-same-owner --touch
[[ -e $out/passed ]] || fail "$job failed: $(tail -n 30 "$out/job.txt" "$out/console.txt")"
[[ ! $release || $(<"$out/kernel.txt") == "$release" ]] || fail "the guest did not run $release"
