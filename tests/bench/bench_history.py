"""The history: a generated year of 16 CPUs, a day's writes, and what it costs the daemon"""
from __future__ import annotations

import random
import shutil
import subprocess
import tempfile
import time
from datetime import datetime, timezone
from functools import partial
from pathlib import Path

from figures import median_us, resident_mib
from method import Bench, Figures
from programs import BC635CTL, BUILD, CPUS, Ctl, Daemon

MAKER = BUILD / "tests/history_maker"
DAY = 86400
HOST = ("--source", "host", "--period", "100us", "--idle-limit", "0us")


def slowest_span_ms(ctl: Ctl) -> float:
    """Of the whole command. The ends fall on no round time, and each span counts with the better of two tries."""
    def took(start: float, end: float) -> float:
        times = [datetime.fromtimestamp(one, timezone.utc).isoformat() for one in (start, end)]
        began = time.monotonic()
        subprocess.run([BC635CTL, "histogram", "--from", times[0], "--to", times[1]], env=ctl.env, check=True,
                       stdout=subprocess.DEVNULL)
        return (time.monotonic() - began) * 1000

    chance = random.Random(1)
    now = time.time()
    spans = [(now - age, now - age * chance.uniform(0, 0.05)) for age in (100, DAY * 0.9, DAY * 29.7, DAY * 364.6)]
    spans += [(now - DAY * chance.uniform(30, 365), now - DAY * chance.uniform(0, 30)) for _ in range(6)]
    return max(min(took(*span), took(*span)) for span in spans)


def year(bench: Bench, ctl: Ctl) -> None:
    ctl.state_dir.mkdir()
    file = ctl.state_dir / "history.db"
    subprocess.run([MAKER, "year", file], check=True)
    bench.figure("a year of 16 CPUs on the disk", file.stat().st_size / 1e6, "MB", at_most=2000)
    bench.figure("its slowest span, from the file", slowest_span_ms(ctl), "ms", at_most=500)
    sizes = []
    for cap in ("0", "2G"):
        daemon = Daemon(ctl, *HOST, "--history-cap", cap)
        try:
            daemon.wait_until_ready()
            if cap != "0":
                bench.figure("its slowest span, through the daemon", slowest_span_ms(ctl), "ms", at_most=500)
            time.sleep(9 if cap != "0" else 2)
            sizes.append(resident_mib(daemon.process.pid))
        finally:
            daemon.stop()
    bench.figure("what history adds to the daemon's memory, after those", sizes[1] - sizes[0], "MiB", at_most=16)
    shutil.rmtree(ctl.state_dir)


def day(bench: Bench) -> None:
    # Beside the build, since /tmp may be in memory, where nothing counts as written.
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        written = int(subprocess.check_output([MAKER, "day", Path(folder) / "history.db", "24"]))
    bench.figure("a day of 100 us alarms on 4 CPUs writes", written / 1e6, "MB", at_least=1, at_most=500)


def latency(ctl: Ctl, cap: str) -> Figures:
    """It has the first write in it, so far more writing for its length than a long life has."""
    shutil.rmtree(ctl.state_dir, ignore_errors=True)
    daemon = Daemon(ctl, *HOST, "--cpus", CPUS[-1], "--history-cap", cap)
    try:
        daemon.wait_until_ready()
        time.sleep(0.5)
    finally:
        daemon.stop()
    return {"us": median_us(ctl.json("show", ctl.state_dir / "live.json")["series"][0])}


def run(bench: Bench, ctl: Ctl) -> None:
    year(bench, ctl)
    day(bench)
    rounds = bench.alternate(partial(latency, ctl, "2G"), partial(latency, ctl, "0"))
    bench.ratio("median latency with history, against without", rounds, "us", at_most=1.05)
