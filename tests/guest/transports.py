"""What the tests of vfio, uio-generic and poll share."""
from __future__ import annotations

from typing import Any

from rig import Card, Guest, Machine, wait_for

STOCK = Machine("stock", Card("v1"), hot_plug=True)
RT = Machine("rt", Card("v2"), hot_plug=True)
DRIVERS = {"vfio": "vfio-pci", "uio-generic": "uio_pci_generic"}
HEARTBEAT = ("--alarm", "heartbeat", "--period", "20ms")
STROBE = ("--alarm", "strobe", "--period", "20ms")


def prepare(guest: Guest, source: str) -> None:
    """Binds the card as a user would."""
    if source in DRIVERS:
        guest.run(f"modprobe -a vfio_iommu_type1 {DRIVERS[source]}")
    guest.ctl("bind", source if source in DRIVERS else "none")


def status_in_state(guest: Guest, state: str) -> Any:
    def matching() -> Any:
        status = guest.json("status")
        return status if status["state"] == state else None
    return wait_for(matching, f"the state {state}", 60)


def await_more_samples(guest: Guest) -> None:
    before = status_in_state(guest, "measuring")["count"]
    wait_for(lambda: bool(guest.json("status")["count"] >= before + 5), "further samples", 60)
