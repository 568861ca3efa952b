"""The card model as a PCI device in a QEMU guest, under Debian's kernels. See docs/development.md."""
from rig.agent import Done, GuestError, Process
from rig.card import CardControl, Tallies
from rig.guest import Guest
from rig.kernels import build_module, fetch_kernel
from rig.machine import KERNELS, Card, Machine
from rig.qemu import why_unusable
from rig.waiting import wait_for

__all__ = ["KERNELS", "Card", "CardControl", "Done", "Guest", "GuestError", "Machine", "Process", "Tallies",
           "build_module", "fetch_kernel", "wait_for", "why_unusable"]
