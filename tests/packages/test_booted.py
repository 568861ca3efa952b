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
    echo "@$1" $(systemctl is-enabled bc635d) $(systemctl is-active bc635d bc635d-lend.path bc635d-perf.socket)
}
apt-get install -y /first/bc635_*.deb
echo 'idle_limit = "0us"' >/etc/bc635/bc635d.toml
systemctl reload bc635d
bc635ctl save kept
echo "@lent $(stat -c %U /dev/cpu_dma_latency)"

apt-get install -y -o Dpkg::Options::=--force-confold /packages/bc635_*.deb
service upgraded
echo "@running $(readlink /proc/$(systemctl show -P MainPID bc635d)/exe)"
echo "@listed $(bc635ctl list | grep -o ^kept)"
apt-get purge -y bc635
echo "@purged" $(systemctl is-active bc635d bc635d-lend.path bc635d-perf.socket) $(ls /var/lib/bc635/runs/kept.json)
echo "@returned $(stat -c %U:%a /dev/cpu_dma_latency)"

apt-get install -y /packages/bc635_*.deb
service installed
echo "@user $(stat -c %U /run/bc635/control.sock)"
printf 'stages = true\\nstrict = true\\n' >/etc/bc635/bc635d.toml
systemctl restart bc635d
echo "@stages" $(bc635ctl histogram --json | sed -n 's/.*"stage": "\\(.*\\)".*/\\1/p' | sort)
journalctl -u 'bc635d*' --no-pager
"""


def test_apt_upgrades_stops_and_starts_the_service(old_root, tmp_path):
    root = old_root
    root.run("""for package in /first/bc635_*.deb /packages/bc635_*.deb; do
            apt-get satisfy -y systemd udev "$(dpkg-deb --field $package Depends)"
        done
        rm -r /usr/sbin/policy-rc.d /var/lib/apt/lists/* /var/cache/apt/*.bin /usr/share/doc/* /usr/share/locale/*""")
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
    assert facts == {"lent": "bc635", "upgraded": "enabled active active active", "running": "/usr/sbin/bc635d",
                     "listed": "kept", "purged": "inactive inactive inactive /var/lib/bc635/runs/kept.json",
                     "returned": "root:600", "installed": "enabled active active active", "user": "bc635",
                     "stages": "irq thread user"}, log
