"""The timer service against sleepers with timers of their own, and against the kernel's timer slack"""
from __future__ import annotations

import math
import statistics
from typing import Any

from figures import median_us
from live import status_of
from method import Bench, estimate
from programs import Ctl, Daemon
from timers import hold

CASES = ("baseline", "loaded", "slack", "served")


def describe(runs: list[Any], case: str) -> str:
    def figure(name: str, unit: float = 1) -> str:
        values = [run["figures"][name][case] for run in runs]
        return "-" if None in values else f"{statistics.median(values) / unit:,.1f}"

    urgent = [series for run in runs for series in run["series"] if series["name"] == case]
    p99_us = statistics.median(series["percentiles_with_missed_ns"]["p99"][1] for series in urgent) / 1000
    return (f"  {case}: {figure('interrupts_per_s')} interrupts/s, "
            f"{figure('interrupt_spacing_mean_ns', 1e3)} us apart, "
            f"{figure('interrupt_duration_mean_ns', 1e3)} us long; urgent task median "
            f"{statistics.median(map(median_us, urgent)):.1f} us, p99 {p99_us:.1f} us; "
            f"sleepers {figure('sleeper_lateness_mean_ns', 1e3)} us late")


def compare_cases(bench: Bench, ctl: Ctl, period: str) -> None:
    runs = [ctl.json("probe", "timers", "--duration", "1600ms", "--period", period) for _ in range(bench.pairs)]
    print(f"1,000 sleepers, and an urgent task every {period}", *(describe(runs, case) for case in CASES), sep="\n")
    rates = [run["figures"]["interrupts_per_s"] for run in runs]
    for case, limit in (("served", 0.1), ("slack", math.inf)):
        share = estimate([(rate[case] - rate["baseline"]) / (rate["loaded"] - rate["baseline"]) for rate in rates])
        bench.report(f"{case} against loaded at {period}", f"{share.median:.3f} ({share.low:.3f} to {share.high:.3f}) "
                     "of the interrupts beyond the baseline's", share, limit, -math.inf)


def hold_many(bench: Bench, ctl: Ctl) -> None:
    daemon = Daemon(ctl, "--source", "host", "--period", "1s")
    try:
        daemon.wait_until_ready()
        found = hold(ctl.run_dir, 10_000, periods=100)
        bench.figure("10,000 timers for 10 s", found["wakeups"], "wake-ups")
        bench.figure("  from", status_of(daemon)["timers"]["kernel_wakeups"], "expiries of the kernel timer")
        bench.figure("  overruns", found["overruns"], "periods")
        bench.figure("  lost, early or out of step", found["lost"] + found["early"] + found["out of step"], "timers",
                     at_most=0)
    finally:
        daemon.stop()


def run(bench: Bench, ctl: Ctl) -> None:
    for period in ("1ms", "20ms"):
        compare_cases(bench, ctl, period)
    hold_many(bench, ctl)
