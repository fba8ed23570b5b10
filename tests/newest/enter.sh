#!/usr/bin/env bash
# Runs a command in a root that fetch.sh unpacked, with only loopback for a network.
#
#   [SHARE=FOLDER:FOLDER] enter.sh ROOT COMMAND [ARGUMENT...]
#
# The working folder, the source tree, the target folder, Rust and each SHARE keep their paths.
# /tmp and /run are new. Whatever the command leaves running ends with it.
set -euo pipefail

(($# >= 2)) || { echo "usage: enter.sh ROOT COMMAND [ARGUMENT...]" >&2; exit 2; }
if [[ $$ != 1 || ! ${ARM_NEWEST_UNSHARED:-} ]]; then
    ARM_NEWEST_UNSHARED=1 exec unshare --net --mount --ipc --pid --fork --kill-child --mount-proc \
        "$0" "$@"
fi
unset ARM_NEWEST_UNSHARED
root=$(realpath "$1")
shift
repository=$(realpath "$(dirname "$0")/../..")
target=$(cd "$repository" && realpath --canonicalize-missing "${CARGO_TARGET_DIR:-target}")
IFS=: read -ra shared <<<"${SHARE:-}"

ip link set lo up
# The tests make namespaces too, and for that the root must be a mount.
mount --bind "$root" "$root"
mount -t proc proc "$root/proc"
mount --rbind /dev "$root/dev"
mount --rbind /sys "$root/sys"
mount -t tmpfs tmpfs "$root/run"
# Not a tmpfs, since some tests wait for a disk.
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
install -d -m 1777 "$scratch/tmp"
mount --bind "$scratch/tmp" "$root/tmp"
echo "127.0.0.1 localhost $HOSTNAME" >"$scratch/hosts"
mount --bind "$scratch/hosts" "$root/etc/hosts"
for folder in "$PWD" "$repository" "$target" "${CARGO_HOME:-$HOME/.cargo}" \
    "${RUSTUP_HOME:-$HOME/.rustup}" "${shared[@]}"; do
    [[ -d $folder && $folder != / && $folder != /tmp ]] || continue
    mkdir -p "$root$folder"
    mount --bind "$folder" "$root$folder"
done
# What was linked in here would need this root's libc, yet Cargo would call it fresh outside.
[[ ! -d $target/release/deps ]] || mount --bind -o ro "$target/release/deps" "$root$target/release/deps"
[[ ! -d $target/release/c-tests ]] || mount -t tmpfs tmpfs "$root$target/release/c-tests"

# Ganesha opens files through one mount of their device, and they have no name outside that one.
GANESHA_SCRATCH=/var/tmp PATH=$PATH:/usr/sbin chroot "$root" env --chdir="$PWD" --unset=TMPDIR "$@"
