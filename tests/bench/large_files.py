"""A large file of each shape, with as little text for each sample or bucket as the format really has."""
from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, repeat

Pieces = Callable[[], Iterable[str]]
SAMPLES = [3 + number * 7919 % 97 for number in range(10_000)]


def repeated(heading: str, row: str, megabytes: int) -> Pieces:
    block = "".join(row.format(sample) for sample in SAMPLES)
    return lambda: chain([heading], repeat(block, megabytes * 10 ** 6 // len(block) + 1))


def verbose() -> Iterator[str]:
    return (f"{cycle % 4:8}:{cycle // 4:8}:{SAMPLES[cycle % 9973]:8}\n" for cycle in range(3_000_000))


def live_lines() -> Iterator[str]:
    return (f"Mar 04 09:20:00 rig cyclictest[812]: T: {line % 4} ( 4101) P:80 I:1000 C:{line // 4 + 1:7} Min:      2 "
            "Act:    4 Avg:    3 Max:      41\n" for line in range(800_000))


def cyclictest(columns: int, rows: int) -> Iterator[str]:
    yield "# Histogram\n"
    cells = "\t".join(["000001"] * columns)
    yield from (f"{row:06} {cells}\n" for row in range(rows))
    for label, value in (("Min Latencies", 0), ("Max Latencies", rows - 1), ("Histogram Overflows", 0)):
        yield f"# {label}:{f' {value:05}' * columns}\n"


def timerlat() -> Iterator[str]:
    yield "Index" + "".join(f"   IRQ-{cpu:03}" for cpu in range(64)) + "\n"
    yield from (f"{row:<6}{'        1 ' * 64}\n" for row in range(100_000))
    yield "over: " + "        0 " * 64 + "\n"


def own_json() -> Iterator[str]:
    buckets = [[low, low + 100, 1] for low in range(0, 5_000_000, 100)]
    one = json.dumps({"count": len(buckets), "buckets": buckets}, separators=(",", ":"))
    yield '{"format":"bc635-result","version":1,"series":[' + ",".join([one] * 64) + "]}"


def rt_tests_json() -> Iterator[str]:
    rows = 100_000
    one = json.dumps({"histogram": {row: 1 for row in range(rows)}, "cycles": rows, "min": 0, "max": rows - 1})
    yield '{"file_version": 1, "thread": {' + ", ".join(f'"{thread}": {one}' for thread in range(48)) + "}}"


def rteval() -> Iterator[str]:
    buckets = "".join(f'<bucket index="{index}" value="1"/>' for index in range(30_000))
    yield '<rteval version="2.1"><cyclictest>'
    yield from (f'<core id="{core}"><histogram>{buckets}</histogram></core>' for core in range(64))
    yield "</cyclictest></rteval>"


def rows(heading: str, row: str) -> Pieces:
    return lambda: chain([heading], (row.format(low, low + 1) for low in range(2_000_000)))


# With whether it must take no memory of its size.
LARGE_FILES: dict[str, tuple[Pieces, bool]] = {
    "a list": (repeated("latency_us\n", "{}\n", 400), True),
    "a list with CRLF and a prefix": (repeated("", "[pod/a/b] {}.5us\r\n", 100), True),
    "a table of samples": (repeated("cpu,latency_us\n", "1,{}\n", 100), True),
    "cyclictest -v": (verbose, True),
    "live lines in a journal": (live_lines, True),
    "a histogram in a log": (lambda: chain(cyclictest(4, 400), repeated("", "job {} done\n", 100)()), True),
    "cyclictest, no cell zero": (lambda: cyclictest(64, 50_000), False),
    "the same with 250,000 rows": (lambda: cyclictest(64, 250_000), False),
    "rtla, no cell zero": (timerlat, False),
    "our JSON on one line": (own_json, False),
    "cyclictest's JSON on one line": (rt_tests_json, False),
    "rteval's XML on one line": (rteval, False),
    "CSV of buckets": (rows("low_ns,high_ns,count\n", "{},{},1\n"), False),
    "a table of rows": (rows("", "{}ns <= 1 < {}ns\n"), False),
}
