"""Waiting for a guest without keeping it busy."""
from __future__ import annotations

import time
from collections.abc import Callable
from typing import TypeVar

import programs

T = TypeVar("T")
LONGEST_REST_S = 0.25


def wait_for(condition: Callable[[], T], what: str, timeout: float = 30) -> T:
    """As programs.wait_for, but a look that runs a command in the guest is dear, so a longer rest follows it."""
    def look() -> T:
        began = time.monotonic()
        if not (outcome := condition()):
            time.sleep(min(3 * (time.monotonic() - began), LONGEST_REST_S))
        return outcome
    return programs.wait_for(look, what, timeout)
