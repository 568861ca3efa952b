"""An arm64 machine in QEMU, with one CPU and no card. It runs the programs that cross_build.py has made."""
from __future__ import annotations

import json
import shutil
import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from debian_arm64 import kernel_image, sysroot
from programs import BUILD, ROOT
from rig.agent import Agent, Done, Process
from rig.guest import words
from rig.qemu import DIES_WITH_PARENT, LIFETIME_S

PROGRAMS = ("bin/bc635d", "bin/bc635ctl", "tests/guest_agent", "tests/planted", "tests/clock_reader",
            "tests/unit_engine")
# An old core as on many boards, and one that has 16 KiB pages and signs return addresses.
CPUS = {4096: "cortex-a72", 16384: "max,pauth-impdef=on,sve=off"}
KERNEL_ARGUMENTS = ("console=ttyAMA0 loglevel=4 panic=-1 nowatchdog rcupdate.rcu_cpu_stall_suppress=1 mitigations=off "
                    "cryptomgr.notests init_on_alloc=0 norandmaps rdinit=/start")
START = "#!/usr/bin/busybox sh\n/usr/bin/busybox --install -s /usr/bin\nexec /init\n"


class Board:
    """Commands run as root in /tmp, under busybox's shell."""

    def __init__(self, agent: Agent, page_size: int) -> None:
        self.page_size = page_size
        self._agent = agent
        self._processes: list[Process] = []

    def start(self, *command: object) -> Process:
        self._processes.append(Process(self._agent, words("exec", *command)))
        return self._processes[-1]

    def run(self, *command: object, status: int | None = 0) -> Done:
        return self.start(*command).wait(status, timeout=300)

    def json(self, *arguments: object, status: int | None = 0) -> Any:
        return json.loads(self.run("bc635ctl", *arguments, "--json", status=status).stdout)

    def tidy(self) -> None:
        while self._processes:
            self._processes.pop().stop(status=None)
        self.run("rm", "-rf", "/run/bc635", "/var/lib/bc635")


def write_initramfs(archive: Path) -> None:
    root, libraries = archive.with_suffix(".root"), sysroot()
    shutil.copytree(ROOT / "tests/guest/root", root)
    for name in ("usr/bin", "usr/lib/aarch64-linux-gnu", "dev", "proc", "sys", "run", "tmp", "var/lib"):
        (root / name).mkdir(parents=True, exist_ok=True)
    for name in ("bin", "lib"):
        (root / name).symlink_to(f"usr/{name}")
    for program in (*(BUILD / name for name in PROGRAMS), next(libraries.glob("**/bin/busybox"))):
        shutil.copy(program, root / "usr/bin")
    # Debian 12 has both folders. In 13, the first is a link to the second.
    for folder in {(libraries / name / "aarch64-linux-gnu").resolve() for name in ("lib", "usr/lib")}:
        for library in folder.glob("*.so.*"):
            shutil.copy(library, root / "usr/lib/aarch64-linux-gnu")
    shutil.copy(BUILD / "lib/libbc635.so.0", root / "usr/lib/aarch64-linux-gnu")
    (root / "lib/ld-linux-aarch64.so.1").symlink_to("aarch64-linux-gnu/ld-linux-aarch64.so.1")
    (root / "start").write_text(START)
    (root / "start").chmod(0o755)
    subprocess.run(["sh", "-c", 'find . | cpio --quiet -o -H newc -R 0:0 -O "$0"', archive], cwd=root, check=True)
    shutil.rmtree(root)


@contextmanager
def booted(page_size: int, folder: Path) -> Iterator[Board]:
    write_initramfs(folder / "initramfs")
    console = folder / "console.log"
    ours, theirs = socket.socketpair()
    command = [
        *DIES_WITH_PARENT, "timeout", "--signal=KILL", str(LIFETIME_S), *DIES_WITH_PARENT, "qemu-system-aarch64",
        "-M", "virt,gic-version=3", "-cpu", CPUS[page_size], "-accel", "tcg", "-smp", "1", "-m", "1024",
        # Time counts instructions, so a busy host makes no interrupt late. A second CPU would, as they take turns.
        "-icount", "shift=2",
        "-nodefaults", "-display", "none", "-no-reboot", "-serial", "stdio",
        # The agent expects the second of two such ports.
        "-chardev", "null,id=unused", "-chardev", f"socket,id=agent,fd={theirs.fileno()}",
        "-device", "pci-serial-2x,chardev1=unused,chardev2=agent",
        "-kernel", str(kernel_image(page_size)), "-initrd", str(folder / "initramfs"), "-append", KERNEL_ARGUMENTS,
    ]
    with theirs, console.open("w") as log:
        qemu = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, pass_fds=[theirs.fileno()])
    with ours, qemu:
        agent = Agent(ours, lambda: console.read_text(errors="replace")[-6000:])
        try:
            agent.receive()
            agent.set_clock()
            yield Board(agent, page_size)
        finally:
            agent.close()
            qemu.kill()
