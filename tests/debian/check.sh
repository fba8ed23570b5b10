#!/usr/bin/env bash
# Follows the administrator's guide under systemd, and then purges. run.sh runs it, in its guest.
set -euo pipefail

fail() {
    echo "check.sh: $*" >&2
    journalctl --no-pager --lines 30 --unit smbd --unit 'arm-*'
    exit 1
}

# expect COMMAND WORDS: it must succeed, and print those words.
expect() {
    echo "\$ $1"
    said=$(eval "$1" 2>&1) || fail "it failed: $said"
    echo "$said"
    [[ $said == *"${2:-}"* ]] || fail "it did not say: $2"
}

# follow BEGINNING WORDS: the same for the guide's first command with that beginning.
follow() {
    local command
    command=$(grep -o -m 1 "sudo $1.*" guide-admin.md) || fail "the guide has no: sudo $1"
    expect "$command" "${2:-}"
}

# mend WORDS: doctor must find a problem with those words. This runs the command that it gives.
mend() {
    expect '! arm-report doctor /var/log/arm' "$1"
    expect "$(grep -A 1 "^PROBLEM .*$1" <<<"$said" | sed -n 's/^ *Mend: //p')"
}

# save_scans PREFIX
save_scans() {
    smbclient //127.0.0.1/data --user mail%secret \
        --command "$(printf "put /etc/passwd scans/inbox/$1-%s.pdf;" {1..12})" 2>/dev/null
    sleep 1
}

smbd_id() {
    systemctl show --property MainPID --value smbd
}

[[ ${ARM_GUEST:-} ]] || { echo "this changes the system that it runs in; use make test-deb"; exit 1; }

echo "== a file server with a huge folder"
install -d -o mail /srv/data /srv/data/scans{,/inbox}
perl -e 'link "/etc/hostname", "/srv/data/scans/inbox/scan-$_.pdf" or die for 1..20000'
printf '[data]\npath = /srv/data\nread only = no\n' >>/etc/samba/smb.conf
printf 'secret\nsecret\n' | smbpasswd -s -a mail
systemctl restart smbd

echo "== installing changes nothing"
echo 'APT::Get::Assume-Yes "true"; quiet "2"; Dpkg::Use-Pty "false";' >/etc/apt/apt.conf.d/unattended
before=$(smbd_id)
follow 'apt-get install'
[[ $(smbd_id) == "$before" ]] || fail "installing restarted smbd"
for unit in arm-watch arm-metrics; do
    expect "! systemctl is-enabled $unit" disabled
    expect "! systemctl is-active $unit" inactive
done
expect 'ldconfig --print-cache | grep libarm.so'
expect '! arm-report doctor /var/log/arm' "runs without the library"

echo "== the guide"
follow 'install -D'
follow 'systemctl daemon-reload'
before=$(smbd_id)
expect '! journalctl --unit smbd | grep " arm: "'
save_scans first
follow 'arm-report doctor' "/etc/logrotate.d/arm rotates"
follow 'arm-report diagnose' "reading through a folder of 20,0"
expect "$(grep -A 4 'through a folder' <<<"$said" | sed -n 's/^ *Evidence: //p')" disk_list
follow 'arm-report busiest /var/log/arm --by user' mail
follow 'arm-report set .*--full' until
save_scans second
follow 'arm-report busiest /var/log/arm --by folder' scans/inbox
follow 'systemctl enable --now arm-watch'
sleep 5
save_scans third
expect 'grep -c "^state " /var/log/arm/watch.log'
follow 'arm-report diagnose' "entries, scans/inbox"
follow 'arm-report html'
follow 'arm-report set .*--reset' "No change is in force"
[[ $(smbd_id) == "$before" ]] || fail "the guide restarted smbd again"

echo "== metrics and rotation"
expect 'systemctl enable --now arm-metrics'
sleep 5
expect 'logrotate --force /etc/logrotate.d/arm'
save_scans fourth
expect 'curl --silent 127.0.0.1:10402/metrics | grep "_count{.*smb2.write.*mail"' "} 12"
expect 'arm-report summary /var/log/arm/smbd.log --transaction smb2.write' " 12 "
expect 'arm-report doctor /var/log/arm'

echo "== AppArmor"
sed -i 's/ flags=(complain)//' /etc/apparmor.d/usr.sbin.smbd
apparmor_parser --replace /etc/apparmor.d/usr.sbin.smbd
systemctl restart smbd
mend "AppArmor's profile smbd"
save_scans fifth
expect 'arm-report doctor /var/log/arm'
expect 'arm-report summary /var/log/arm/smbd.log --transaction smb2.write' " 24 "

echo "== purging leaves the logs"
rm /etc/systemd/system/smbd.service.d/arm.conf
systemctl daemon-reload
systemctl restart smbd
mapfile -t files < <(dpkg --listfiles arm-tools libarm libarm-dev | grep '^/.*arm')
sha256sum /var/log/arm/smbd* >logs
expect 'apt-get purge arm-tools libarm libarm-dev'
sha256sum --check logs
for file in "${files[@]}" /etc/systemd/system/*/arm-*; do
    [[ ! -e $file && ! -L $file ]] || fail "$file is left"
done
for unit in arm-watch arm-metrics; do
    expect "! systemctl is-active $unit" inactive
done
echo "== passed"
