#!/usr/bin/env bash
# Runs a command as a throwaway, unprivileged user who has a live `systemd --user` and a journal.
# All of it is in private namespaces with loopback only, and is gone when the command ends.
# Needs root and cgroup v2. The command must be readable by anyone, and lie outside /home and /run.
set -euo pipefail

if [ "${1:-}" != --inside ]; then
    group="$(findmnt --noheadings --types cgroup2 --output TARGET | head -n 1)"
    group+="$(sed -n 's/^0:://p' /proc/self/cgroup)/harnessd-test-$$"
    mkdir "$group"
    trap 'find "$group" -depth -type d -exec rmdir {} +' EXIT
    (
        echo "$BASHPID" >"$group/cgroup.procs"
        exec unshare --cgroup --mount --net --pid --fork --mount-proc --kill-child bash "$0" --inside "$@"
    )
    exit
fi
shift

uid=61234
home=/home/tester
runtime=/run/user/$uid
group=/sys/fs/cgroup/user.slice/user-$uid.slice/user@$uid.service

await_socket() {
    for _ in {1..300}; do
        [ ! -S "$1" ] || return 0
        sleep 0.1
    done
    echo "$1 never appeared." >&2
    exit 1
}

as_tester() {
    setpriv --reuid $uid --regid $uid --groups systemd-journal \
        env -i HOME=$home USER=tester XDG_RUNTIME_DIR=$runtime PATH=/usr/bin:/bin LANG=C.UTF-8 "$@"
}

ip link set lo up
mount -t tmpfs -o mode=755 none /run
mount -t tmpfs -o mode=755 none /home
mount -t cgroup2 none /sys/fs/cgroup
mkdir -p $group /run/systemd/{system,journal,journald.conf.d,unit-root}
chown -R $uid $group
install -d -m 2755 -g systemd-journal /run/log/journal
install -d -m 700 -o $uid -g $uid $home $runtime

{ cat /etc/passwd; echo "tester:x:$uid:$uid::$home:/bin/sh"; } >/run/passwd
tr -d - </proc/sys/kernel/random/uuid >/run/machine-id
mount --bind /run/passwd /etc/passwd
mount --bind /run/machine-id /etc/machine-id
printf '%s\n' '[Journal]' Storage=volatile ReadKMsg=no Audit=no >/run/systemd/journald.conf.d/test.conf

/lib/systemd/systemd-journald &
await_socket /run/systemd/journal/stdout
(
    echo "$BASHPID" >$group/cgroup.procs
    as_tester /lib/systemd/systemd --user --log-target=journal
) &
await_socket $runtime/systemd/private
as_tester "$@"
