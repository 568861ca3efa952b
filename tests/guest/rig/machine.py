"""What a guest is made of. Tests that ask for equal machines share a boot."""
from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

# The kernel of the host's Debian release, the same with PREEMPT_RT, and the latest series that the release offers.
KernelName = Literal["stock", "rt", "newer"]
KERNELS: tuple[KernelName, ...] = ("stock", "rt", "newer")


@dataclass(frozen=True)
class Card:
    """v1 has 4 KiB in BARs 0 and 1. v2 has ports in BAR 1, and 2 KiB in BARs 2 and 3."""

    board: Literal["v1", "v1-12043", "v2"] = "v1"
    disintx: bool = True  # PCI 2.3: the command register can mask the interrupt, and the status register shows it
    gps: bool = False


@dataclass(frozen=True)
class Machine:
    kernel: KernelName = "stock"
    card: Card = Card()
    hot_plug: bool = False  # the card sits behind a bridge, where it can be unplugged or swapped for another
    second_card: Card | None = None  # on the root bus, with a line of its own; it needs hot_plug, for the first
    iommu: bool = True
    cpus: int = 1  # they take turns on one host thread, because the card's proxy cannot serve two at once
    systemd: bool = False  # the host's systemd is PID 1
    programs: tuple[str | Path, ...] = ()  # paths, or names on the host's PATH; put in /usr/bin with their libraries
    files: tuple[tuple[str, Path], ...] = ()  # (path in the guest, file or folder on the host)
    modules: tuple[str, ...] = ()  # more of the kernel's own modules, for `modprobe`
    kernel_arguments: tuple[str, ...] = ()
