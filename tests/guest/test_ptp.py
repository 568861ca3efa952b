"""--source ptp, and the pulse and the time stamps of uio_bc635's PTP clock. One boot."""
import json
import re

import pytest
from programs import ROOT
from rig import Card, Machine, build_module, wait_for
from rig.packages import unpacked

SECOND = 10**9
MILLISECOND = 10**6
EVENT_BIT, HEARTBEAT_BIT, PPS_BIT = 0x01, 0x02, 0x08
CLOCK = "/sys/class/ptp/ptp0"
PTP = ("--source", "ptp", "--device", "/dev/ptp0")


@pytest.fixture
def guest(boot):
    """The first assembly takes the other edge than all later cards."""
    guest = boot(Machine("newer", Card("v1-12043", disintx=False),
                         programs=("ts2phc", unpacked("pps-tools") / "usr/bin/ppstest",
                                   unpacked("chrony") / "usr/sbin/chronyd")))
    guest.bind("uio_bc635")
    return guest


def stages(result):
    irq, user = result["series"]
    assert (irq["stage"], user["stage"]) == ("irq", "user")
    return irq, user


def test_it_counts_every_second_and_agrees_with_uio_about_a_neighbours_delay(guest):
    guest.slow_neighbour(50_000)
    before = guest.card.tallies()
    result = guest.json("measure", *PTP, "--duration", "5s")
    assert (guest.card.tallies() - before).raises["pps"] >= 6, "the first pulse only shows that it is on"
    assert guest.card.state()["mask"] == 0, "the pulse was left on"
    assert [(series["count"], series["missed"]) for series in stages(result)] == [(5, 0)] * 2
    conditions = result["conditions"]
    assert (result["source"], result["simulated"], conditions["alarm"]) == ("ptp", True, "pps")
    assert (conditions["slot"], conditions["irq"]["number"]) == (guest.address, guest.irq)
    assert conditions["irq"]["shared_with"] == ["slow_neighbour"]

    irq, user = stages(result)
    by_uio = stages(guest.json("measure", "--source", "uio", "--alarm", "heartbeat", "--period", "200ms",
                               "--duration", "2s"))[0]
    print(irq["min_ns"], user["min_ns"], by_uio["min_ns"], conditions["due_uncertainty_ns"])
    assert 50 * MILLISECOND - conditions["due_uncertainty_ns"] <= irq["min_ns"] < user["min_ns"]
    assert abs(irq["min_ns"] - by_uio["min_ns"]) < 15 * MILLISECOND + conditions["due_uncertainty_ns"]


def test_the_daemon_serves_its_time_across_a_step_to_tai_and_its_removal(guest):
    def time_is_the_cards(lead_ns=0):
        before = guest.card.state()["time_ns"]
        time = guest.json("time", status=None)
        after = guest.card.state()["time_ns"]
        error_ns = time["error_ns"]
        return error_ns < SECOND // 4 and before - error_ns <= time["unix_ns"] + lead_ns <= after + error_ns

    def await_sample():
        count = guest.json("status")["count"]
        wait_for(lambda: guest.json("status")["count"] > count, "a sample", 60)

    guest.write(f"{CLOCK}/pps_enable", "1")
    daemon = guest.daemon(*PTP)
    assert time_is_the_cards()
    assert re.findall(r"^(l...).* -> /dev/p[tp][ps]0", guest.run(f"ls -l /proc/{daemon.pid}/fd").stdout,
                      re.M) == ["lr-x"] * 2

    guest.card.jump(37 * SECOND + 400 * MILLISECOND)
    wait_for(lambda: guest.json("status")["ptp"]["steps"], "the step", 60)
    wait_for(lambda: guest.json("status")["clock"]["reference_offset_ns"] == 37 * SECOND, "the new scale", 60)
    assert time_is_the_cards(37 * SECOND)

    guest.unbind()
    wait_for(lambda: guest.json("status")["ptp"]["lost_because"], "the removal", 60)
    assert guest.json("status")["state"] == "card_gone"
    guest.bind("uio_bc635")
    wait_for(lambda: guest.json("status")["state"] == "measuring", "its return", 60)
    await_sample()
    assert time_is_the_cards(37 * SECOND)

    result = guest.json("histogram")
    events = {event["kind"]: event for event in result["events"]}
    assert abs(events["card_step"]["amount_ns"] - 37_400 * MILLISECOND) < 100 * MILLISECOND
    assert stages(result)[0]["missed"] >= 2 and "card_resumed" in events
    daemon.stop()
    assert guest.card.state()["mask"] == 0, "the pulse of the new clock was left on"


def test_ppstest_ts2phc_and_chrony_work_beside_a_measurement(guest):
    control = guest.card.state()["control"]
    guest.write(f"{CLOCK}/pps_enable", "1")
    ppstest = guest.start("exec ppstest /dev/pps0")
    guest.ctl("card", "time")
    guest.write("/tmp/ts2phc.cfg", "[global]\nfree_running 1\n[/dev/ptp0]\nts2phc.extts_polarity rising\n")
    # As its source, the clock is asked for its periodic output.
    ts2phc = guest.start("exec ts2phc -f /tmp/ts2phc.cfg -s /dev/ptp0 -m -q -l 7")
    wait_for(lambda: guest.card.state()["mask"] == PPS_BIT | EVENT_BIT, "ts2phc to take the input", 60)
    assert "ts2phc" in guest.ctl("card", "events", "--duration", "1s", status=3).stderr

    # The strobe writes CONTROL for each alarm.
    daemon = guest.daemon("--source", "uio", "--alarm", "strobe", "--period", "50ms")
    guest.card.inject_event("falling")
    before, after = guest.card.state()["time_ns"], guest.card.inject_event("rising")
    stamps = wait_for(lambda: re.findall(r"extts index 0 at (\d+)\.(\d{9})", ts2phc.log), "a time stamp", 60)
    assert len(stamps) == 1 and before - 100 <= int("".join(stamps[0])) <= after
    ts2phc.stop(status=None)
    daemon.stop()
    assert (guest.card.state()["mask"], guest.card.state()["control"]) == (PPS_BIT, control)

    # With -x it sets no clock, and with `local` it takes pulses without a source for the seconds.
    chronyd = guest.start("exec chronyd -x -d -u root 'port 0' 'cmdport 0' local 'logdir /tmp' 'log refclocks' "
                          "'pidfile /tmp/chronyd.pid' 'refclock PPS /dev/pps0 refid PULS noselect' "
                          "'refclock PHC /dev/ptp0:extpps refid EDGE dpoll -3 noselect'")

    def chrony_has_both():
        assert not chronyd.poll(0.2), chronyd.log
        guest.card.inject_event("rising")
        samples = guest.run("cat /tmp/refclocks.log", status=None).stdout
        return "PULS" in samples and "EDGE" in samples
    wait_for(chrony_has_both, "chrony's samples", 60)
    chronyd.stop()
    wait_for(lambda: len(re.findall("assert", ppstest.log)) >= 2, "two pulses", 60)
    assert re.findall(r"assert [\d.]+, sequence: (\d+)", ppstest.log)[0] != "0"
    assert guest.card.state()["mask"] == PPS_BIT


def test_a_status_that_will_not_clear_is_masked_until_it_does(guest):
    guest.ctl("card", "time")
    guest.write(f"{CLOCK}/extts_enable", "0 1")
    guest.card.behave(stuck_sources=EVENT_BIT)
    guest.card.inject_event("rising")
    wait_for(lambda: guest.card.state()["mask"] == 0, "the input to be masked", 60)
    # Nobody asks for the input again, and an edge meanwhile must not take the place of the next.
    guest.card.inject_event("rising")
    guest.card.behave(stuck_sources=0)
    wait_for(lambda: guest.card.state()["mask"] == EVENT_BIT, "the input to be unmasked", 60)
    guest.run(f"while grep -q '[0-9]' {CLOCK}/fifo; do :; done")
    before, after = guest.card.state()["time_ns"], guest.card.inject_event("rising")
    _, seconds, nanoseconds = wait_for(lambda: re.findall(r"\d+", guest.read(f"{CLOCK}/fifo")), "a time stamp", 60)
    assert before - 100 <= int(seconds) * SECOND + int(nanoseconds) <= after
    guest.write(f"{CLOCK}/extts_enable", "0 0")

    guest.daemon("--source", "uio", "--alarm", "heartbeat", "--period", "20ms")
    guest.card.behave(stuck_sources=HEARTBEAT_BIT)
    wait_for(lambda: any("would not clear" in text for text in guest.json("status")["warnings"]), "a warning", 60)
    assert "status 0x2 will not clear" in guest.kernel_log()
    interrupts = guest.interrupts()
    wait_for(lambda: guest.json("status")["state"] != "measuring", "the fault", 60)
    assert (guest.card.state()["mask"], guest.interrupts()) == (0, interrupts)
    guest.card.behave(stuck_sources=0)
    wait_for(lambda: guest.json("status")["state"] == "measuring", "the alarms to resume", 60)


def test_a_clock_with_a_doubtful_pulse_gives_only_time(guest):
    module = build_module(ROOT / "tests/guest/plain_clock", guest.kernel)
    guest.write("/tmp/plain_clock.ko", module.read_bytes())
    guest.run("insmod /tmp/plain_clock.ko")
    card, plain = guest.json("cards")
    assert (card["ptp"]["alarms"], plain["alarms"], plain["kind"]) == (True, False, "ptp")
    assert f"{plain['device']} gives time and no alarms" in guest.ctl("cards").stdout
    named = ("--source", "ptp", "--device", plain["device"])
    assert "not known to be an interrupt" in guest.ctl("measure", *named, status=3).stderr

    daemon = guest.daemon(*named)
    for time in (guest.json("time"), guest.json("time", *named)):
        assert (time["source"], time["status"]) == ("ptp", "unknown")
        assert abs(time["host_offset_ns"]) < 100 * MILLISECOND
    assert "nothing is measured" in json.dumps(guest.json("status")["warnings"])
    daemon.stop()
    guest.run("rmmod plain_clock")
