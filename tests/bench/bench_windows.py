"""The daemon's plain histogram request, while another client asks for recent windows"""
from __future__ import annotations

import multiprocessing
import os
import statistics
import time
from functools import partial

from method import Bench, Figures
from programs import CPUS, Ctl, Daemon

SECONDS = 0.2


def round_trips(daemon: Daemon, request: bytes, pause: float) -> float:
    """The median, in microseconds."""
    times = []
    with daemon.connect() as connection, connection.makefile("rb") as replies:
        end = time.monotonic() + SECONDS
        while (start := time.monotonic()) < end:
            connection.sendall(request + b"\n")
            assert replies.readline().startswith(b'{"ok":true')
            times.append(time.monotonic() - start)
            time.sleep(pause)
    return statistics.median(times) * 1e6


def window(daemon: Daemon) -> float:
    return round_trips(daemon, b'{"cmd":"histogram","last":"24h"}', 0.01)


def plain(daemon: Daemon, with_windows: bool) -> Figures:
    # A process, since a thread would make this one wait for Python's lock.
    other = multiprocessing.Process(target=partial(window, daemon) if with_windows else None)
    other.start()
    median = round_trips(daemon, b'{"cmd":"histogram"}', 0.001)
    other.join()
    assert other.exitcode == 0
    return {"us": median}


def run(bench: Bench, ctl: Ctl) -> None:
    daemon = Daemon(ctl, "--source", "host", "--cpus", CPUS[-1], "--period", "1ms")
    try:
        daemon.wait_until_ready()
        os.sched_setaffinity(0, CPUS[:1])  # The clients keep off the measured CPU.
        rounds = bench.alternate(partial(plain, daemon, True), partial(plain, daemon, False))
        bench.ratio("a plain histogram's round trip beside window requests, against none", rounds, "us", at_most=1.1)
        bench.figure("a window's round trip", window(daemon), "us")
    finally:
        os.sched_setaffinity(0, CPUS)
        daemon.stop()
