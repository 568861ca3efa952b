"""A card that differs from the documents, under each way of reaching it. The tests share one boot."""
import re

import pytest
from rig import wait_for
from transports import HEARTBEAT, STOCK, await_more_samples, prepare, status_in_state


@pytest.mark.parametrize("source", ["uio", "vfio", "uio-generic", "poll"])
def test_a_wrong_rate_and_a_status_that_will_not_clear_are_faults(boot, source):
    guest = boot(STOCK)
    if source == "uio":
        guest.bind("uio_bc635")
    else:
        prepare(guest, source)
    guest.card.behave(dividers_load_at_second=True)
    daemon = guest.daemon("--source", source, *HEARTBEAT)
    await_more_samples(guest)
    assert guest.json("status")["card"]["faults"] == 0

    guest.card.behave(heartbeat_rate_factor=0.5)
    before = status_in_state(guest, "card_wrong_rate")
    wait_for(lambda: re.search(r"at about 2\d(\.\d+)? Hz", guest.json("status")["card"]["fault"]), "the rate", 60)
    wait_for(lambda: guest.json("status")["missed"] > before["missed"] + 5, "alarms to be missed")
    assert abs(guest.json("status")["count"] - before["count"]) <= 1  # It includes a stall that is under way.

    guest.card.behave(stuck_sources=0x02)
    assert "will not clear" in status_in_state(guest, "card_stuck")["card"]["fault"]
    assert guest.card.state()["mask"] == 0
    guest.card.behave(ignored_command=0x14 if source == "poll" else None)
    daemon.stop()
    assert ("could not be put back" in daemon.log) == (source == "poll")
