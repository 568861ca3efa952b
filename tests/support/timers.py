"""A client of the timer service, through the shared library's C API."""
from __future__ import annotations

import ctypes
import functools
import os
import random
import time
from pathlib import Path

from programs import BUILD

MS = 1_000_000


class Wakeup(ctypes.Structure):
    _fields_ = [("id", ctypes.c_uint64), ("due_ns", ctypes.c_int64), ("overruns", ctypes.c_uint64)]


@functools.cache
def library() -> ctypes.CDLL:
    return ctypes.CDLL(str(BUILD / "lib/libbc635.so"))


def checked(outcome: int) -> int:
    if outcome < 0:
        raise OSError(-outcome, os.strerror(-outcome))
    return outcome


class Timers:
    """Each call raises OSError for an error."""

    def __init__(self, run_dir: Path, capacity: int) -> None:
        self.handle = ctypes.c_void_p()
        checked(library().bc635_timers_open(os.fsencode(run_dir), capacity, ctypes.byref(self.handle)))

    def close(self) -> None:
        library().bc635_timers_close(self.handle)
        self.handle = ctypes.c_void_p()

    __del__ = close

    def fileno(self) -> int:
        return checked(library().bc635_timers_fd(self.handle))

    def add_at(self, due_ns: int, period_ns: int = 0, tolerance_ns: int = 0) -> int:
        timer = ctypes.c_uint64()
        times = map(ctypes.c_int64, (due_ns, period_ns, tolerance_ns))
        checked(library().bc635_timers_add_at(self.handle, *times, ctypes.byref(timer)))
        return timer.value

    def cancel(self, timer: int) -> None:
        checked(library().bc635_timers_cancel(self.handle, ctypes.c_uint64(timer)))

    def wait(self, timeout_ns: int = 30_000 * MS, most: int = 512) -> list[Wakeup]:
        room = (Wakeup * most)()
        return list(room[:checked(library().bc635_timers_wait(self.handle, room, most, ctypes.c_int64(timeout_ns)))])


def hold(run_dir: Path, count: int, periods: int) -> dict[str, int]:
    """Follows timers of 100 ms, at random phases and with a tolerance of 5 ms, until each has had so many periods."""
    timers, phases, period = Timers(run_dir, count), random.Random(635), 100 * MS
    start = time.monotonic_ns() + 300 * MS
    dues = [start + phases.randrange(period) for _ in range(count)]
    expected = {timers.add_at(due, period, 5 * MS): due for due in dues}
    end = start + periods * period
    behind, found = set(expected), {"wakeups": 0, "overruns": 0, "early": 0, "out of step": 0}
    while behind and time.monotonic_ns() < end + 30_000 * MS:
        wakeups, now = timers.wait(), time.monotonic_ns()
        for wakeup in wakeups:
            found["wakeups"] += 1
            found["overruns"] += wakeup.overruns
            found["early"] += now < wakeup.due_ns + wakeup.overruns * period
            found["out of step"] += wakeup.due_ns != expected[wakeup.id]
            expected[wakeup.id] += (1 + wakeup.overruns) * period
            if expected[wakeup.id] >= end:
                behind.discard(wakeup.id)
    return {**found, "lost": len(behind)}
