"""probe noise beside oslat, and probe switch beside perf bench sched pipe, on one CPU"""
from __future__ import annotations

import json
import re
import subprocess
from functools import partial

from method import Bench, Figures
from programs import CPUS, Ctl

CPU = str(CPUS[-1])


def our_pass(ctl: Ctl) -> Figures:
    """With the gaps left in, as they are in oslat's count of passes."""
    figures = ctl.json("probe", "noise", "--cpus", CPU, "--duration", "300ms", "--strict")["figures"]
    return {"ns": figures["loop_ns"] / (1 - figures["lost_percent"] / 100)}


def oslat_pass(ctl: Ctl) -> Figures:
    output = ctl.folder / "oslat.json"
    subprocess.run(["oslat", "-q", "-f80", f"-c{CPU}", f"-C{CPUS[0]}", "-D1", f"--json={output}"], check=True,
                   stdout=subprocess.DEVNULL)
    thread = json.loads(output.read_text())["thread"]["0"]
    return {"ns": thread["duration"] * 1e9 / sum(thread["histogram"].values())}


def our_switch(ctl: Ctl, processes: bool) -> Figures:
    result = ctl.json("probe", "switch", "--cpus", CPU, "--duration", "300ms", "--strict", *["--processes"] * processes)
    return {"ns": result["figures"]["switch_ns"]["pipe"]}


def perf_switch(processes: bool) -> Figures:
    """Each of its operations is a round trip, which has two switches."""
    command = ["taskset", "-c", CPU, "chrt", "-f", "80", "perf", "bench", "sched", "pipe", "-l", "40000"]
    text = subprocess.check_output(command + ["-T"] * (not processes), text=True)
    microseconds, = re.findall(r"([\d.]+) usecs/op", text)
    return {"ns": float(microseconds) * 1000 / 2}


def run(bench: Bench, ctl: Ctl) -> None:
    for tasks, processes in (("processes", True), ("threads", False)):
        rounds = bench.alternate(partial(our_switch, ctl, processes), partial(perf_switch, processes))
        bench.ratio(f"a switch by pipe between {tasks}", rounds, "ns", at_least=0.8, at_most=1.2)
    rounds = bench.alternate(partial(our_pass, ctl), partial(oslat_pass, ctl))
    bench.ratio("a pass of the noise loop", rounds, "ns", at_most=1)
