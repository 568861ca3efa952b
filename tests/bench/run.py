"""Runs the benchmarks: each file bench_NAME.py beside this one has a function run(bench, ctl)."""
from __future__ import annotations

import argparse
import importlib
import sys
import tempfile
from pathlib import Path

from method import Bench
from programs import Ctl


def main() -> int:
    modules = {path.stem.removeprefix("bench_"): importlib.import_module(path.stem)
               for path in sorted(Path(__file__).parent.glob("bench_*.py"))}
    parser = argparse.ArgumentParser(prog="./dev bench", description="Benchmarks beside the peers. Run it as root.")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(modules))
    parser.add_argument("--pairs", type=int, default=30, help="alternating pairs for each ratio (default 30)")
    parser.add_argument("--soak-minutes", type=int, default=20, metavar="N", help="the length of soak (default 20)")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(modules):
        parser.error(f"no benchmark {', '.join(sorted(unknown))}; choose from {', '.join(modules)}")
    if arguments.pairs < 6:
        parser.error("a 95% interval takes at least 6 pairs")
    if arguments.soak_minutes < 1:
        parser.error("the soak takes at least a minute")

    bench = Bench(arguments.pairs, arguments.soak_minutes)
    for name in arguments.names or [name for name, one in modules.items() if not getattr(one, "ON_REQUEST", False)]:
        print(f"== {name}: {modules[name].__doc__}", flush=True)
        with tempfile.TemporaryDirectory(prefix="bc635-") as folder:
            modules[name].run(bench, Ctl(Path(folder)))
    if bench.missed:
        print(f"missed: {'; '.join(bench.missed)}")
    return 1 if bench.missed else 0


if __name__ == "__main__":
    sys.exit(main())
