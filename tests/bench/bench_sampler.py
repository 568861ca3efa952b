"""bc635ctl measure beside cyclictest -m -p80, on one CPU"""
from __future__ import annotations

import json
import subprocess
from functools import partial

from figures import children_cpu_seconds, median_of, median_us
from method import Bench, Figures
from programs import CPUS, Ctl

SECONDS = 1


def ours(ctl: Ctl, period_us: int) -> Figures:
    before = children_cpu_seconds()
    result = ctl.json("measure", "--source", "host", "--cpus", CPUS[-1], "--period", f"{period_us}us",
                      "--duration", f"{SECONDS}s", "--strict")
    return {"us": median_us(result["series"][0]), "ms": (children_cpu_seconds() - before) * 1000}


def cyclictest(ctl: Ctl, period_us: int) -> Figures:
    output = ctl.folder / "cyclictest.json"
    before = children_cpu_seconds()
    subprocess.run(["cyclictest", "-m", "-p80", "-q", "-t1", f"-a{CPUS[-1]}", f"--mainaffinity={CPUS[0]}",
                    f"-i{period_us}", f"-l{SECONDS * 1_000_000 // period_us}", "-h1000", f"--json={output}"],
                   check=True, stdout=subprocess.DEVNULL)
    cpu_ms = (children_cpu_seconds() - before) * 1000
    thread = json.loads(output.read_text())["thread"]["0"]
    buckets = [(float(us), float(us) + 1, count) for us, count in thread["histogram"].items()]
    return {"us": median_of(buckets, thread["cycles"]), "ms": cpu_ms}


def run(bench: Bench, ctl: Ctl) -> None:
    for rate, period_us in (("1 kHz", 1000), ("10 kHz", 100)):
        rounds = bench.alternate(partial(ours, ctl, period_us), partial(cyclictest, ctl, period_us))
        bench.ratio(f"median latency at {rate}", rounds, "us", at_most=1.05)
        bench.ratio(f"CPU time at {rate}", rounds, "ms", at_most=1.1)

    trace = ctl.folder / "trace"
    result = ctl.json("measure", "--source", "host", "--cpus", CPUS[-1], "--duration", "3s",
                      prefix=["strace", "-ff", "-o", str(trace)])
    sampler, = (text for path in ctl.folder.glob("trace.*") if "TIMER_ABSTIME" in (text := path.read_text()))
    bench.figure("system calls of the sampler thread, its start included",
                 len(sampler.splitlines()) / result["series"][0]["count"], "a sample", at_most=1.02)
