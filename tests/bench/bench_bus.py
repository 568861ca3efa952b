"""Bus accesses through uio, by the card model's own tallies in the guest."""
from __future__ import annotations

import signal

from method import Bench
from programs import Ctl, wait_for
from rig import Card, Guest, Machine, why_unusable

ALARMS = 1000
INTERRUPTS = 2000


def per_alarm(guest: Guest) -> float:
    """All that the module and the daemon do, once the start-up check is over."""
    daemon = guest.daemon("--source", "uio", "--alarm", "heartbeat", "--period", "2ms")
    before = guest.card.tallies()
    wait_for(lambda: (guest.card.tallies() - before).acknowledgements["heartbeat"] >= ALARMS, "the alarms", 120)
    spent = guest.card.tallies() - before
    daemon.stop()
    return spent.bus_accesses / spent.acknowledgements["heartbeat"]


def per_neighbours_interrupt(guest: Guest) -> float:
    """The daemon stands still, and its strobe comes once at most, so the neighbour alone calls the handler.

    The run ends before the handler's check of MASK, which adds one read to every 8,192.
    """
    guest.daemon("--source", "uio", "--alarm", "strobe", "--period", "100ms").send_signal(signal.SIGSTOP)
    guest.run("sleep 0.5")
    before, line_before = guest.card.tallies(), guest.interrupts()
    guest.start_neighbour()
    wait_for(lambda: guest.interrupts() - line_before >= INTERRUPTS, "the neighbour's interrupts", 120)
    guest.stop_neighbour()
    return (guest.card.tallies() - before).bus_accesses / (guest.interrupts() - line_before)


def run(bench: Bench, ctl: Ctl) -> None:
    if reason := why_unusable():
        print(f"skipped: {reason}")
        return
    guest = Guest(Machine(card=Card(disintx=False)))
    try:
        guest.bind("uio_bc635")
        bench.figure("a heartbeat alarm", per_alarm(guest), "bus accesses", at_most=8)
        bench.figure("a neighbour's interrupt", per_neighbours_interrupt(guest), "bus accesses", at_most=1)
    finally:
        guest.close()
