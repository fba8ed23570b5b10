#!/usr/bin/env bash
# Unpacks the newest servers and kernel of a Debian suite into FOLDER/root, and installs nothing.
#
#   fetch.sh SUITE FOLDER
#
# The root also holds the tools that the tests run. It is unpacked again when the suite has changed.
set -euo pipefail

(($# == 2)) || { echo "usage: fetch.sh SUITE FOLDER" >&2; exit 2; }
suite=$1 folder=$(realpath --canonicalize-missing "$2")
servers=(samba smbclient samba-testsuite samba-vfs-modules nfs-ganesha nfs-ganesha-vfs
    linux-image-cloud-amd64)
tools=(base-files base-passwd bash binutils coreutils dash diffutils dpkg findutils gcc grep gzip
    hostname iproute2 libc-bin libc6-dev libnfs-utils mawk mount netbase perl-base procps rpcbind
    sed tar tshark util-linux)

fail() {
    echo "fetch.sh: $*" >&2
    exit 1
}

# The source of this system's own release, as opposed to its security updates or another vendor's.
mirror() {
    # shellcheck disable=SC2016
    apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' 'Identifier: Packages' | sed -n 1p
}

configure_apt() {
    local mirror
    mirror=$(mirror)
    [[ -n $mirror ]] || fail "apt knows no mirror of Debian; run apt-get update"
    mkdir -p "$apt"/{lists/partial,cache/archives/partial,none}
    : >"$apt/status"
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main" \
        >"$apt/sources.list"
    cat >"$apt/apt.conf" <<END
Dir::Etc::sourcelist "$apt/sources.list";
Dir::Etc::sourceparts "$apt/none";
Dir::Etc::preferences "$apt/none/preferences";
Dir::Etc::preferencesparts "$apt/none";
Dir::State "$apt";
Dir::State::lists "$apt/lists";
Dir::State::status "$apt/status";
Dir::Cache "$apt/cache";
APT::Default-Release "";
APT::Install-Recommends "false";
APT::Sandbox::User "root";
Acquire::Languages "none";
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
END
}

own_apt() {
    apt-get --config-file "$apt/apt.conf" --quiet=2 "$@"
}

# Also enters it in the root's own list of packages, which the tests ask.
unpack() {
    local name
    name=$(dpkg-deb --field "$1" Package)
    dpkg-deb --fsys-tarfile "$1" |
        tar --extract --verbose --keep-directory-symlink --directory "$draft" |
        sed 's|^\./$|/.|; s|^\.||; s|/$||' >"$draft/var/lib/dpkg/info/$name.list"
    {
        dpkg-deb --field "$1" Package Version Architecture Maintainer Description
        printf 'Status: install ok installed\n\n'
    } >>"$draft/var/lib/dpkg/status"
}

# What the packages' own scripts would have done, as far as the tests need it.
configure_root() {
    cp "$draft/usr/share/base-passwd/passwd.master" "$draft/etc/passwd"
    cp "$draft/usr/share/base-passwd/group.master" "$draft/etc/group"
    cp "$draft/usr/share/libc-bin/nsswitch.conf" "$draft/etc"
    echo '_rpc:*:100:65534::/run/rpcbind:/usr/sbin/nologin' >>"$draft/etc/passwd"
    ln --symbolic --force gcc "$draft/usr/bin/cc"
    ln --symbolic --force mawk "$draft/usr/bin/awk"
    ln --symbolic --force /proc/mounts "$draft/etc/mtab"
    rm -rf "$draft/var/run"
    ln --symbolic ../run "$draft/var/run"
    touch "$draft/etc/hosts"
    chroot "$draft" ldconfig
}

apt=$folder/apt draft=$folder/draft
mkdir -p "$folder"
exec 9>"$folder/lock"
flock 9
configure_apt
own_apt update --error-on=any
wanted=$(own_apt install --simulate "${servers[@]}" "${tools[@]}" | awk '$1 == "Inst" { print $2, $3 }' |
    tr -d '(' | sort)
[[ -n $wanted ]] || fail "apt chose no packages of $suite"
[[ ! -d $folder/root || $wanted != "$(cat "$folder/packages" 2>/dev/null)" ]] || exit 0

echo "Fetching $(wc -l <<<"$wanted") packages of $suite into $folder"
own_apt clean
own_apt install --download-only "${servers[@]}" "${tools[@]}"
rm -rf "$draft"
mkdir -p "$draft"/var/lib/dpkg/{info,updates}
# It has the links from /bin and /lib into /usr.
unpack "$apt"/cache/archives/base-files_*.deb
for package in "$apt"/cache/archives/*.deb; do
    [[ $package == */base-files_* ]] || unpack "$package"
done
configure_root
rm -rf --one-file-system "$folder/root"
mv "$draft" "$folder/root"
echo "$wanted" >"$folder/packages"
own_apt clean
