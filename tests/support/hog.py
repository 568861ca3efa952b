"""A planted cause: bursts at FIFO 99 on one CPU. Prints the start and end of each, in ns since 1970."""
import json
import os
import sys
import time
from pathlib import Path

NAME = "planted-hog"
BURST_NS = 4_000_000
REST_S = 0.0113


def main(cpu: int, bursts: int) -> None:
    Path("/proc/self/comm").write_text(NAME)
    os.sched_setaffinity(0, {cpu})
    os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(99))
    spans = []
    for _ in range(bursts):
        time.sleep(REST_S)
        start = time.time_ns()
        while (end := time.time_ns()) < start + BURST_NS:
            pass
        spans.append((start, end))
    os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
    print(json.dumps(spans))


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]))
