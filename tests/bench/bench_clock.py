"""Reading card time through the shared library, against clock_gettime"""
from __future__ import annotations

import subprocess
from functools import partial

from live import status_of
from method import Bench, Figures
from programs import BUILD, CPUS, Ctl, Daemon


def cost(ctl: Ctl, way: str) -> Figures:
    return {"ns": float(subprocess.check_output(["taskset", "-c", str(CPUS[0]), BUILD / "tests/clock_reads", way],
                                                env=ctl.env))}


def run(bench: Bench, ctl: Ctl) -> None:
    for name, way, counter, limit in (("bc635_clock_now", "ordered", "cpu", 1.1),
                                      ("bc635_clock_now_unordered", "unordered", "cpu", 0.6),
                                      ("the portable path", "ordered", "portable", 1.5)):
        daemon = Daemon(ctl, "--source", "sim", *["--portable-clock"] * (counter == "portable"))
        try:
            daemon.wait_until_ready()
            if status_of(daemon)["clock"]["counter"] != counter:
                print(f"{name}: not measured, since this kernel does not keep time by the CPU's counter")
                continue
            rounds = bench.alternate(partial(cost, ctl, way), partial(cost, ctl, "clock_gettime"))
            bench.ratio(name, rounds, "ns", at_most=limit)
        finally:
            daemon.stop()
