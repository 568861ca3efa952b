"""Generated spans of history, and a stand-in for the daemon that answers with one."""
from __future__ import annotations

import json
import socketserver
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timezone
from typing import Any

from programs import Ctl

SECOND = 10**9
DAY = 86_400 * SECOND
START = 1_769_850_000 * SECOND  # 2026-01-31T09:00:00Z


def moment(unix_ns: int) -> str:
    return datetime.fromtimestamp(unix_ns // SECOND, timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")


def generated_span(columns: int, column_ns: int, cpus: int,
                   series_at: Callable[[int, int], list[dict[str, Any]]]) -> dict[str, Any]:
    """`series_at` takes a column and a CPU. The span's own result is that of its first column."""
    def result(column: int) -> dict[str, Any]:
        return {"format": "bc635-result", "version": 1, "source": "host", "simulated": False,
                "started": moment(START + column * column_ns),
                "series": [one for cpu in range(cpus) for one in series_at(column, cpu)]}

    return {"from": moment(START), "to": moment(START + columns * column_ns), "column_ns": column_ns,
            "result": result(0), "columns": [result(column) for column in range(columns)],
            "incidents": [], "gaps": [], "readings": [], "days": []}


@contextmanager
def serving(ctl: Ctl, span: dict[str, Any]) -> Iterator[None]:
    class Answer(socketserver.StreamRequestHandler):
        def handle(self) -> None:
            for line in self.rfile:
                history = span if json.loads(line)["columns"] else {**span, "columns": []}
                self.wfile.write(json.dumps({"ok": True, "history": history}).encode() + b"\n")

    ctl.run_dir.mkdir(parents=True, exist_ok=True)
    path = ctl.run_dir / "control.sock"
    with socketserver.UnixStreamServer(str(path), Answer) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield
        finally:
            server.shutdown()
            path.unlink()
