"""The emulator: its slots, its command line and its monitor."""
from __future__ import annotations

import functools
import json
import platform
import re
import shutil
import socket
import subprocess
from dataclasses import dataclass
from pathlib import Path

from programs import BUILD

from rig.agent import PATIENCE_S, GuestError
from rig.machine import Machine

QEMU = "qemu-system-x86_64"
# The card speaks a protocol that is private to QEMU. It is the same in these two versions, of Debian 12 and 13.
OLDEST_QEMU, NEWEST_QEMU = (7, 2), (10, 0)
LIFETIME_S = 1800
DIES_WITH_PARENT = ("setpriv", "--pdeathsig", "KILL")
KERNEL_ARGUMENTS = (
    "console=ttyS0", "loglevel=4", "panic=-1", "printk.devkmsg=on",
    # The HPET runs at exactly the host's rate, as the card does. The TSC is calibrated, badly on a busy host.
    "clocksource=hpet", "tsc=nowatchdog",
    # A busy host can stall the guest for any length of time.
    "no_timer_check", "nowatchdog", "rcupdate.rcu_cpu_stall_suppress=1",
    # For a quick boot.
    "mitigations=off", "cryptomgr.notests", "rcupdate.rcu_expedited=1", "initcall_blacklist=crypto_kdf108_init",
    "init_on_alloc=0",
    # QEMU keeps its translation of a program only while the addresses stay the same.
    "norandmaps",
)


@dataclass(frozen=True)
class Slots:
    """On the root bus, slot S interrupts on IRQ 20 + S % 4. The wire is four slots from the card, so on its line."""

    bus: int
    card: int
    irq: int
    sharing_neighbour: int
    other_neighbour: int = 5

    @property
    def wire(self) -> int:
        return self.card + 4

    @property
    def wire_config_address(self) -> int:
        return 0xB0000000 + (self.bus << 20) + (self.wire << 15)


ROOT_BUS = Slots(bus=0, card=4, irq=20, sharing_neighbour=12)
BEHIND_BRIDGE = Slots(bus=1, card=1, irq=23, sharing_neighbour=11)


@functools.cache
def qemu_version() -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", subprocess.check_output([QEMU, "--version"], text=True))[:2]))


def why_unusable() -> str | None:
    """Why this host cannot run the guest, if it cannot."""
    if platform.machine() != "x86_64":
        return "the guest runs this host's programs, so the host must be x86-64"
    if platform.freedesktop_os_release()["ID"] != "debian":
        return "the guest boots the kernels of the host's release, so the host must run Debian"
    if not shutil.which(QEMU):
        return f"{QEMU} is missing: install qemu-system-x86"
    if not OLDEST_QEMU <= qemu_version() <= NEWEST_QEMU:
        return "the card speaks the proxy protocol of QEMU {}.{} to {}.{}; this is {}.{}".format(
            *OLDEST_QEMU, *NEWEST_QEMU, *qemu_version())
    return None


class Qemu:
    def __init__(self, machine: Machine, image: Path, initramfs: Path, proxy: socket.socket,
                 second_proxy: socket.socket) -> None:
        self.slots = BEHIND_BRIDGE if machine.hot_plug else ROOT_BUS
        self._console = initramfs.with_name("console.log")
        self._errors = initramfs.with_name("qemu.log")
        (self.serial, serial), (self.qtest, qtest), (self._monitor, monitor) = (socket.socketpair() for _ in range(3))
        self._monitor.settimeout(PATIENCE_S)
        self._monitor_replies = self._monitor.makefile("rb")
        self._greeted = False

        slots, bus = self.slots, "bus=bridge," if machine.hot_plug else ""
        # Negotiating a link takes two seconds each time, but later versions cannot leave it out.
        e1000 = "e1000,romfile=" + (",autonegotiation=off" if qemu_version() == OLDEST_QEMU else "")
        devices = [
            # With intel-iommu, QEMU crashes.
            *(["amd-iommu,intremap=on"] if machine.iommu else []),
            *(["pcie-pci-bridge,id=bridge,addr=6"] if machine.hot_plug else []),
            f"x-pci-proxy-dev,id=card,fd={proxy.fileno()},{bus}addr={slots.card:x}",
            f"edu,{bus}addr={slots.wire:x}",
            *([f"x-pci-proxy-dev,fd={second_proxy.fileno()},addr={ROOT_BUS.card:x}", f"edu,addr={ROOT_BUS.wire:x}"]
              if machine.second_card else []),
            f"{e1000},netdev=net0,addr={slots.other_neighbour:x}",
            f"{e1000},netdev=net1,addr={slots.sharing_neighbour:x}",
        ]
        arguments = [*KERNEL_ARGUMENTS, *(["start_systemd=1"] if machine.systemd else []), *machine.kernel_arguments]
        # By its descriptor, since LD_PRELOAD cannot hold a path with a space.
        preload = (BUILD / "tests/libwithout_kvm.so").open("rb")
        command = [
            *DIES_WITH_PARENT, "timeout", "--signal=KILL", str(LIFETIME_S), *DIES_WITH_PARENT,
            "env", f"LD_PRELOAD=/proc/self/fd/{preload.fileno()}", QEMU,
            "-accel", "tcg,thread=single", "-smp", str(machine.cpus), "-nodefaults", "-display", "none", "-no-reboot",
            "-M", "q35,memory-backend=ram,sata=off,smbus=off,i8042=off", "-m", "512",
            "-object", "memory-backend-memfd,id=ram,size=512M",
            "-serial", f"file:{self._console}",
            "-chardev", f"socket,id=agent,fd={serial.fileno()}", "-serial", "chardev:agent",
            "-chardev", f"socket,id=wire,fd={qtest.fileno()}", "-object", "qtest,id=qtest,chardev=wire,log=none",
            "-chardev", f"socket,id=monitor,fd={monitor.fileno()}", "-mon", "monitor,mode=control",
            # The two network cards reach each other and nothing else.
            "-netdev", "hubport,id=net0,hubid=0", "-netdev", "hubport,id=net1,hubid=0",
            *(word for device in devices for word in ("-device", device)),
            "-kernel", str(image), "-initrd", str(initramfs), "-append", " ".join(arguments),
        ]
        inherited = [preload.fileno(), *(one.fileno() for one in (proxy, second_proxy, serial, qtest, monitor))]
        with serial, qtest, monitor, preload, self._errors.open("w") as errors:
            self._process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=errors, stderr=errors,
                                             pass_fds=inherited)

    def last_words(self) -> str:
        logs = [path for path in (self._errors, self._console) if path.exists()]
        return "\n".join(f"{path.name}:\n{path.read_text(errors='replace')[-6000:]}" for path in logs)

    def _read_monitor_until(self, key: str, value: object = None) -> None:
        for line in self._monitor_replies:
            message = json.loads(line)
            if "error" in message:
                raise GuestError(f"QEMU: {message['error']['desc']}")
            if key in message and value in (None, message[key]):
                return
        raise GuestError(f"QEMU has ended\n{self.last_words()}")

    def _execute(self, command: str, fds: tuple[int, ...] = (), **arguments: object) -> None:
        if not self._greeted:
            self._greeted = True
            self._execute("qmp_capabilities")
        socket.send_fds(self._monitor, [json.dumps({"execute": command, "arguments": arguments}).encode()], fds)
        self._read_monitor_until("return")

    def ask_to_remove_card(self) -> None:
        self._execute("device_del", id="card")

    def wait_until_card_is_removed(self) -> None:
        self._read_monitor_until("event", "DEVICE_DELETED")

    def add_card(self, proxy: socket.socket) -> None:
        self._execute("getfd", (proxy.fileno(),), fdname="proxy")
        self._execute("device_add", driver="x-pci-proxy-dev", id="card", fd="proxy", bus="bridge",
                      addr=f"{self.slots.card:x}")

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._monitor_replies.close()
        for channel in (self._monitor, self.serial, self.qtest):
            channel.close()
