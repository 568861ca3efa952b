"""bc635ctl show on a cyclictest file of 64 columns, beside mawk summing them; its memory on each format"""
from __future__ import annotations

import random
import re
import subprocess
import time
from functools import partial
from pathlib import Path

from large_files import LARGE_FILES
from method import Bench, Figures
from programs import Ctl

COLUMNS = 64
ROWS = 50_000
SUM_COLUMNS = """!/^#/ { for (i = 2; i <= NF; i++) sum[i] += $i }
END { for (i in sum) all += sum[i]; printf "%.0f", all }"""


def write_table(path: Path, rows: int, filled: float) -> int:
    """Returns the number of samples. The rows are drawn from a thousand patterns, to make the file quickly."""
    chance = random.Random(rows)
    patterns = [[chance.randint(1, 9999) if chance.random() < filled else 0 for _ in range(COLUMNS)]
                for _ in range(1000)] + [[1] * COLUMNS]
    texts = ["\t".join(f"{count:06}" for count in pattern) for pattern in patterns]
    uses = [0] * len(patterns)
    with path.open("w") as file:
        file.write("# Histogram\n")
        for row in range(rows):
            choice = -1 if row in (0, rows - 1) else chance.randrange(1000)
            uses[choice] += 1
            file.write(f"{row:06} {texts[choice]}\n")
        totals = [sum(pattern[column] * times for pattern, times in zip(patterns, uses)) for column in range(COLUMNS)]
        file.write("# Total:" + "".join(f" {total:09}" for total in totals) + "\n")
        for label, value in (("Min Latencies", 0), ("Avg Latencies", rows // 2), ("Max Latencies", rows - 1),
                             ("Histogram Overflows", 0)):
            file.write(f"# {label}:{f' {value:05}' * COLUMNS}\n")
    return sum(totals)


def ours(ctl: Ctl, path: Path, samples: int) -> Figures:
    start = time.perf_counter()
    text = ctl("show", path).stdout
    ms = (time.perf_counter() - start) * 1000
    assert re.search(rf"^count +{samples:,}$", text, re.M) and "warning" not in text, text
    return {"ms": ms}


def mawk(path: Path, samples: int) -> Figures:
    start = time.perf_counter()
    text = subprocess.run(["mawk", SUM_COLUMNS, path], check=True, capture_output=True, text=True).stdout
    ms = (time.perf_counter() - start) * 1000
    assert int(text) == samples, text
    return {"ms": ms}


def measure_memory(bench: Bench, ctl: Ctl) -> None:
    path, peak = ctl.folder / "large", ctl.folder / "peak"
    for name, (pieces, streams) in LARGE_FILES.items():
        with path.open("w") as file:
            file.writelines(pieces())
        size = path.stat().st_size / 2 ** 20
        ctl("show", path, prefix=["time", "--format=%M", f"--output={peak}"])
        bench.figure(f"memory for {name}, {size:.0f} MiB", int(peak.read_text()) / 1024, "MiB",
                     at_most=min(32 + 3 * size, 64) if streams else round(32 + 3 * size))
    path.unlink()


def run(bench: Bench, ctl: Ctl) -> None:
    measure_memory(bench, ctl)
    sparse, dense, long = (ctl.folder / name for name in ("sparse", "dense", "long"))
    in_sparse, in_dense = write_table(sparse, ROWS, 0.05), write_table(dense, ROWS, 1)
    in_long = write_table(long, 10 * ROWS, 0.05)
    read_sparse = partial(ours, ctl, sparse, in_sparse)
    bench.ratio("5% of the cells filled", bench.alternate(read_sparse, partial(mawk, sparse, in_sparse)), "ms",
                at_most=0.5)
    bench.ratio("ten times the rows, against our own time",
                bench.alternate(partial(ours, ctl, long, in_long), read_sparse), "ms", at_most=12)
    bench.ratio("every cell filled",
                bench.alternate(partial(ours, ctl, dense, in_dense), partial(mawk, dense, in_dense)), "ms")
