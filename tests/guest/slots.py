"""./dev slots DIR: the card alone on its interrupt line, and sharing it with a busy network card."""
from __future__ import annotations

import subprocess
import sys
from contextlib import closing
from pathlib import Path

from programs import BC635CTL
from rig import Card, Guest, GuestError, Machine, why_unusable

MEASURE = ("measure", "--source", "uio", "--period", "2ms", "--duration", "3s", "--json")


def say(message: str) -> None:
    print(f"slots: {message}", file=sys.stderr)


def measure_both() -> dict[str, str]:
    """The network card is as busy in one run as in the other, so only the sharing differs."""
    say("booting the guest; the first run downloads its kernel")
    results = {}
    with closing(Guest(Machine(card=Card(disintx=False)))) as guest:
        guest.bind("uio_bc635")
        for label, shared in (("alone", False), ("shared", True)):
            say(f"measuring with a busy e1000 on {'the same' if shared else 'another'} line")
            guest.start_neighbour(shared)
            results[label] = guest.ctl(*MEASURE, "--label", label).stdout
            guest.check_neighbour()
        guest.check_kernel_log()
    return results


def main(folder: Path) -> int:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        say(f"cannot make the folder {folder}: {error.strerror}. Name another")
        return 2
    try:
        if reason := why_unusable():
            raise GuestError(reason)
        paths = {folder / f"{label}.json": result for label, result in measure_both().items()}
        for path, result in paths.items():
            path.write_text(result)
    except (GuestError, OSError, AssertionError) as error:
        say(str(error))
        return 3
    except KeyboardInterrupt:
        return 130
    say(f"wrote {' and '.join(map(str, paths))}. Their figures are an emulator's, and say nothing of hardware")
    return subprocess.run([BC635CTL, "compare", *paths]).returncode


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
