"""guest_card, the process that plays the card, and what a test can do to it."""
from __future__ import annotations

import dataclasses
import json
import socket
import subprocess
from dataclasses import dataclass
from typing import Any

from programs import BUILD

from rig.agent import PATIENCE_S, GuestError
from rig.initramfs import find_program
from rig.machine import Card
from rig.qemu import DIES_WITH_PARENT


@dataclass(frozen=True)
class Tallies:
    """The card's own counts since it was plugged in. Subtract an earlier reading to get those of one test."""

    # By source: event, heartbeat, strobe, pps, gps_packet, event2, event3.
    occurrences: dict[str, int]  # masked or not
    raises: dict[str, int]
    acknowledgements: dict[str, int]
    # By the register's offset, or the command's ID.
    register_reads: dict[int, int]
    register_writes: dict[int, int]
    commands: dict[int, int]
    bus_reads: int  # of the registers and the dual-port RAM
    bus_writes: int
    config_accesses: int
    forbidden_commands: int
    rejected_commands: int
    resets: int
    interrupted_reads: int  # see CardControl.interrupt_inside_reads

    @property
    def bus_accesses(self) -> int:
        return self.bus_reads + self.bus_writes

    def __sub__(self, earlier: Tallies) -> Tallies:
        def less(now: Any, then: Any) -> Any:
            return {key: now[key] - then[key] for key in now} if isinstance(now, dict) else now - then
        return Tallies(*map(less, dataclasses.astuple(self), dataclasses.astuple(earlier)))


class CardControl:
    def __init__(self, card: Card, proxy: socket.socket, qtest: socket.socket, wire_config_address: int) -> None:
        self.spec = card
        self._jumped_ns = 0
        self._control, theirs = socket.socketpair()
        self._control.settimeout(PATIENCE_S)
        self._replies = self._control.makefile("rb")
        with theirs:
            fds = {"proxy": proxy.fileno(), "qtest": qtest.fileno(), "control": theirs.fileno()}
            setup = json.dumps({**dataclasses.asdict(card), **fds, "wire": wire_config_address})
            self._process = subprocess.Popen([*DIES_WITH_PARENT, find_program(BUILD / "tests/guest_card"), setup],
                                             pass_fds=list(fds.values()))

    def _request(self, cmd: str, **members: object) -> Any:
        self._control.sendall(json.dumps({"cmd": cmd, **members}).encode() + b"\n")
        reply = json.loads(self._replies.readline() or '{"error": "it has ended"}')
        if "error" in reply:
            raise GuestError(f"guest_card: {reply['error']}")
        return reply

    def tallies(self) -> Tallies:
        reply = self._request("tallies")
        for name in ("register_reads", "register_writes"):
            reply[name] = {4 * index: count for index, count in enumerate(reply[name])}
        reply["commands"] = dict(enumerate(reply["commands"]))
        return Tallies(**reply)

    def state(self) -> Any:
        """Without a bus access: `mask`, `intstat`, `control`, `line`, `time_ns`, `offset_ns`, and some `settings`."""
        return self._request("state")

    def behave(self, **fields: object) -> None:
        """Sets fields of `Behaviour` in driver/model/options.hpp: all_ones=True, status=1, drift_ppm=50..."""
        self._request("behave", fields=fields)

    def jump(self, step_ns: int) -> None:
        self._request("jump", step_ns=step_ns)
        self._jumped_ns += step_ns

    def inject_event(self, edge: str = "rising", event_input: int = 1) -> int:
        """An edge on an event input. Returns the card's time of it, in nanoseconds since 1970."""
        return int(self._request("event", edge=edge, input=event_input)["time_ns"])

    def interrupt_inside_reads(self, on: bool = True) -> None:
        """Makes the next interrupt fall between the reads of TIME0 and TIME1.

        After a latch made while the line was low, the card holds the read of TIME0 until its next interrupt is due,
        if that is within a second. The guest stands still meanwhile. `interrupted_reads` counts each time.
        """
        self._request("interrupt_inside_reads", on=on)

    def restore(self) -> None:
        """Undoes `behave`, `jump` and `interrupt_inside_reads`. What the guest wrote to the card stays."""
        if self._jumped_ns:
            self.jump(-self._jumped_ns)
        self._request("restore")

    def close(self) -> None:
        """It lowers the interrupt line and ends when its control socket closes."""
        self._replies.close()
        self._control.close()
        try:
            self._process.wait(PATIENCE_S)
        finally:
            self._process.kill()
