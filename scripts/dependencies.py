"""Fails if an #include points the wrong way. Usage: dependencies.py [CHECKOUT]"""

import graphlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

# What each part may include besides itself. The first part that holds a file decides.
MAY_INCLUDE: dict[str, list[str]] = {
    "include/": [],
    "libbc635/": ["include/"],
    "analysis/": ["libbc635/", "include/"],
    "engine/": ["libbc635/", "include/"],
    # The model shares nothing with the driver, so that one mistake cannot hide in both.
    "driver/model/": [],
    "tests/guest/card/": ["driver/model/", "libbc635/base/", "include/"],
    "driver/kernel/": [],
    "driver/": ["engine/", "libbc635/", "include/"],
    "sources/": ["engine/"],
    "daemon/": ["driver/", "engine/", "analysis/", "libbc635/", "include/"],
    "cli/": ["driver/", "engine/", "analysis/", "libbc635/", "include/"],
}

# Where each outside library may be included. libpci is under the GPL, and most of the others are slow to compile.
LIBRARY_USERS = {
    "pci/": ["driver/pci/"],
    "boost/": ["daemon/", "libbc635/base/text.cpp", "libbc635/formats/encoding.cpp"],
    "spdlog/": ["daemon/log/"],
    "systemd/": ["daemon/"],
    "toml++/": ["daemon/config/"],
    "CLI/": ["engine/options/"],
    "nlohmann/": ["libbc635/base/"],
    "pcap": ["engine/capture/"],
    "sqlite3": ["engine/history/"],
    "zstd": ["engine/history/"],
    "archive.h": ["cli/common/unpacking.cpp"],
    "zlib.h": ["cli/common/unpacking.cpp"],
    "elfutils/": ["engine/stacks/"],
    "tracefs": ["engine/trace/"],
    "fmt/": ["libbc635/", "analysis/", "engine/", "driver/", "daemon/", "cli/", "tests/"],
}


class Include(NamedTuple):
    file: str
    line: int
    target: str  # From the top of the checkout if the header is ours, and as written otherwise.
    ours: bool

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: includes {self.target}"


def includes_of(root: Path, file: Path) -> Iterator[Include]:
    for number, text in enumerate(file.read_text().splitlines(), 1):
        if match := re.match(r'\s*#\s*include\s*["<]([^">]+)', text):
            places = [folder / match[1] for folder in (file.parent, root, root / "include")]
            header = next((place.resolve() for place in places if place.is_file()), None)
            target = str(header.relative_to(root)) if header else match[1]
            yield Include(str(file.relative_to(root)), number, target, header is not None)


def wrong_direction(include: Include) -> str | None:
    if include.ours:
        part = next(part for part in MAY_INCLUDE if include.file.startswith(part))
        allowed = [part, *MAY_INCLUDE[part]]
        if not include.target.startswith(tuple(allowed)):
            return f"{include}, but {part} may use only {', '.join(allowed)}"
        return None
    for library, users in LIBRARY_USERS.items():
        if include.target.startswith(library) and not include.file.startswith(tuple(users)):
            return f"{include}, which only {', '.join(users)} may use"
    return None


def folder_cycle(includes: list[Include]) -> str | None:
    uses: dict[Path, dict[Path, Include]] = {}
    for include in includes:
        user, used = Path(include.file).parent, Path(include.target).parent
        if include.ours and user != used:
            uses.setdefault(user, {}).setdefault(used, include)
    try:
        graphlib.TopologicalSorter(uses).prepare()
    except graphlib.CycleError as error:
        ring = error.args[1]
        steps = [f"\n  {uses[user][used]}" for used, user in zip(ring, ring[1:])]
        return "these folders depend on each other:" + "".join(steps)
    return None


def main() -> int:
    root = Path(sys.argv[1] if len(sys.argv) > 1 else ".").resolve()
    files = {file for part in MAY_INCLUDE for file in (root / part).rglob("*")
             if file.suffix in (".c", ".h", ".cpp", ".hpp")}
    includes = [include for file in sorted(files) for include in includes_of(root, file)]
    if not includes:
        print(f"dependencies: no sources in {root}", file=sys.stderr)
        return 2
    problems = [problem for problem in (*map(wrong_direction, includes), folder_cycle(includes)) if problem]
    for problem in problems:
        print(f"dependencies: {problem}", file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
