"""The card alone on its interrupt line, and sharing it with a busy network card."""
from __future__ import annotations

import argparse
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from programs import BC635CTL
from rig import Card, Guest, GuestError, Machine, why_unusable

ROUNDS = 10
CASES = {"alone": ("eth0", "eth1"), "shared": ("eth1", "eth0")}


def say(message: str) -> None:
    print(f"slots: {message}", file=sys.stderr)


def case_flags(name: str, slow_handler: str) -> list[str]:
    """The network card is as busy in one case as in the other, so only the sharing differs."""
    busy, idle = CASES[name]
    setup = (f"ip link set {idle} down && ip link set {busy} up && "
             f"timeout 30 sh -c 'until grep -q 1 /sys/class/net/{busy}/carrier; do sleep 0.05; done'")
    if slow_handler:
        setup = f"rmmod slow_neighbour 2>/dev/null; {setup}" + f" && {slow_handler}" * (name == "shared")
    return ["--case", name, "--setup", setup, "--load", f"exec guest_agent flood {busy}"]


def measure_rounds(slow_handler_us: int) -> dict[str, str]:
    """Each round's text, by its path in the experiment's folder."""
    say("booting the guest; the first run downloads its kernel")
    with closing(Guest(Machine(card=Card(disintx=False)))) as guest:
        guest.bind("uio_bc635")
        guest.run("modprobe e1000")
        slow_handler = guest.slow_neighbour_command(slow_handler_us) if slow_handler_us else ""
        say(f"measuring {ROUNDS} rounds with a busy e1000 on another line, and {ROUNDS} with it on the card's")
        guest.ctl("experiment", "--source", "uio", "--period", "2ms", "--duration", "1s", "--rounds", ROUNDS,
                  "--output", "rounds", *(flag for name in CASES for flag in case_flags(name, slow_handler)),
                  timeout=900)
        guest.check_kernel_log()
        paths = [f"{name}/{number + 1:03}.json" for name in CASES for number in range(ROUNDS)]
        return {path: guest.read(f"rounds/{path}") for path in paths}


def write_results(folder: Path, rounds: dict[str, str]) -> None:
    def move_aside(path: Path) -> None:
        old = path.with_name(path.name + ".old")
        if path.is_dir():
            shutil.rmtree(old, ignore_errors=True)
        if path.exists():
            path.replace(old)

    for name in CASES:
        move_aside(folder / name)
        move_aside(folder / f"{name}.json")
        (folder / name).mkdir()
    for path, text in rounds.items():
        (folder / path).write_text(text)
    for name in CASES:
        with (folder / f"{name}.json").open("w") as pooled:
            subprocess.run([BC635CTL, "show", "--json", (folder / name).resolve()], stdout=pooled, check=True)


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev slots", description=__doc__)
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("--slow-handler", type=int, default=0, metavar="US",
                        help="add a handler to the shared line that spins for up to 1500 microseconds")
    arguments = parser.parse_args()
    folder = arguments.folder
    if not 0 <= arguments.slow_handler <= 1500:
        parser.error("--slow-handler takes 0 to 1500 microseconds, since the period is 2 ms")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        say(f"cannot make the folder {folder}: {error.strerror}. Name another")
        return 2
    try:
        if reason := why_unusable():
            raise GuestError(reason)
        write_results(folder, measure_rounds(arguments.slow_handler))
    except (GuestError, OSError, AssertionError, subprocess.CalledProcessError) as error:
        say(str(error))
        return 3
    except KeyboardInterrupt:
        return 130
    say(f"wrote the rounds and their sums in {folder}. Their figures are an emulator's, and say nothing of hardware")
    return subprocess.run([BC635CTL, "compare", *(folder / name for name in CASES)]).returncode


if __name__ == "__main__":
    sys.exit(main())
