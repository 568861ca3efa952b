"""fuzzers.py BUILD SECONDS: runs each fuzzer for so long, two at a time. `./dev fuzz` builds them first."""
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import seeds

SEEDS = {"readers": seeds.readers, "records": seeds.records, "requests": seeds.requests, "settings": seeds.settings}


def fuzz(build: Path, name: str, seconds: str) -> bool:
    """The corpus grows from run to run, and an input that fails is kept beside it."""
    corpus = build / "corpus" / name
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS[name]()):
        (corpus / f"seed-{number}").write_bytes(seed)
    samples = [seeds.ROOT / "tests/fixtures", seeds.ROOT / "examples"] if name == "readers" else []
    done = subprocess.run([build / f"tests/fuzz_{name}", f"-max_total_time={seconds}", "-max_len=4096", "-timeout=25",
                           "-verbosity=0", "-print_funcs=0", "-print_final_stats=1",
                           "-entropic=0",  # In programs this large, its bookkeeping takes most of the time.
                           f"-dict={seeds.ROOT}/tests/fuzz/edges.dict", f"-artifact_prefix={build}/{name}-",
                           corpus, *samples],
                          stderr=subprocess.PIPE, text=True, errors="replace")
    tried = re.search(r"number_of_executed_units: (\d+)", done.stderr)
    if done.returncode != 0 or not tried:
        print(f"{done.stderr}\n{name}: FAILED", flush=True)
        return False
    print(f"{name}: no fault in {int(tried[1]):,} inputs", flush=True)
    return True


if __name__ == "__main__":
    with ThreadPoolExecutor(2) as pool:
        passed = list(pool.map(lambda name: fuzz(Path(sys.argv[1]), name, sys.argv[2]), SEEDS))
    sys.exit(0 if all(passed) else 1)
