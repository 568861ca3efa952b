"""The shipped units, user and udev rule, under Debian's systemd, journald, udevd and chronyd.

The files test_service_*.py share this, and one boot.
"""
from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from programs import BUILD, ROOT
from rig import Card, Guest, Machine, Process, wait_for
from rig.packages import under_root_or_usr, unpacked

CONF = ROOT / "conf"
HOST_UNITS = Path("/lib/systemd/system")
UNITS = "/usr/lib/systemd/system"
DROP_INS = "/etc/systemd/system/bc635d.service.d"
HEARTBEAT = 'alarm = "heartbeat"\nperiod = "50ms"\n'
INSTANCES = "/sys/kernel/tracing/instances"
AS_NOBODY = "/usr/bin/setpriv --reuid 65534 --regid 65534"
MILLISECOND = 10**6


def service_machine() -> Machine:
    """PREEMPT_RT gives the IRQ a thread to raise, and a second CPU gives it somewhere to be steered."""
    udev, chrony = unpacked("udev"), unpacked("chrony")
    units = [*CONF.glob("*.service"), *CONF.glob("*.path"), *CONF.glob("*.socket"),
             *under_root_or_usr(udev, "lib/systemd/system").glob("systemd-udevd*"),
             *(HOST_UNITS / name for name in ("sysinit.target", "modprobe@.service", "sys-kernel-tracing.mount",
                                              "systemd-journald.service", "systemd-journald.socket"))]
    return Machine(
        "rt", Card("v2"), hot_plug=True, cpus=2, systemd=True, modules=("dummy",),
        programs=("flock", "setpriv", "journalctl", "systemd-sysusers", "/lib/systemd/systemd-journald",
                  under_root_or_usr(udev, "bin/udevadm"), chrony / "usr/sbin/chronyd", "chrt",
                  unpacked("rtla") / "usr/bin/rtla",
                  BUILD / "tests/control_loop"),
        files=(*((f"{UNITS}/{unit.name}", unit) for unit in units),
               ("/usr/lib/sysusers.d/bc635.conf", CONF / "bc635.sysusers"),
               ("/usr/lib/udev/rules.d/60-bc635.rules", CONF / "60-bc635.rules")))


class Service:
    def __init__(self, guest: Guest) -> None:
        self.guest = guest

    def install(self) -> None:
        self.guest.run(f"""set -e
            mkdir -p /etc/bc635 /var/tmp {DROP_INS}
            ln -s /usr/bin/udevadm /usr/lib/systemd/systemd-udevd
            systemd-sysusers
            systemctl start systemd-journald systemd-udevd""")

    def configure(self, settings: str) -> None:
        self.guest.write("/etc/bc635/bc635d.toml", settings)

    def start(self, settings: str) -> None:
        self.configure(settings)
        assert self.guest.run("systemctl start bc635d", status=None, timeout=120).returncode == 0, self.journal()

    def reload(self, settings: str, status: int = 0) -> None:
        self.configure(settings)
        self.guest.run("systemctl reload bc635d", status=status)

    def access(self, *paths: str) -> list[str]:
        return self.guest.run(f"stat -c '%U:%G %a' {' '.join(paths)}").stdout.splitlines()

    def property(self, name: str) -> str:
        return self.guest.run(f"systemctl show --value -p {name} bc635d").stdout.strip()

    def journal(self, *options: str) -> str:
        return self.guest.run(f"journalctl -b -o cat -u bc635d {' '.join(options)}").stdout

    def status(self) -> Any:
        return self.guest.json("status")

    def warnings(self) -> list[str]:
        """An emulated bus is too slow to check the due time closely, whatever the privileges."""
        return [warning for warning in self.status()["warnings"] if "due time could be checked only" not in warning]

    def warns(self, text: str) -> bool:
        return any(text in warning for warning in self.warnings())

    @contextmanager
    def replugged_ahead_of_udev(self) -> Iterator[None]:
        """The card is back, and udev's rule runs only when the block ends."""
        self.guest.unplug()
        wait_for(lambda: self.warns("lost"), "the card to be missed", 60)
        self.guest.run("udevadm control --stop-exec-queue")
        try:
            self.guest.plug()
            yield
        finally:
            self.guest.run("udevadm control --start-exec-queue && udevadm settle")

    def await_samples(self, more: int = 10) -> int:
        enough: int = self.status()["count"] + more
        wait_for(lambda: bool(self.status()["count"] >= enough), "samples", 60)
        return enough


def start_chronyd(guest: Guest, socket: str) -> Process:
    # As Debian's unit makes the folder. With -x it sets no clock.
    guest.run("mkdir -p -m 700 /run/chrony && chown nobody:nogroup /run/chrony")
    chronyd = guest.start(f"exec chronyd -x -d -u nobody 'port 0' 'cmdport 0' 'refclock SOCK {socket} noselect'")
    wait_for(lambda: guest.exists(socket), "chronyd's socket", 60)
    return chronyd
