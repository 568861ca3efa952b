"""bc635d under 100 clients that are kept off the measured CPU, and its memory"""
from __future__ import annotations

import statistics
import subprocess
import time
from collections import Counter
from functools import partial

from figures import median_of, resident_mib
from method import Bench, Figures
from programs import BUILD, CPUS, Ctl, Daemon

SECONDS = 0.5


def query(daemon: Daemon, command: str, seconds: float, rate: int = 0) -> float:
    """Replies a second to 100 clients, which each wait for one reply before they ask again."""
    return float(subprocess.check_output(["taskset", "-c", str(CPUS[0]), BUILD / "tests/socket_clients",
                                          daemon.socket_path, command, "100", str(seconds), str(rate)]))


def latency_during(daemon: Daemon, command: str | None, rate: int) -> Figures:
    def buckets() -> Counter[tuple[float, float]]:
        series = daemon.request("histogram")["result"]["series"][0]
        return Counter({(low, high): count for low, high, count in series["buckets"]})

    before = buckets()
    replies = 0.0
    if command:
        replies = query(daemon, command, SECONDS, rate)
    else:
        time.sleep(SECONDS)
    added = buckets() - before
    return {"us": median_of(((*edges, count) for edges, count in added.items()), added.total()) / 1000,
            "replies": replies}


def under_load(bench: Bench, daemon: Daemon) -> None:
    for command, rate in (("status", 10_000), ("histogram", 1_000)):
        rounds = bench.alternate(partial(latency_during, daemon, command, rate),
                                 partial(latency_during, daemon, None, 0))
        achieved = statistics.median(one["replies"] for one in rounds.ours)
        bench.ratio(f"median latency with {achieved:,.0f} {command} requests a second, against none", rounds, "us",
                    at_most=1.1, at_least=0.9)
        bench.figure(f"{command} replies, flat out", query(daemon, command, 3), "a second", at_least=rate)


def memory(bench: Bench, daemon: Daemon) -> None:
    sizes = []
    for _ in range(30):
        query(daemon, "histogram", 1, 1000)
        query(daemon, "status", 1, 1000)
        sizes.append(resident_mib(daemon.process.pid))
    bench.figure("resident memory, 2 CPUs at 10 kHz with queries", max(sizes), "MiB", at_most=32)
    bench.figure("its growth over the second half of a minute", max(sizes[-1] - sizes[14], 0), "MiB", at_most=1)


def run(bench: Bench, ctl: Ctl) -> None:
    for measure, cpus, period in ((under_load, CPUS[-1:], "1ms"), (memory, CPUS[-2:], "100us")):
        daemon = Daemon(ctl, "--source", "host", "--cpus", ",".join(map(str, cpus)), "--period", period,
                        "--idle-limit", "0us", "--checkpoint", "5s")
        try:
            daemon.wait_until_ready()
            measure(bench, daemon)
        finally:
            daemon.stop()
