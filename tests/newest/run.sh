#!/usr/bin/env bash
# Runs the tests of Samba, Ganesha and kernel NFS on the newest versions in a Debian suite.
#
#   [PART='samba ganesha nfs'] [FETCH=no] run.sh SUITE FOLDER [FILTER...]
#
# FOLDER keeps what was fetched. With FETCH=no, that is used as it is.
set -euo pipefail

(($# >= 2)) || { echo "usage: run.sh SUITE FOLDER [FILTER...]" >&2; exit 2; }
suite=$1 folder=$(realpath --canonicalize-missing "$2")
shift 2
cd "$(dirname "$0")/../.."
root=$folder/root enter=$PWD/tests/newest/enter.sh cargo=${CARGO:-cargo}
read -ra parts <<<"${PART:-samba ganesha nfs}"

fail() {
    echo "run.sh: $*" >&2
    exit 1
}

# require PACKAGE COMMAND...: the command must name the version that was fetched.
require() {
    local fetched said
    fetched=$(awk -v name="$1" '$1 == name { print $2 }' "$folder/packages" |
        sed 's/^[0-9]*://; s/[-+~].*//')
    [[ -n $fetched ]] || fail "$1 was not fetched"
    said=$("$enter" "$root" "${@:2}") || fail "$2 does not run in $root"
    [[ $said == *"$fetched"* ]] || fail "$2 is not version $fetched: $said"
    echo "== $suite has $2 $fetched"
}

run_tests() {
    "$cargo" test -p arm-tests --test "$@" -- --include-ignored "${filters[@]}"
}

run_inside() {
    run_tests "$1" --config "target.'cfg(all())'.runner = ['$enter', '$root']"
}

filters=("$@")
((EUID == 0)) || fail "needs root"
for part in "${parts[@]}"; do
    [[ $part =~ ^(samba|ganesha|nfs)$ ]] || fail "PART is samba, ganesha or nfs, not $part"
done
[[ ${FETCH:-} == no ]] || tests/newest/fetch.sh "$suite" "$folder"
[[ -d $root ]] || fail "$folder holds no fetched root"
"$cargo" build --release

failed=()
for part in "${parts[@]}"; do
    case $part in
    samba)
        require samba smbd --version
        require smbclient smbclient --version
        require samba-testsuite smbtorture --version
        run_inside samba || failed+=(samba)
        ;;
    ganesha)
        require nfs-ganesha ganesha.nfsd -v
        run_inside ganesha || failed+=(ganesha)
        ;;
    nfs)
        # boot.sh requires that this is the kernel which ran.
        echo "== $suite has Linux $(basename "$root"/usr/lib/modules/*)"
        GUEST_KERNEL=$root run_tests nfs || failed+=(nfs)
        ;;
    esac
done
((${#failed[@]} == 0)) || fail "on $suite, these failed: ${failed[*]}"
echo "== passed on $suite: ${parts[*]}"
