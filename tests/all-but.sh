#!/bin/sh
# A runner for `cargo test`, which has no flag to leave a test program out.
#
#   all-but.sh 'NAME...' PROGRAM [ARGUMENT...]
for name in $1; do
    case $2 in
    */deps/"$name"-*)
        echo "skipped here"
        exit
        ;;
    esac
done
shift
exec "$@"
