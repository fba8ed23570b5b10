#!/usr/bin/env bash
# Makes Debian packages of what files.list names, with debhelper, which it installs if need be.
#
# Usage: [DEBFULLNAME=… DEBEMAIL=…] deb.sh RELEASE_FOLDER OUTPUT_FOLDER
set -euo pipefail

fail() {
    echo "deb.sh: $*" >&2
    exit 1
}

fetch_debhelper() {
    local apt=(apt-get --quiet=2)
    command -v apt-get >/dev/null || fail "needs Debian or a system like it; use make install"
    ((EUID == 0)) || apt=(sudo "${apt[@]}")
    echo "Installing debhelper"
    "${apt[@]}" update
    "${apt[@]}" install --no-install-recommends debhelper
}

(($# == 2)) || fail "usage: deb.sh RELEASE_FOLDER OUTPUT_FOLDER"
command -v dh >/dev/null || fetch_debhelper
ARM_SOURCE=$(realpath "$(dirname "$0")/..")
ARM_RELEASE=$(realpath "$1")
export ARM_SOURCE ARM_RELEASE
output=$(realpath --canonicalize-missing "$2")
version=$(sed -n 's/^version = "\(.*\)"/\1/p' "$ARM_SOURCE/Cargo.toml")
# Whoever builds the packages answers for them. The default address can reach nobody.
maintainer="${DEBFULLNAME:-Local build} <${DEBEMAIL:-nobody@local-build.invalid}>"

umask 022
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/arm"
cd "$work/arm"
cp -r "$ARM_SOURCE/packaging/debian" .
control=$(<debian/control)
printf '%s\n' "${control/@MAINTAINER@/"$maintainer"}" >debian/control
cat "$ARM_SOURCE/LICENSE" - >debian/copyright <<END

The programs and libraries also hold the Rust crates that Cargo.lock names, under their own licences.
END
cat >debian/changelog <<END
arm-sdk (${version/-/\~}) unstable; urgency=medium

  * Build version $version.

 -- $maintainer  $(date --rfc-email --date="@${SOURCE_DATE_EPOCH:-$(date +%s)}")
END

# Nothing is compiled here, so the check for build-essential is left out.
dpkg-buildpackage --build=binary --no-sign --no-pre-clean --no-check-builddeps
mkdir -p "$output"
rm -f "$output"/*.deb
mv --verbose ../*.deb "$output"
