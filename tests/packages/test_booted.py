"""The package under a running systemd: the clean root boots in QEMU, and installs it there."""
import re

from installing import output
from rig.kernels import fetch_kernel
from rig.qemu import DIES_WITH_PARENT, KERNEL_ARGUMENTS, QEMU

# systemd's sandboxes need a root that is a mount of its own.
INIT = """#!/bin/sh -e
mount --bind / /mnt
cd /mnt
mount --move . /
exec chroot . /lib/systemd/systemd --unit=operator.service
"""
UNIT = """[Unit]
Wants=multi-user.target
After=multi-user.target
SuccessAction=poweroff-immediate
FailureAction=poweroff-immediate
[Service]
Type=oneshot
ExecStart=/bin/sh -x /operator.sh
StandardOutput=tty
TTYPath=/dev/ttyS1
"""
OPERATOR = """service() {
    echo "@$1 $(systemctl is-enabled bc635d) $(systemctl is-active bc635d)"
    echo "@$1_pid $(systemctl show -P MainPID bc635d)"
}
apt-get install -y /packages/bc635_*.deb
service installed
echo "@user $(stat -c %U /run/bc635/control.sock)"
bc635ctl save kept
apt-get install -y /newer.deb
service upgraded
echo "@listed $(bc635ctl list | grep -o ^kept)"
apt-get remove -y bc635
echo "@removed $(systemctl is-active bc635d) $(ls /var/lib/bc635/runs/kept.json)"
journalctl -u bc635d --no-pager
"""


def test_apt_starts_restarts_and_stops_the_service(root, tmp_path):
    root.run("""apt-get satisfy -y systemd udev "$(dpkg-deb --field /packages/bc635_*.deb Depends)"
        apt-get clean
        rm -r /usr/sbin/policy-rc.d /var/lib/apt/lists/* /usr/share/doc/* /usr/share/locale/*""")
    root.write("/init", INIT, mode=0o755)
    root.write("/etc/systemd/system/operator.service", UNIT)
    root.write("/operator.sh", OPERATOR)
    initramfs, console, terminal = tmp_path / "initramfs", tmp_path / "console", tmp_path / "terminal"
    try:
        output("sh", "-c", 'find . -print0 | cpio --quiet -0 -o -H newc -O "$0"', initramfs, cwd=root.folder)
        output(*DIES_WITH_PARENT, QEMU, "-accel", "tcg", "-M", "q35", "-m", 1536, "-nodefaults", "-display", "none",
               "-no-reboot", "-serial", f"file:{console}", "-serial", f"file:{terminal}", "-initrd", initramfs,
               "-kernel", fetch_kernel("stock").image, "-append", " ".join(KERNEL_ARGUMENTS), timeout=900)
    finally:
        initramfs.unlink(missing_ok=True)

    log = console.read_text(errors="replace")[-3000:] + terminal.read_text(errors="replace")
    facts = dict(re.findall(r"^@(\w+) (.*)", log, re.M))
    assert facts.pop("installed_pid", None) != facts.pop("upgraded_pid", None), log
    assert facts == {"installed": "enabled active", "user": "bc635", "upgraded": "enabled active", "listed": "kept",
                     "removed": "inactive /var/lib/bc635/runs/kept.json"}, log
