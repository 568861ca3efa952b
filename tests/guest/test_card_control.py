import json

from programs import wait_for


def test_a_change_reaches_the_card_and_outlasts_the_command(boot):
    guest = boot()
    guest.unbind()
    before = guest.card.tallies()
    for _ in range(2):
        guest.ctl("card", "set", "modulation", "dcls", "mode", "time-code")
    sent = (guest.card.tallies() - before).commands
    assert (sent[0x16], sent[0x10]) == (1, 0)
    guest.bind("uio_bc635")
    info = guest.json("card", "info")
    assert (info["source"], info["modulation"], info["simulated"]) == ("uio", "dcls", True)


def test_events_come_through_a_measuring_daemon(boot):
    guest = boot()
    guest.bind("uio_bc635")
    guest.daemon("--period", "10ms")
    control = guest.card.state()["control"]
    events = guest.start(f"bc635ctl card events --device {guest.address} --edge falling --count 1 --json")
    wait_for(lambda: guest.card.state()["control"] & 0x08, "capture to be enabled")
    after_rising_ns = guest.card.inject_event("rising")
    after_falling_ns = guest.card.inject_event("falling")
    assert after_rising_ns < json.loads(events.wait().stdout)["unix_ns"] <= after_falling_ns
    assert guest.card.state()["control"] == control
    assert guest.json("status")["card"]["faults"] == 0


def test_the_selftest_passes_through_uio_and_restores_the_card(boot):
    guest = boot()
    guest.bind("uio_bc635")
    before = guest.card.state()
    report = guest.json("card", "selftest", timeout=120)
    assert [check["name"] for check in report["checks"] if check["verdict"] == "skip"] == ["event-edge", "delay-sign"]
    after = guest.card.state()
    assert (after["settings"], after["control"], after["mask"]) == (before["settings"], before["control"], 0)


def test_status_answers_while_the_firmware_hangs(boot):
    guest = boot()
    guest.bind("uio_bc635")
    guest.daemon("--period", "10ms")
    guest.card.behave(never_acknowledge=True)
    before = guest.card.tallies()
    # Each waits out the firmware's deadline in turn. A loop that waited too would answer all of them first.
    requests = [guest.start("exec bc635ctl card info") for _ in range(8)]
    wait_for(lambda: sum((guest.card.tallies() - before).commands.values()) > 1, "commands to go unanswered")
    count = guest.json("histogram")["series"][0]["count"]
    assert guest.json("status")["state"] == "measuring"
    assert not all(request.poll() for request in requests)
    assert guest.json("histogram")["series"][0]["count"] > count
    guest.card.behave(never_acknowledge=False)
