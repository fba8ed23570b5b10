#!/usr/bin/env bash
# Installs, uses and purges the packages in a folder. run.sh runs it, inside its throw-away root.
set -euo pipefail

fail() {
    echo "check.sh: $*" >&2
    exit 1
}

# No systemd runs here, so this stands in for it. Its arguments are smbd's environment.
start_smbd() {
    setsid env "$@" smbd --foreground --no-process-group </dev/null &
    smbd=$!
    for _ in $(seq 600); do
        [[ -z $(ss --no-header --listening --tcp 'sport = :445') ]] || return 0
        sleep 0.1
    done
    fail "smbd did not start"
}

stop_smbd() {
    kill -- "-$smbd"
    wait "$smbd" || true
}

# expect_problem WORDS
expect_problem() {
    local said status=0
    said=$(arm-report doctor /var/log/arm) || status=$?
    echo "$said"
    [[ $status == 1 && $said == *"$1"* ]] || fail "doctor did not say: $1"
}

[[ ${ARM_DEBIAN_UNSHARED:-} ]] || fail "this changes the system that it runs in; use make test-deb"
export DEBIAN_FRONTEND=noninteractive LC_ALL=C.UTF-8
manual=$(realpath "$(dirname "$0")/../../docs/install.md")
packages=("$1"/*.deb)
cd /tmp

echo "== install, beside a running smbd"
install -d -o nobody /srv/data
install -d /run/samba
printf '[data]\npath = /srv/data\nread only = no\nguest ok = yes\n' >>/etc/samba/smb.conf
start_smbd
apt-get install --yes --quiet=2 "${packages[@]}"
kill -0 "$smbd" || fail "installing ended smbd"
! grep -qsE '(systemctl|invoke).* (try-)?(re)?start' /var/lib/dpkg/info/{arm-tools,libarm}*.p* ||
    fail "a package's script starts something"
for unit in arm-watch arm-metrics; do
    [[ $(systemctl is-enabled $unit) == disabled ]] || fail "$unit is not disabled"
done
systemd-analyze verify --man=no arm-watch.service arm-metrics.service
logrotate --debug /etc/logrotate.d/arm 2>/dev/null
[[ $(ldconfig --print-cache) == *libarm.so* ]] || fail "the loader does not know libarm.so"
expect_problem "runs without the library"
stop_smbd

echo "== measure smbd, by the manual"
eval "$(sed -n 's/^sudo \(install -D .*smbd-arm.conf.*\)/\1/p' "$manual")"
drop_in=/etc/systemd/system/smbd.service.d/arm.conf
systemd-analyze verify --man=no smbd.service
mapfile -t settings < <(sed -n 's/^Environment=//p' $drop_in | tr -d '"')
install -d -m 750 "/var/log/$(sed -n 's/^LogsDirectory=//p' $drop_in)"
start_smbd "${settings[@]}"
smbclient //127.0.0.1/data --no-pass --command 'put /etc/passwd a; get a; get desktop.ini' || true
cmp /etc/passwd a
arm-report doctor /var/log/arm
stop_smbd
arm-report summary /var/log/arm --where share=data | tee summary
grep -q smb2.write summary || fail "the write was not measured"

echo "== purge"
rm $drop_in
sha256sum /var/log/arm/* >logs
mapfile -t files < <(dpkg --listfiles arm-tools libarm libarm-dev | grep '^/.*arm')
apt-get purge --yes --quiet=2 arm-tools libarm libarm-dev
sha256sum --check logs
for file in "${files[@]}"; do
    [[ ! -e $file ]] || fail "$file is left"
done

echo "== lintian"
lintian --allow-root --fail-on error "${packages[@]}"
echo "== passed"
