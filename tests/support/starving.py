"""Starves the samplers of one CPU, and tells from the test's own clock how many alarms were due."""
from __future__ import annotations

import json
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import pytest
from programs import CPUS, Ctl, may_use_realtime

STARVED_CPU = CPUS[-1]
LONGEST_S = 8
# An alarm that has waited for less than 50 ms is not yet counted, and a sampler may start as much after its run.
SLACK_S = 0.11
SPIN = f"import time; end = time.monotonic() + {LONGEST_S}; print(flush=True)\nwhile time.monotonic() < end: pass"


@contextmanager
def starved() -> Iterator[None]:
    """A task at FIFO 99 has STARVED_CPU throughout the block, or the test fails."""
    if len(CPUS) < 2 or not may_use_realtime():
        pytest.skip("needs two CPUs and real-time priority")
    command = ["taskset", "-c", str(STARVED_CPU), "chrt", "-f", "99", sys.executable, "-S", "-c", SPIN]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as hog:
        try:
            assert hog.stdout and hog.stdout.readline()
            yield
            assert hog.poll() is None, f"the block waited until the starving ended, after {LONGEST_S} s"
        finally:
            hog.kill()


class DueClock:
    """Make it just before a run without --duration starts, and call `ready` once that measures."""

    def __init__(self) -> None:
        self.spawned_at = self.ready_at = time.monotonic()

    def ready(self) -> None:
        self.ready_at = time.monotonic()

    def checked(self, fetch: Callable[[], Any]) -> Any:
        """The run's result, in which every alarm that was due by then must be counted or missed, and only once."""
        asked_at = time.monotonic()
        result = fetch()
        answered_at = time.monotonic()
        least_s, most_s = asked_at - self.ready_at, answered_at - self.spawned_at
        for series in result["series"]:
            accounted_s = (series["count"] + series["missed"]) * result["conditions"]["period_ns"] / 1e9
            assert least_s - SLACK_S <= accounted_s <= most_s, (least_s, accounted_s, most_s)
            # A sampler that is stalled when the run is ended counts on until it wakes.
            assert -SLACK_S <= accounted_s - result["duration_ns"] / 1e9 <= max(SLACK_S, answered_at - asked_at)
        return result


class OpenEndedRun:
    """A `measure` that has begun, and goes on until it is interrupted."""

    def __init__(self, ctl: Ctl, *arguments: object) -> None:
        self.clock = DueClock()
        self.process = ctl.start(*arguments, "--json")
        assert self.process.stderr and "measuring" in self.process.stderr.readline()
        self.clock.ready()

    def interrupt(self) -> Any:
        def end() -> Any:
            self.process.send_signal(signal.SIGINT)
            return json.loads(self.process.communicate()[0])
        return self.clock.checked(end)
