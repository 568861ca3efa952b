"""A card that leaves and returns, and a daemon that dies, under vfio, uio-generic and poll."""
import pytest
from rig import wait_for
from transports import DRIVERS, HEARTBEAT, STOCK, STROBE, await_more_samples, prepare, status_in_state

ALL_SOURCES = [*DRIVERS, "poll"]


def measuring(boot, source):
    guest = boot(STOCK)
    prepare(guest, source)
    daemon = guest.daemon("--source", source, *HEARTBEAT)
    await_more_samples(guest)
    return guest, daemon


def assert_resumed(guest, count_before):
    await_more_samples(guest)
    result = guest.json("histogram")
    [series] = result["series"]
    assert series["count"] > count_before and series["missed"] > 0
    assert {"card_gone", "card_resumed"} <= {event["kind"] for event in result["events"]}
    assert result["conditions"]["slot"] == guest.address
    assert guest.json("status")["card"]["lost_because"] is None
    assert guest.json("list") == [], "the run was broken in two"


@pytest.mark.parametrize("source", ALL_SOURCES)
def test_a_card_that_reads_as_all_ones_or_is_unplugged_resumes_when_it_is_back(boot, source):
    if source in DRIVERS:
        boot(STOCK).start_neighbour()
    guest, daemon = measuring(boot, source)
    guest.card.behave(all_ones=True)
    count = status_in_state(guest, "card_gone")["count"]
    guest.card.behave(all_ones=False)
    assert_resumed(guest, count)

    guest.unplug()
    count = status_in_state(guest, "card_gone")["count"]
    wait_for(lambda: "there is no card at" in (guest.json("status")["card"]["lost_because"] or ""), "the reason", 60)
    assert guest.json("cards") == []
    wait_for(lambda: "the card was lost" in daemon.log, "the log to say so")

    guest.plug()
    if source != "poll":
        prepare(guest, source)
    assert_resumed(guest, count)
    daemon.stop()
    if source in DRIVERS:
        guest.check_neighbour()


@pytest.mark.parametrize("source", DRIVERS)
def test_unbinding_leaves_the_neighbour_its_line(boot, source):
    boot(STOCK).start_neighbour()
    guest, daemon = measuring(boot, source)
    guest.unbind()
    count = status_in_state(guest, "card_gone")["count"]
    wait_for(lambda: f"bc635ctl bind {source}" in (guest.json("status")["card"]["lost_because"] or ""), "the fix", 60)
    assert guest.card.state()["mask"] == 0
    guest.check_neighbour()

    prepare(guest, source)
    await_more_samples(guest)
    assert guest.json("status")["count"] > count
    daemon.stop()


@pytest.mark.parametrize("source", DRIVERS)
def test_kill_frees_the_card_and_the_next_owner_silences_the_old_alarm(boot, source):
    boot(STOCK).start_neighbour()
    guest, daemon = measuring(boot, source)
    for command in (("measure", "--source", source), ("measure", "--source", "poll"), ("bind", "none")):
        assert f"in use by bc635d (pid {daemon.pid})" in guest.ctl(*command, status=3).stderr
    daemon.kill()
    assert guest.json("cards")[0]["owner"] is None
    if source == "uio-generic":
        wait_for(lambda: guest.card.state()["line"], "an alarm that nobody serves")
    else:
        wait_for(lambda: guest.card.state()["mask"] == 0, "the guard to mask the card")
    guest.check_neighbour()
    assert int(guest.run(f"od -An -tu1 -j5 -N1 {guest.sysfs}/config").stdout) & 0x04, "DisINTx is clear"

    daemon = guest.daemon(*STROBE)
    await_more_samples(guest)
    assert guest.json("status")["source"] == source
    assert guest.card.state()["mask"] == 0x04
    daemon.stop()
    assert guest.run("ps -o stat,comm | grep -v ^Z | grep bc635", status=1).stdout == ""


@pytest.mark.parametrize("handover", ["by bind", "by sysfs"])
def test_the_next_driver_does_not_let_a_killed_owners_alarm_flood_the_line(boot, handover):
    """The kernel's log, which is checked after each test, would say "nobody cared"."""
    boot(STOCK).start_neighbour()
    guest, daemon = measuring(boot, "uio-generic")
    daemon.kill()
    assert guest.card.state()["mask"] != 0
    if handover == "by bind":
        prepare(guest, "vfio")
    else:
        guest.bind("uio_bc635")
    assert guest.card.state()["mask"] == 0
    guest.daemon(*HEARTBEAT)
    await_more_samples(guest)
    guest.check_neighbour()


def test_uio_clears_the_disintx_of_a_card_that_was_already_enabled(boot):
    guest = boot(STOCK)
    guest.unbind()
    guest.run(f"cd {guest.sysfs} && echo 1 >enable && printf '\\4' | dd of=config bs=1 seek=5 conv=notrunc")
    try:
        guest.bind("uio_bc635")
        guest.daemon(*HEARTBEAT)
        await_more_samples(guest)
    finally:
        guest.plug()
