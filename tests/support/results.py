"""Result files with chosen figures, for the tests of the commands that read them."""
from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from programs import ROOT

NON_SHARED = ROOT / "examples/mamakos-2001-non-shared.txt"
SHARED = ROOT / "examples/mamakos-2001-shared.txt"
VERSION_1 = ROOT / "tests/fixtures/result-v1.json"


def series(us: int, count: int = 10_000, **members: object) -> dict[str, Any]:
    """All its samples have one latency."""
    ns = us * 1000
    return {"name": "latency", "stage": "user", "cpu": 0, "count": count, "min_ns": ns, "max_ns": ns, "mean_ns": ns,
            "stddev_ns": 0, "buckets": [[ns, ns + 100, count]], **members}


def write_result(path: Path, *all_series: dict[str, Any], **members: object) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"format": "bc635-result", "version": 1, "source": "host", "simulated": False,
                                "conditions": {"period_ns": 1_000_000}, "series": all_series, **members}))
    return path
