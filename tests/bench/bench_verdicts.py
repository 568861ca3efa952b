"""How often experiment is right: identical cases, and a planted task that delays 2% or 1% of the alarms"""
from __future__ import annotations

import json
import shlex
import statistics
from collections import Counter
from pathlib import Path

from method import Bench
from programs import BUILD, CPUS, Ctl

EXPERIMENTS = 40
# Of the three alarms that fall into a burst, two wait for over 100 us.
BURST_US = 300


def late_percent(folder: Path) -> float:
    """The median round's share of alarms that were over 100 us late."""
    shares = []
    for path in folder.iterdir():
        [series] = json.loads(path.read_text())["series"]
        late = sum(count for low, _, count in series["buckets"] + series["missed_buckets"] if low >= 100_000)
        shares.append(100 * late / (series["count"] + series["missed"]))
    return float(statistics.median(shares))


def run(bench: Bench, ctl: Ctl) -> None:
    verdicts: dict[int, Counter[str]] = {percent: Counter() for percent in (0, 2, 1)}
    delayed: dict[int, list[float]] = {percent: [] for percent in verdicts}
    for number in range(EXPERIMENTS):
        for percent, tally in verdicts.items():
            folder = ctl.folder / f"{percent}-{number}"
            # The odd microseconds keep the bursts from locking to the alarms.
            load = ["--load", f"exec {shlex.quote(str(BUILD / 'tests/delayer'))} {CPUS[-1]} {BURST_US} "
                    f"{20_000 // percent + 537}"] if percent else []
            report = ctl.json("experiment", "--source", "host", "--cpus", CPUS[-1], "--period", "100us", "--rounds", 10,
                              "--duration", "250ms", "--settle", "10ms", "--strict", "--output", folder,
                              "--case", "a", "--case", "b", *load)
            tally[report["comparisons"][0]["verdict"]] += 1
            delayed[percent].append(late_percent(folder / "b") - late_percent(folder / "a"))
    of_all = f"of {EXPERIMENTS}"
    false = sum(verdicts[0][one] for one in ("better", "worse", "mixed"))
    bench.figure("false verdicts between identical cases", false, of_all, at_most=4)
    for percent, least in ((2, 36), (1, 0)):
        bench.figure(f"worse with {percent}% planted ({statistics.median(delayed[percent]):.2f}% measured)",
                     verdicts[percent]["worse"], of_all, at_least=least)
    print(f"all verdicts, by the percentage planted: { {key: dict(tally) for key, tally in verdicts.items()} }")
