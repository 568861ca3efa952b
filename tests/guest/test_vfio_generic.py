"""Measuring through the kernel's own vfio-pci and uio_pci_generic. The tests share two boots."""
import signal

import pytest
from rig import wait_for
from transports import DRIVERS, RT, STOCK, STROBE, await_more_samples, prepare, status_in_state

pytestmark = pytest.mark.parametrize("source", DRIVERS)
on_both_kernels = pytest.mark.parametrize("machine", [STOCK, RT], ids=["stock-v1", "rt-v2"])


def freeze_with_an_alarm_waiting(guest, daemon, alarm):
    """Returns the card's tallies. On one CPU, the signal can come only while the real-time sampler is asleep."""
    guest.suspend(daemon)
    guest.card.behave(interrupts_stopped=False)
    wait_for(lambda: guest.card.state()["line"], f"a {alarm} alarm")
    guest.run("true")  # The kernel has taken the interrupt by the time this has run.
    return guest.card.tallies()


@on_both_kernels
@pytest.mark.parametrize("alarm, period, alarms", [("heartbeat", "2ms", 1000), ("strobe", "2ms", 1000),
                                                   ("pps", "1s", 2)])
def test_count_is_the_cards_own_tally(boot, machine, source, alarm, period, alarms):
    guest = boot(machine)
    prepare(guest, source)
    # The check at start-up takes alarms too, so the line is cut until that is over.
    guest.card.behave(interrupts_stopped=True)
    daemon = guest.daemon("--source", source, "--alarm", alarm, "--period", period)
    assert status_in_state(guest, "card_silent")["count"] == 0
    before = freeze_with_an_alarm_waiting(guest, daemon, alarm)
    daemon.send_signal(signal.SIGCONT)
    wait_for(lambda: (guest.card.tallies() - before).acknowledgements[alarm] >= alarms, f"{alarms} alarms", 120)
    card = freeze_with_an_alarm_waiting(guest, daemon, alarm) - before
    guest.card.behave(interrupts_stopped=True)
    daemon.send_signal(signal.SIGCONT)
    status_in_state(guest, "card_silent")
    result = guest.json("histogram")
    daemon.stop()

    # The first alarm that waited ends a silence and counts as missed; the second is served in its place.
    [series] = result["series"]
    assert series["count"] == card.raises[alarm] == card.acknowledgements[alarm] >= alarms
    assert (series["stage"], series["early"]) == ("user", 0)
    assert (result["source"], result["simulated"]) == (source, True)
    assert (result["conditions"]["alarm"], result["conditions"]["slot"]) == (alarm, guest.address)
    assert result["conditions"]["irq"] == {
        "number": guest.irq, "shared_with": [], "threaded": machine is RT, "other_interrupts": 0, "affinity": "0",
        "thread_priority": 81 if machine is RT else None}
    [silence] = [warning for warning in result["warnings"] if "IRQ" in warning or "reset" in warning]
    assert f"raised its {alarm} alarm, but no interrupt arrived" in silence
    assert guest.card.state()["mask"] == 0


@pytest.mark.parametrize("machine", [RT], ids=["rt-v2"])
def test_a_shared_line_is_named_and_its_other_interrupts_counted_across_reset_and_restart(boot, machine, source):
    guest = boot(machine)
    prepare(guest, source)
    neighbour = guest.start_neighbour()

    def others():
        return guest.json("histogram")["conditions"]["irq"]["other_interrupts"]

    line_at_start = guest.interrupts()
    daemon = guest.daemon(*STROBE)
    wait_for(lambda: others() > 100, "the neighbour's interrupts", 60)
    assert guest.json("histogram")["conditions"]["irq"]["shared_with"] == [neighbour]
    before_restart = others()
    daemon.stop()
    guest.daemon(*STROBE)
    assert others() >= before_restart
    await_more_samples(guest)
    guest.check_neighbour()

    whole = others()
    assert whole < guest.interrupts() - line_at_start
    guest.ctl("reset")
    guest.stop_neighbour()
    [ended] = guest.json("list")
    before_reset = guest.json("show", ended["name"])["conditions"]["irq"]["other_interrupts"]
    assert before_reset >= whole
    assert before_reset + others() < guest.interrupts() - line_at_start
