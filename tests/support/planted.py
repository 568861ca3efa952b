"""Plants a cause of spikes, and tells from its own log which spikes it caused. Tests that use it are `alone`.

| Kind | Each act, about 15 ms apart | A span is |
| spin | FIFO 99 spins for 4 ms in `planted_spin` | The burst |
| poll | An ordinary task calls poll() on 19,000 descriptors, which only `preempt=full` interrupts | The call |
| timers | 4,000 timerfds are due together | From their due time until the last can be read |
| unmap | 4 ms of munmap on another CPU, with a second thread on this one | A pause of that thread, within a munmap |
"""
from __future__ import annotations

import bisect
import calendar
import json
import statistics
import subprocess
import time
from dataclasses import dataclass
from typing import Any

import pytest
from programs import BUILD, CPUS, may_use_realtime

PLANTED = BUILD / "tests/planted"
PLANTED_CPU = CPUS[-1]
SPIN_FUNCTION = "planted_spin"


def unix_ns(text: str) -> int:
    return calendar.timegm(time.strptime(text[:19], "%Y-%m-%dT%H:%M:%S")) * 10**9 + int(text[20:29])


@dataclass
class Planted:
    """What the program prints: `Planted(**json.loads(output))`. Spans are in order, in ns since 1970."""
    name: str
    pid: int
    spans: list[list[int]]

    def span_at_due_time(self, spike: Any) -> list[int] | None:
        due = unix_ns(spike["time"]) - spike["latency_ns"]
        index = bisect.bisect_right(self.spans, due, key=lambda span: span[0]) - 1
        return self.spans[index] if index >= 0 and due < self.spans[index][1] else None

    def caused(self, spikes: list[Any]) -> list[Any]:
        """The spikes whose alarm fell due in a span, and that lie mostly in it."""
        return [spike for spike in spikes if (span := self.span_at_due_time(spike))
                and unix_ns(spike["time"]) - span[1] < 0.2 * spike["latency_ns"]]

    def caused_by_ipi(self, spikes: list[Any]) -> list[Any]:
        """For unmap: those whose alarm fell due 5 to 15 us into a pause, and at least 3 us before its end.

        A hypervisor begins an alarm's own interrupt up to 5 us early, and a pause ends with the way back from the IPI.
        One that is far longer than usual is a scheduler's tick, which holds up the munmap on its own CPU as well.
        """
        usual_ns = statistics.median([end - start for start, end in self.spans] or [0])

        def is_within(due: int, start: int, end: int) -> bool:
            return start + 5_000 <= due < min(start + 15_000, end - 3_000) and end - start <= 3 * usual_ns
        return [spike for spike in spikes if (span := self.span_at_due_time(spike))
                and is_within(unix_ns(spike["time"]) - spike["latency_ns"], *span)]


def command(kind: str, acts: int) -> list[str]:
    """Skips the test where this kind cannot be planted."""
    if kind == "spin" and not may_use_realtime():
        pytest.skip("no real-time priority is granted")
    if kind == "unmap" and len(CPUS) < 2:
        pytest.skip("needs two CPUs")
    return [str(PLANTED), kind, str(PLANTED_CPU), str(acts), *([str(CPUS[0])] if kind == "unmap" else [])]


def plant(kind: str, acts: int) -> Planted:
    """Runs it on PLANTED_CPU to its end."""
    return Planted(**json.loads(subprocess.check_output(command(kind, acts))))
