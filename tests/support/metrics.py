"""Reads a daemon's metrics, and runs Debian's Prometheus."""
from __future__ import annotations

import contextlib
import http.client
import json
import re
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

from live import status_of
from programs import ROOT, Daemon, wait_for
from rig.packages import unpacked


def prometheus_program(name: str) -> Path:
    """The package is unpacked, since installing it would start a service."""
    program = unpacked("prometheus") / "usr/bin" / name
    # From Debian 13, promtool is a package of its own.
    return program if program.exists() else unpacked(name) / "usr/bin" / name


def fetch(address: str, path: str = "/metrics") -> str:
    connection = http.client.HTTPConnection(address, timeout=30)
    try:
        connection.request("GET", path)
        reply = connection.getresponse()
        text = reply.read().decode()
        assert reply.status == 200, text
        return text
    finally:
        connection.close()


@contextlib.contextmanager
def running_prometheus(folder: Path, targets: list[str]) -> Iterator[Callable[[str], Any]]:
    """A query on a Prometheus that has the shipped rules, and scrapes the targets."""
    (folder / "prometheus.yml").write_text(json.dumps({
        "global": {"scrape_interval": "250ms", "evaluation_interval": "250ms"},
        "rule_files": [str(ROOT / "conf/bc635-alerts.yml")],
        "scrape_configs": [{"job_name": "bc635", "static_configs": [{"targets": targets}]}]}))
    log = folder / "prometheus.log"
    with log.open("w") as file:
        process = subprocess.Popen([prometheus_program("prometheus"), "--web.listen-address=127.0.0.1:0",
                                    "--config.file=prometheus.yml", "--storage.tsdb.path=data"],
                                   cwd=folder, stdout=file, stderr=file)
    try:
        wait_for(lambda: "ready to receive" in log.read_text() and "Listening on" in log.read_text(), "Prometheus",
                 timeout=120)
        address = re.findall(r'"Listening on" address=(\S+)', log.read_text())[0]
        yield lambda query: json.loads(fetch(address, f"/api/v1/query?query={quote(query)}"))["data"]["result"]
    finally:
        process.kill()
        process.wait()


class Scrape:
    """One page. Label values stay escaped."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.samples: dict[str, float] = {
            key: float(value) for key, value in re.findall(r"^([^#].*) (\S+)$", text, re.M)}

    def values(self, name: str, /, **labels: object) -> list[float]:
        return [value for key, value in self.samples.items() if key.partition("{")[0] == f"bc635_{name}"
                and all(re.search(f'[{{,]{label}="{re.escape(str(text))}"', key) for label, text in labels.items())]

    def total(self, name: str, /, **labels: object) -> float:
        values = self.values(name, **labels)
        assert values, f"no {name} with {labels} in\n{self.text}"
        return sum(values)

    def fallen_since(self, earlier: Scrape) -> list[str]:
        """The counters that are lower now, or gone."""
        return [key for key, value in earlier.samples.items()
                if re.match(r"\w+_(total|bucket|sum|count)\b", key) and self.samples.get(key, -1) < value]


def address_of(daemon: Daemon) -> str:
    return str(status_of(daemon)["metrics"]["address"])


def scrape(daemon: Daemon) -> Scrape:
    return Scrape(fetch(address_of(daemon)))
