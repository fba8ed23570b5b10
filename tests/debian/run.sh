#!/usr/bin/env bash
# Runs check.sh on the packages in a clean Debian root, which has only loopback for a network.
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
    command -v mmdebstrap >/dev/null || fail "needs mmdebstrap"
    # shellcheck disable=SC2016
    read -r mirror suite < <(apt-get indextargets --format '$(REPO_URI) $(CODENAME)' \
        'Label: Debian' 'Identifier: Packages') || fail "apt knows no mirror of Debian; run apt-get update"
    rm -rf --one-file-system "$root.draft"
    mmdebstrap --variant=apt --dpkgopt=force-unsafe-io \
        --include=iproute2,lintian,logrotate,samba,smbclient,systemd "$suite" "$root.draft" "$mirror"
    mv "$root.draft" "$root"
}

(($# == 2)) || fail "usage: run.sh PACKAGES_FOLDER ROOT_FOLDER"
((EUID == 0)) || fail "needs root"
[[ ${ARM_DEBIAN_UNSHARED:-} ]] || ARM_DEBIAN_UNSHARED=1 exec unshare --mount "$0" "$@"
tests=$(realpath "$(dirname "$0")/..")
packages=$(realpath --canonicalize-missing "$1") root=$(realpath --canonicalize-missing "$2")
[[ -d $root ]] || make_root

layer=$root.layer
mkdir -p "$layer"
mount -t tmpfs tmpfs "$layer"
mkdir "$layer"/{changes,work,root}
mount -t overlay overlay -o "lowerdir=$root,upperdir=$layer/changes,workdir=$layer/work" "$layer/root"
SHARE=$packages "$tests/newest/enter.sh" "$layer/root" "$tests/debian/check.sh" "$packages"
