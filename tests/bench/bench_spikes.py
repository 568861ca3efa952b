"""What stages, tracing and stacks each add to the median latency of bc635ctl measure"""
from __future__ import annotations

import math
import random
import statistics

from figures import median_us
from method import Bench, estimate
from programs import CPUS, Ctl

SPIKE = ("--spike", "200us")
# With tracefs mounted, root can trace without these capabilities, but can open no perf event for stacks.
WITHOUT_PERF = ("unshare", "--mount", "sh", "-c", 'mount -t tracefs none /sys/kernel/tracing; exec "$@"', "sh",
                "setpriv", "--bounding-set=-sys_admin,-perfmon", "--inh-caps=-all")
# The flags, the prefix, and the conditions that must hold.
CASES: dict[str, tuple[tuple[str, ...], tuple[str, ...], set[str]]] = {
    "plain": ((), (), set()),
    "control": ((), (), set()),
    "stages": (("--stages",), (), {"stages"}),
    "tracing": (SPIKE, WITHOUT_PERF, {"tracing"}),
    "stacks": (SPIKE, (), {"tracing", "stacks"}),
}
# Each case, what it is held against, and the microseconds that it may add.
LIMITS = (("control", "plain", math.inf), ("stages", "plain", 2), ("tracing", "plain", 5), ("stacks", "tracing", 2))


def measure(ctl: Ctl, period: str, case: str) -> float:
    flags, prefix, granted = CASES[case]
    result = ctl.json("measure", "--source", "host", "--cpus", CPUS[-1], "--period", period, "--duration", "400ms",
                      *flags, prefix=prefix)
    conditions = result["conditions"]
    assert {name for name in ("stages", "tracing", "stacks") if conditions.get(name)} == granted, result["warnings"]
    assert conditions["policy"] == "fifo" and result["series"][-1]["stage"] == "user"
    return median_us(result["series"][-1])


def run(bench: Bench, ctl: Ctl) -> None:
    order = random.Random(0)
    for rate, period in (("1 kHz", "1ms"), ("10 kHz", "100us")):
        rounds = [{case: measure(ctl, period, case) for case in order.sample(list(CASES), len(CASES))}
                  for _ in range(bench.pairs)]
        for case, baseline, limit in LIMITS:
            added = estimate([one[case] - one[baseline] for one in rounds])
            before = statistics.median(one[baseline] for one in rounds)
            bench.report(f"added by {case} at {rate}", f"{added} us to {before:.1f} us ({baseline})", added,
                         at_most=limit, at_least=-math.inf)
