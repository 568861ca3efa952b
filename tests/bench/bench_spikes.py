"""What tracing adds to the median latency: bc635ctl measure with --spike beside the same without"""
from __future__ import annotations

import statistics
from functools import partial

from figures import median_us
from method import Bench, Figures, estimate
from programs import CPUS, Ctl


def measure(ctl: Ctl, period: str, traced: bool) -> Figures:
    result = ctl.json("measure", "--source", "host", "--cpus", CPUS[-1], "--period", period, "--duration", "500ms",
                      "--strict", "--spike", "200us" if traced else "off")
    assert result["conditions"].get("tracing", False) is traced
    return {"us": median_us(result["series"][0])}


def run(bench: Bench, ctl: Ctl) -> None:
    for rate, period in (("1 kHz", "1ms"), ("10 kHz", "100us")):
        rounds = bench.alternate(partial(measure, ctl, period, True), partial(measure, ctl, period, False))
        added, control = (estimate([one["us"] - plain["us"] for one, plain in zip(side, rounds.peer)])
                          for side in (rounds.ours, rounds.control))
        untraced = statistics.median(one["us"] for one in rounds.peer)
        bench.report(f"added to the median latency at {rate}", f"{added} us to {untraced:.1f} us, control {control}",
                     added, at_most=5, at_least=-float("inf"))
