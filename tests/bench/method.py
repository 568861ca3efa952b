"""How benchmarks compare: short alternating pairs, and the peer against itself as a control."""
from __future__ import annotations

import math
import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

Figures = Mapping[str, float]


@dataclass(frozen=True)
class Estimate:
    """A median and its 95% interval."""
    median: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.median:.2f} ({self.low:.2f} to {self.high:.2f})"


def estimate(values: Sequence[float]) -> Estimate:
    """The interval comes from the ranks alone, so it assumes no distribution."""
    ordered = sorted(values)
    size = len(ordered)
    outside = 0
    while sum(math.comb(size, k) for k in range(outside + 2)) / 2 ** size <= 0.025:
        outside += 1
    return Estimate(statistics.median(ordered), ordered[outside], ordered[-1 - outside])


@dataclass(frozen=True)
class Rounds:
    ours: list[Figures]
    peer: list[Figures]
    control: list[Figures]


class Bench:
    """Runs the rounds, prints the findings, and remembers the limits that were missed."""

    def __init__(self, pairs: int, soak_minutes: int) -> None:
        self.pairs = pairs
        self.soak_minutes = soak_minutes
        self.missed: list[str] = []

    def alternate(self, ours: Callable[[], Figures], peer: Callable[[], Figures]) -> Rounds:
        """The peer runs in the middle, and ours and the control swap sides, so that a drift favours neither."""
        rounds = Rounds([], [], [])
        for index in range(self.pairs):
            order = [(ours, rounds.ours), (peer, rounds.peer), (peer, rounds.control)]
            for run, figures in order if index % 2 == 0 else reversed(order):
                figures.append(run())
        return rounds

    def ratio(self, name: str, rounds: Rounds, figure: str, at_most: float = math.inf, at_least: float = 0) -> None:
        """A limit is missed when the whole interval is beyond it."""
        def against_peer(side: list[Figures]) -> Estimate:
            return estimate([one[figure] / other[figure] for one, other in zip(side, rounds.peer)])

        ratio = against_peer(rounds.ours)
        ours, peer = (statistics.median(one[figure] for one in side) for side in (rounds.ours, rounds.peer))
        self.report(name, f"{ours:.4g} against {peer:.4g} {figure}, ratio {ratio}, control "
                    f"{against_peer(rounds.control)}", ratio, at_most, at_least)

    def figure(self, name: str, value: float, unit: str, at_most: float = math.inf, at_least: float = 0) -> None:
        self.report(name, f"{value:,.6g} {unit}", Estimate(value, value, value), at_most, at_least)

    def report(self, name: str, text: str, found: Estimate, at_most: float, at_least: float) -> None:
        limits = [f"at least {at_least:g}"] * (at_least > 0) + [f"at most {at_most:g}"] * (at_most < math.inf)
        met = found.low <= at_most and found.high >= at_least
        if not met:
            self.missed.append(name)
        verdict = f" [{' and '.join(limits)}: {'met' if met else 'MISSED'}]" if limits else ""
        print(f"{name}: {text}{verdict}", flush=True)
