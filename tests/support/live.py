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


def wait_for_more_samples(daemon: Daemon, count: int = 20) -> int:
    return wait_for_samples(daemon, status_of(daemon)["count"] + count)


def saved_runs(ctl: Ctl, least: int = 1) -> Any:
    """A run that the daemon saves unasked takes a moment to reach the disk."""
    return wait_for(lambda: len(runs := ctl.json("list")) >= least and runs, f"{least} saved runs")


def event_kinds(result: Any) -> list[str]:
    return [event["kind"] for event in result["events"]]


def besides_stalls(incidents: list[Any]) -> list[str]:
    """Their kinds. The machine may add a stall to any run."""
    return [incident["kind"] for incident in incidents if incident["kind"] != "stall"]


def refused_start(ctl: Ctl, *flags: object, status: int, **options: Any) -> str:
    """What a daemon that must not start has to say."""
    daemon = Daemon(ctl, *flags, **options)
    try:
        assert daemon.process.wait(30) == status, daemon.log
    finally:
        daemon.kill()
    return daemon.log
