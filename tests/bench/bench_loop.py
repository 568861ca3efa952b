"""A woke and done pair through the shared library, against two calls of clock_gettime"""
from __future__ import annotations

import statistics
import subprocess
from functools import partial

from method import Bench, Figures, estimate
from programs import BUILD, CPUS, Ctl, Daemon

MOST_EXTRA_NS = 20


def cost(ctl: Ctl, *arguments: str) -> Figures:
    command = ["taskset", "-c", str(CPUS[0]), str(BUILD / "tests/loop_calls"), *arguments]
    return {"ns": float(subprocess.check_output(command, env=ctl.env, cwd=ctl.folder))}


def compare(bench: Bench, ctl: Ctl, name: str, *output: str) -> None:
    rounds = bench.alternate(partial(cost, ctl, "bench", *output), partial(cost, ctl, "clock"))
    extra, control = (estimate([one["ns"] - peer["ns"] for one, peer in zip(side, rounds.peer)])
                      for side in (rounds.ours, rounds.control))
    ours, clocks = (statistics.median(one["ns"] for one in side) for side in (rounds.ours, rounds.peer))
    bench.report(name, f"{ours:.4g} against {clocks:.4g} ns, {extra} ns more, control {control}", extra,
                 at_most=MOST_EXTRA_NS, at_least=0)


def run(bench: Bench, ctl: Ctl) -> None:
    compare(bench, ctl, "with an output and no daemon", "loop.json")
    daemon = Daemon(ctl, "--source", "host", "--period", "1s", "--cpus", CPUS[-1])
    try:
        daemon.wait_until_ready()
        compare(bench, ctl, "with a daemon")
        compare(bench, ctl, "with both", "loop.json")
    finally:
        daemon.stop()
