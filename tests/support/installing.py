"""Helps the tests of `cmake --install` and of the packages."""
from __future__ import annotations

import os
import subprocess
from pathlib import Path
from typing import Any

from programs import BUILD, ROOT

CONSUMER = ROOT / "tests/packages/consumer"


def output(*command: object, **options: Any) -> str:
    """Runs a command that must succeed."""
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, stdin=subprocess.DEVNULL, **options)
    assert done.returncode == 0, f"{command} ended with {done.returncode}\n{done.stdout}\n{done.stderr}"
    return str(done.stdout)


def install(prefix: Path | str, destdir: Path | str = "", **options: Any) -> None:
    output("cmake", "--install", BUILD.resolve(), "--prefix", prefix, env={**os.environ, "DESTDIR": str(destdir)},
           **options)
