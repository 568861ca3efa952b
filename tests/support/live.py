"""What the tests of the daemon share."""
from __future__ import annotations

from typing import Any

from programs import CPUS, Ctl, Daemon, wait_for

HOST = ("--source", "host", "--period", "1ms", "--cpus", CPUS[-1])


def status_of(daemon: Daemon) -> Any:
    return daemon.request("status")["status"]


def samples_in(result: Any) -> int:
    return sum(series["count"] for series in result["series"])


def wait_for_samples(daemon: Daemon, count: int = 20) -> int:
    wait_for(lambda: int(status_of(daemon)["count"]) >= count, f"{count} samples")
    return int(status_of(daemon)["count"])


def refused_start(ctl: Ctl, *flags: object, status: int, **options: Any) -> str:
    """What a daemon that must not start has to say."""
    daemon = Daemon(ctl, *flags, **options)
    try:
        assert daemon.process.wait(30) == status, daemon.log
    finally:
        daemon.kill()
    return daemon.log
