#!/usr/bin/env bash
# CI's RUSTC_WRAPPER. It compiles each of other people's crates once, where Cargo would do so for
# each profile, for each target folder, and again for Clippy. Our own crates pass through untouched.
#
# SHARED_CRATES is the folder that keeps the results. A result is named by a key, which covers the
# source, the features, the flags and the keys of the crate's dependencies.
set -euo pipefail

# Build scripts also come here, to probe the compiler.
if [[ ${CARGO_MANIFEST_DIR:-} != */registry/src/* || $CARGO_PKG_NAME == arm-* ||
    $* != *' extra-filename='* ]]; then
    exec "$@"
fi

original=("$@") command=() profile=() identity=()
while (($#)); do
    case "$1 ${2:-}" in
    '-C opt-level='* | '-C codegen-units='* | '-C debug-assertions='* | '-C overflow-checks='*)
        profile+=("$1" "$2")
        shift 2
        continue
        ;;
    # `make loom` means this for arm-core.
    '--cfg loom')
        shift 2
        continue
        ;;
    '-C extra-filename='*) unit=$CARGO_CRATE_NAME${2#*=} ;;
    '--out-dir '*) out=$2 ;;
    '-C metadata='* | '-C strip='* | '-L '*) ;;
    # Only the tests ask for once_cell's defaults, which add nothing to the features in use.
    '--cfg feature="default"') [[ $CARGO_PKG_NAME == once_cell ]] || identity+=("$1" "$2") ;;
    '--extern '*=*)
        read -r key 2>/dev/null <"${2#*=}.key" || exec "${original[@]}"
        identity+=("${2%%=*}=$key")
        ;;
    *)
        case $1 in
        --emit=*) emit=$1 ;;
        --json=* | --diagnostic-width=*) ;;
        *) identity+=("$1") ;;
        esac
        command+=("$1")
        shift
        continue
        ;;
    esac
    command+=("$1" "$2")
    shift 2
done

case $CARGO_PKG_NAME in
# These link into servers, and many other crates use them. So all get them as they are shipped.
itoa | libc | memchr | once_cell) profile=(-C opt-level=3 -C codegen-units=1) ;;
# The watcher's tests depend on the speed of these.
addr2line | gimli | object | perf-event2 | perf-event-data | procfs | procfs-core) ;;
adler2 | flate2 | miniz_oxide | simd-adler32) ;;
# Cargo.toml asks for level 3 for whatever else must be as shipped. The rest is as in a debug build.
*) [[ ${profile[*]} == *opt-level=3* ]] || profile=(-C codegen-units=1) ;;
esac

key=$(printf '%s\n' "${identity[@]}" "${profile[@]}" | sha256sum)
key=${key:0:32}
endings=(.rmeta .rlib .so)
# A check can use what a build has left, but not the other way round.
if [[ $emit != *link* ]]; then
    endings=(.rmeta)
    [[ -d $SHARED_CRATES/$key ]] || key=$key-checked
fi
# First, since Cargo starts on a crate's users before the crate is complete.
for ending in "${endings[@]}"; do
    echo "$key" >"$out/lib$unit$ending.key"
done

kept=$SHARED_CRATES/$key
exec 200>"$kept.lock"
flock 200
if [[ -d $kept ]]; then
    first=$(basename "$kept"/*.d .d)
    for file in "$kept"/*; do
        name=${file##*/}
        [[ $emit == *link* || $name != *.rlib ]] || continue
        # Copies, since Cargo goes by the times of its files.
        cp --remove-destination "$file" "$out/${name/$first/$unit}"
        # The compiler looks for an indirect dependency under the name that it was built with.
        [[ -e $out/$name ]] || cp "$file" "$out"
    done
else
    "${command[@]}" "${profile[@]}"
    draft=$(mktemp -d "$kept.XXXXXX")
    for file in "$out/$unit"{,.d} "$out/lib$unit"{.rmeta,.rlib,.so}; do
        [[ ! -e $file ]] || cp "$file" "$draft"
    done
    mv "$draft" "$kept"
fi
