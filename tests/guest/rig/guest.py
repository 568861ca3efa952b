"""A running guest, as a test sees it."""
from __future__ import annotations

import json
import os
import re
import shlex
import signal
import socket
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from rig.agent import Agent, Done, GuestError, Process
from rig.card import CardControl
from rig.initramfs import HERE, write_initramfs
from rig.kernels import build_module, fetch_kernel
from rig.machine import Card, Machine
from rig.qemu import ROOT_BUS, Qemu
from rig.shared_qtest import SharedQtest
from rig.waiting import wait_for

# If set, it names a file to which each guest adds the release of its kernel.
BOOT_LOG = "BC635_GUEST_BOOT_LOG"
KERNEL_TROUBLE = re.compile(r"WARNING:|BUG:|kernel BUG|Oops|general protection|Call Trace:|nobody cared|Disabling IRQ"
                            r"|UBSAN:|Out of memory")


def words(*arguments: object) -> str:
    return shlex.join(map(str, arguments))


class Guest:
    """Boots the machine. Commands run as root in /tmp, under busybox's shell. At first no driver holds the card.

    bc635d and bc635ctl use /run/bc635 and /var/lib/bc635.
    """

    def __init__(self, machine: Machine = Machine()) -> None:
        if machine.second_card and not machine.hot_plug:
            raise GuestError("a second card takes the slot on the root bus, so the machine needs hot_plug=True")
        self.machine = machine
        self._processes: list[Process] = []
        self._flood: Process | None = None
        self._neighbour = ""
        self._slowed = False
        self._plugged = True
        self._kernel_log = ""
        self.kernel = fetch_kernel(machine.kernel)
        with ExitStack() as stack:
            initramfs = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="bc635-guest-"))) / "initramfs"
            write_initramfs(machine, self.kernel, initramfs)
            (proxy, card_end), (second_proxy, second_end) = socket.socketpair(), socket.socketpair()
            with proxy, card_end, second_proxy, second_end:
                self._qemu = Qemu(machine, self.kernel.image, initramfs, proxy, second_proxy)
                stack.callback(self._qemu.close)
                self._qtest = self._qemu.qtest
                if machine.second_card:
                    shared = SharedQtest(self._qemu.qtest)
                    stack.callback(shared.close)
                    self._qtest, second_qtest = shared.ends
                    self.second_card = CardControl(machine.second_card, second_end, second_qtest,
                                                   ROOT_BUS.wire_config_address)
                    stack.callback(self.second_card.close)
                    self.second_address = f"0000:00:{ROOT_BUS.card:02x}.0"
                self.card = self._start_card(machine.card, card_end)
                stack.callback(lambda: self.card.close())
            self._agent = Agent(self._qemu.serial, self._qemu.last_words)
            stack.callback(self._agent.close)
            self._agent.receive()
            self._agent.set_clock()
            self._cleanup = stack.pop_all()

        slots = self._qemu.slots
        self.address = f"0000:{slots.bus:02x}:{slots.card:02x}.0"
        self.sysfs = f"/sys/bus/pci/devices/{self.address}"
        self.irq = slots.irq
        with open(os.environ.get(BOOT_LOG, os.devnull), "a") as boots:
            print(self.kernel.release, file=boots)

    def _start_card(self, card: Card, proxy: socket.socket) -> CardControl:
        return CardControl(card, proxy, self._qtest, self._qemu.slots.wire_config_address)

    @property
    def alive(self) -> bool:
        return self._agent.alive

    def close(self) -> None:
        self._cleanup.close()

    # Commands and files.

    def run(self, command: str, status: int | None = 0, timeout: float = 60) -> Done:
        """Runs a shell command to its end, and checks the exit status unless that is None."""
        return Process(self._agent, command).wait(status, timeout)

    def start(self, command: str) -> Process:
        """Runs a shell command in the background, at most until the end of the test."""
        self._processes.append(Process(self._agent, command))
        return self._processes[-1]

    def read(self, path: str) -> str:
        return self.run(words("cat", path)).stdout

    def write(self, path: str, content: str | bytes) -> None:
        data = content.encode() if isinstance(content, str) else content
        self._agent.request("write", len(path.encode()), text=path.encode() + data)

    def exists(self, path: str) -> bool:
        return self.run(words("test", "-e", path), status=None).returncode == 0

    def ctl(self, *arguments: object, status: int | None = 0, timeout: float = 60) -> Done:
        return self.run(words("bc635ctl", *arguments), status, timeout)

    def json(self, *arguments: object, status: int | None = 0, timeout: float = 60) -> Any:
        """What bc635ctl prints with --json."""
        return json.loads(self.ctl(*arguments, "--json", status=status, timeout=timeout).stdout)

    def daemon(self, *flags: object) -> Process:
        """Starts bc635d, and waits until it answers."""
        process = self.start(words("exec", "bc635d", *flags))

        def answers() -> bool:
            assert not process.poll(0.2), f"bc635d has ended\n{process.log}"
            return self.ctl("status", status=None).returncode == 0
        wait_for(answers, "bc635d to answer", 60)
        return process

    def suspend(self, process: Process) -> None:
        """SIGSTOP stops no thread until one has got a CPU to take it."""
        process.send_signal(signal.SIGSTOP)
        wait_for(lambda: ") T " in self.read(f"/proc/{process.pid}/stat"), "the process to stop")

    # The card's driver and its slot.

    def driver(self) -> str | None:
        """The name of the driver that holds the card."""
        return Path(self.run(f"readlink {self.sysfs}/driver", status=None).stdout.strip()).name or None

    def bind(self, driver: str, check: bool = True) -> bool:
        """Loads uio_bc635, uio_pci_generic or vfio-pci, and gives it the card. Returns whether it took the card."""
        self.unbind()
        self.write(f"{self.sysfs}/driver_override", driver)
        self.run(f"modprobe -a {driver} {'vfio_iommu_type1' if driver == 'vfio-pci' else ''}")
        self.write("/sys/bus/pci/drivers_probe", self.address)
        bound = self.driver() == driver
        assert bound or not check, f"{driver} refused the card\n{self.kernel_log()}"
        return bound

    def unbind(self) -> None:
        """Under vfio-pci, this waits until the card's user lets go."""
        self.run(f"cd {self.sysfs} && echo >driver_override && if [ -e driver ]; then "
                 f"echo {self.address} >driver/unbind; fi")

    def remove(self) -> None:
        """Makes the kernel forget the card, which stays in its slot and keeps its state and its tallies."""
        self.run(f"echo 1 >{self.sysfs}/remove")

    def rescan(self) -> None:
        """Makes the kernel find the card again, and place its BARs afresh."""
        self.run("echo 1 >/sys/bus/pci/rescan")

    def pack_bars(self) -> None:
        """Puts the two 2 KiB BARs of a v2 card in one page, until the guest ends. Bind a driver afterwards."""
        self.remove()
        self.rescan()
        starts = [int(line.split()[0], 16) for line in self.read(f"{self.sysfs}/resource").splitlines()]
        assert starts[2] and starts[2] // 4096 == starts[3] // 4096, f"the BARs start at {starts}"

    def unplug(self) -> None:
        """Takes the card out of a machine with `hot_plug`. Under vfio-pci, this waits until its user lets go."""
        if not self.machine.hot_plug:
            raise GuestError("only a Machine(hot_plug=True) can have its card unplugged")
        self._qemu.ask_to_remove_card()
        self._qemu.wait_until_card_is_removed()
        self.card.close()
        self._plugged = False

    def plug(self, card: Card | None = None) -> None:
        """Puts the machine's card, or another, in the slot. It starts from power-on, with its tallies at zero."""
        if self._plugged:
            self.unplug()
        proxy, card_end = socket.socketpair()
        with proxy, card_end:
            self.card = self._start_card(card or self.machine.card, card_end)
            self._qemu.add_card(proxy)
        self._plugged = True
        # The lock that a rescan takes is held until the kernel has finished with the new device.
        wait_for(lambda: self.exists(self.sysfs), "the kernel to find the card", 60)
        self.rescan()

    # The neighbours.

    def start_neighbour(self, shared: bool = True) -> str:
        """Keeps an e1000 busy, on the card's line or on another. Returns its name: eth1 if shared, otherwise eth0."""
        self.stop_neighbour()
        self._neighbour = "eth1" if shared else "eth0"
        self.run(f"modprobe e1000 && ip link set {self._neighbour} up")
        self._flood = self.start(f"exec guest_agent flood {self._neighbour}")
        self.check_neighbour()
        return self._neighbour

    def stop_neighbour(self) -> None:
        """The e1000 gives up its line."""
        if self._flood:
            self._flood.kill()
        if self._neighbour:
            self.run(f"ip link set {self._neighbour} down")
        self._flood, self._neighbour = None, ""

    def interrupts(self, irq: int | None = None) -> int:
        """All that a line has carried, by /proc/interrupts; by default the card's line."""
        return sum(map(int, self.read(f"/sys/kernel/irq/{irq or self.irq}/per_cpu_count").split(",")))

    def neighbour_interrupts(self) -> int:
        """The count of the busy e1000's line. If that is shared, it includes the card's interrupts."""
        return self.interrupts(int(self.read(f"/sys/class/net/{self._neighbour}/device/irq")))

    def check_neighbour(self) -> None:
        """Fails unless the busy e1000 is still sending and its line is still interrupting."""
        def progress() -> tuple[int, int]:
            sent = int(self.read(f"/sys/class/net/{self._neighbour}/statistics/tx_packets"))
            return self.neighbour_interrupts(), sent
        before = progress()
        wait_for(lambda: all(now > then + 20 for now, then in zip(progress(), before)), "the neighbour's interrupts")

    def slow_neighbour(self, delay_us: int) -> None:
        """Adds a handler to the card's line that spins for this long in every interrupt; 0 removes it.

        Handlers run in the order in which they were added, so call this before the card's driver takes the line.
        """
        if self._slowed:
            self.run("rmmod slow_neighbour")
        self._slowed = False
        if delay_us:
            self.run(self.slow_neighbour_command(delay_us))
            self._slowed = True

    def slow_neighbour_command(self, delay_us: int) -> str:
        module = "/tmp/slow_neighbour.ko"
        if not self.exists(module):
            self.write(module, build_module(HERE / "slow_neighbour", self.kernel).read_bytes())
        return f"insmod {module} slot={self._qemu.slots.sharing_neighbour} delay_us={delay_us}"

    # Between tests.

    def kernel_log(self) -> str:
        """What the kernel has logged since the last check."""
        self._kernel_log += self.run("dmesg -c").stdout
        return self._kernel_log

    def forget_kernel_log(self) -> str:
        """The same, for a test that expects a warning: the check after the test will not see these lines."""
        log, self._kernel_log = self.kernel_log(), ""
        return log

    def check_kernel_log(self) -> None:
        log = self.forget_kernel_log()
        assert not KERNEL_TROUBLE.search(log), f"the guest's kernel complained:\n{log}"

    def tidy(self) -> None:
        """Ends the test's processes and neighbours, and undoes its faults. The card's driver stays bound."""
        if self._plugged:
            self.card.restore()
        if self.machine.second_card:
            self.second_card.restore()
        while self._processes:
            self._processes.pop().kill()
        self.stop_neighbour()
        self.slow_neighbour(0)
        if not self._plugged or self.card.spec != self.machine.card:
            self.plug()
        self.run(f"rm -rf /run/bc635 /var/lib/bc635; [ -e {self.sysfs} ] || echo 1 >/sys/bus/pci/rescan")
        self._agent.set_clock()
