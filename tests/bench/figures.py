"""Figures that several benchmarks take from processes and from histograms."""
from __future__ import annotations

import resource
from collections.abc import Iterable
from pathlib import Path
from typing import Any

Bucket = tuple[float, float, int]


def children_cpu_seconds() -> float:
    """User and system time of all the child processes that have ended."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def resident_mib(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().split("VmRSS:")[1].split()[0]) / 1024


def median_of(buckets: Iterable[Bucket], total: int) -> float:
    """Interpolated inside its bucket, since a whole microsecond is a tenth of a typical median."""
    below = 0
    for low, high, count in sorted(buckets):
        if count and below + count >= total / 2:
            return low + (high - low) * (total / 2 - below) / count
        below += count
    raise ValueError("the median lies beyond the histogram")


def median_us(series: Any) -> float:
    return median_of(series["buckets"], series["count"]) / 1000
