"""Reads a daemon's metrics, and runs Debian's Prometheus."""
from __future__ import annotations

import http.client
import re
from pathlib import Path

from rig.kernels import unpacked


def prometheus_program(name: str) -> Path:
    """The package is unpacked, since installing it would start a service."""
    return unpacked("prometheus") / "usr/bin" / name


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
