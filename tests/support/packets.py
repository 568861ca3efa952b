"""A private network for the capture tests and benchmarks, and readers of what was captured."""
from __future__ import annotations

import ast
import os
import struct
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from live import status_of
from programs import BC635CTL, Ctl, Daemon, wait_for

SECOND = 10**9
OURS = "ether proto 0x88b5"
AS_ROOT = os.geteuid() == 0
UNSHARE = ["unshare", "-nm" if AS_ROOT else "-rnm"]
SEND = """
import socket, sys, time
interface, first, count, size, kind, pause = sys.argv[1], *map(int, sys.argv[2:6]), float(sys.argv[6])
raw = socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM)
for number in range(first, first + count):
    raw.sendto(number.to_bytes(8, "big").ljust(size - 14, b"."), (interface, kind, 0, 0, bytes(6)))
    if pause:
        time.sleep(pause)
"""
STREAM = """
import select, socket, sys, time
raw = socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM)
print("sending", file=sys.stderr, flush=True)
times = []
while not select.select([0], [], [], 0.0002)[0]:
    before = time.time_ns()
    raw.sendto(len(times).to_bytes(8, "big").ljust(50, b"."), ("tx", 0x88B5, 0, 0, bytes(6)))
    times.append((before, time.time_ns()))
print(times)
"""


def why_no_namespace() -> str:
    return subprocess.run([*UNSHARE, "true"], capture_output=True, text=True).stderr


class Network:
    """A namespace with loopback and a veth pair: what is sent on `tx` arrives on `rx`. Nothing leaves it."""

    def __init__(self) -> None:
        self._holder = subprocess.Popen([*UNSHARE, "sh", "-c", "echo; exec cat"], stdin=subprocess.PIPE,
                                        stdout=subprocess.PIPE)
        assert self._holder.stdout and self._holder.stdout.readline(), "no namespace was made"
        as_its_root = [] if AS_ROOT else ["-U", "--preserve-credentials"]
        self.prefix = ["nsenter", "-t", str(self._holder.pid), "-n", *as_its_root]
        self.powerless = [*self.prefix, "setpriv", "--bounding-set=-all", "--inh-caps=-all"]
        self._processes: list[subprocess.Popen[str]] = []
        self._sent = 0
        self.ip("link set lo up")
        self.add_pair()

    def close(self) -> None:
        for process in self._processes:
            process.kill()
            process.wait()
        self._holder.communicate()

    def ip(self, *commands: str) -> str:
        return subprocess.check_output([*self.prefix, "ip", "-details", "-batch", "-"], input="\n".join(commands),
                                       text=True, env={"PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin"})

    def add_pair(self) -> None:
        # Without an IPv6 address, the kernel sends nothing of its own.
        self.ip("link add name tx type veth peer name rx", "link set dev tx addrgenmode none",
                "link set dev rx addrgenmode none", "link set dev tx up")
        self.set_up("rx")

    def set_up(self, interface: str) -> None:
        """The kernel acts on the carrier a little later, and until then drops what is sent."""
        self.ip(f"link set dev {interface} up")
        wait_for(lambda: self.ip("link show dev tx", "link show dev rx").count("state UP") == 2, "the carrier")

    def small_disk(self, folder: Path, size: str) -> Path:
        """Mounts one on the folder, for this namespace only, and returns the way to it from outside."""
        folder.mkdir()
        subprocess.run([*self.prefix, "-m", "mount", "-t", "tmpfs", "-o", f"size={size}", "none", folder], check=True)
        return Path(f"/proc/{self._holder.pid}/root{folder}")

    def send(self, count: int, size: int = 64, interface: str = "tx", kind: int = 0x88B5,
             pause: float = 0, check: bool = True) -> list[int]:
        """Each frame starts with a number of its own. Returns those."""
        arguments = (interface, self._sent, count, size, kind, pause)
        subprocess.run([*self.prefix, sys.executable, "-ISc", SEND, *map(str, arguments)], check=check)
        self._sent += count
        return list(range(self._sent - count, self._sent))

    def stream(self) -> Callable[[], list[tuple[int, int]]]:
        """Sends numbered frames until the result is called, which gives the times before and after each."""
        sender = self.start([sys.executable, "-ISc", STREAM], "sending", stdin=subprocess.PIPE)
        return lambda: list(ast.literal_eval(sender.communicate()[0]))

    def start(self, command: Sequence[object], ready: str, **options: Any) -> subprocess.Popen[str]:
        """Waits until the command has said that on standard error."""
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        process = subprocess.Popen([*self.prefix, *map(str, command)], text=True, **options)
        self._processes.append(process)
        assert process.stderr
        said = ""
        while ready not in said:
            line = process.stderr.readline()
            assert line, said
            said += line
        return process

    def capture(self, ctl: Ctl, *arguments: object, prefix: Sequence[str] = (),
                **options: Any) -> subprocess.Popen[str]:
        return self.start([*prefix, BC635CTL, "capture", *arguments], "capturing on", env=ctl.env, cwd=ctl.folder,
                          **options)

    def tcpdump(self, *arguments: object, prefix: Sequence[str] = ()) -> subprocess.Popen[str]:
        return self.start([*prefix, "tcpdump", "-p", "-Z", "root", "--nano", *arguments], "listening on")

    def reference_capture(self, count: int, path: Path) -> subprocess.Popen[str]:
        """The kernel's own stamps on `rx`. tcpdump must set its groups, which a user's namespace forbids."""
        if AS_ROOT:
            return self.tcpdump("-i", "rx", "-c", count, "-w", path, OURS)
        return self.start(["dumpcap", "-q", "-p", "-i", "rx", "-c", count, "-w", path, "-f", OURS], "File: ")


def await_capture(daemon: Daemon, name: str = "rx", **wanted: object) -> Any:
    def reached() -> Any:
        capture = status_of(daemon)["captures"][name]
        return capture if wanted.items() <= capture.items() else None
    return wait_for(reached, f"a capture with {wanted}")


def files(ctl: Ctl, name: str = "rx") -> list[Path]:
    return sorted((ctl.state_dir / "captures").glob(f"{name}-0*Z.pcapng"))


@dataclass(frozen=True)
class Packet:
    unix_ns: int
    data: bytes  # what follows the link's header
    length: int
    dropped_before: int
    note: dict[str, str]  # the latest comment
    source: str  # its IPv4 address, if it has one

    @property
    def number(self) -> int:
        return int.from_bytes(self.data[:8], "big")


def read_packets(path: Path, whole: bool = True) -> list[Packet]:
    """As tshark reads them. Unless `whole`, the file may end inside a packet."""
    fields = ("frame.time_epoch", "data.data", "frame.len", "frame.drop_count", "frame.comment", "ip.src")
    done = subprocess.run(["tshark", "-n", "-r", path, "-T", "fields", *(f"-e{field}" for field in fields)],
                          capture_output=True, text=True)
    assert done.returncode == 0 or (not whole and "cut short" in done.stderr), done.stderr
    packets = []
    note: dict[str, str] = {}
    for line in done.stdout.splitlines():
        time, data, length, dropped, comment, source = line.split("\t")
        if comment:
            note = {key: value for key, _, value in (word.partition("=") for word in comment.split())}
        packets.append(Packet(int(time.replace(".", "")), bytes.fromhex(data), int(length), int(dropped or 0), note,
                              source))
    return packets


def last_statistics(path: Path, codes: Sequence[int] = (6, 8, 7)) -> tuple[int, ...]:
    """From the block that ends the file, which tshark does not show. By default: accepted, delivered and dropped."""
    content = path.read_bytes()
    block = content[-struct.unpack("I", content[-4:])[0]:]
    assert struct.unpack_from("I", block) == (5,)
    options = {code: value for code, _, value in struct.iter_unpack("=HHQ", block[20:-8])}
    return tuple(options[code] for code in codes)
