"""bc635ctl capture against tcpdump: 64-byte packets over a veth pair, as fast as one CPU sends"""
from __future__ import annotations

import json
import re
import signal
import subprocess
import time
from functools import partial
from pathlib import Path

from method import Bench, Figures
from packets import OURS, Network
from programs import BUILD, CPUS, Ctl, wait_for

SHORT_RUN = 150_000
FULL_RUN = 3_000_000
BUFFER_MIB = 64
BESIDE_SENDER = ["taskset", "-c", str(CPUS[0])]


def flood(network: Network, packets: int) -> float:
    """Returns the packets sent in a second."""
    return float(subprocess.check_output([*network.prefix, "taskset", "-c", str(CPUS[-1]),
                                          BUILD / "tests/capture_sender", "tx", str(packets)]))


def cpu_ns(pid: int) -> int:
    return sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat"))


def load(network: Network, process: subprocess.Popen[str], file: Path, packets: int, bytes_each: int) -> Figures:
    """Starting and stopping are left out, since they would outweigh a short run's packets."""
    before = cpu_ns(process.pid)
    rate = flood(network, packets)
    # tcpdump holds its last block of packets for up to a second, and its last bytes until it ends.
    wait_for(lambda: file.stat().st_size >= (packets - 2000) * bytes_each, "every packet to be written")
    used = cpu_ns(process.pid) - before
    return {"ns a packet": used / (file.stat().st_size / bytes_each), "rate": rate}


def ours(network: Network, ctl: Ctl, packets: int) -> Figures:
    file = ctl.folder / "ours.pcapng"
    process = network.capture(ctl, "-i", "rx", "--buffer", f"{BUFFER_MIB}M", "--source", "sim", "-w", file, "--json",
                              OURS, prefix=BESIDE_SENDER)
    figures = load(network, process, file, packets, 96)
    process.terminate()
    written = json.loads(process.communicate()[0])["written"]
    file.unlink()
    return {**figures, "written": written}


def tcpdump(network: Network, ctl: Ctl, packets: int) -> Figures:
    file = ctl.folder / "peer.pcap"
    process = network.tcpdump("-i", "rx", "-B", BUFFER_MIB * 1024, "-w", file, OURS, prefix=BESIDE_SENDER)
    figures = load(network, process, file, packets, 80)
    process.terminate()
    process.communicate()
    file.unlink()
    return figures


def overload(bench: Bench, network: Network, ctl: Ctl) -> None:
    """A small buffer, and a capture that is stopped half of the time."""
    packets = 1_000_000
    process = network.capture(ctl, "-i", "rx", "--buffer", "1M", "--source", "sim", "-w", "over.pcapng", "--json", OURS)
    sender = subprocess.Popen([*network.prefix, BUILD / "tests/capture_sender", "tx", str(packets)],
                              stdout=subprocess.DEVNULL)
    while sender.poll() is None:
        for number in (signal.SIGSTOP, signal.SIGCONT):
            process.send_signal(number)
            time.sleep(0.1)
    process.terminate()
    dropped = json.loads(process.communicate()[0])["dropped"]
    counted = subprocess.check_output(["capinfos", "-c", "-M", ctl.folder / "over.pcapng"], text=True)
    written = int(re.findall(r"\d+", counted)[-1])
    bench.figure("dropped under overload", dropped, "packets", at_least=1)
    bench.figure("sent, less those in the file and those dropped", abs(packets - written - dropped), "packets",
                 at_most=0)


def run(bench: Bench, ctl: Ctl) -> None:
    network = Network()
    try:
        rounds = bench.alternate(partial(ours, network, ctl, SHORT_RUN), partial(tcpdump, network, ctl, SHORT_RUN))
        bench.ratio("CPU time against tcpdump", rounds, "ns a packet", at_most=0.6)
        full = ours(network, ctl, FULL_RUN)
        bench.figure(f"not written, of {FULL_RUN:,} packets at {full['rate']:,.0f} a second",
                     abs(FULL_RUN - full["written"]), "packets", at_most=0)
        bench.figure("CPU time in that run", full["ns a packet"], "ns a packet")
        overload(bench, network, ctl)
    finally:
        network.close()
