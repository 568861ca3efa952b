"""The shipped programs on a simulated card that differs from the documents."""
import json
import re

import pytest
from live import besides_stalls, status_of
from programs import wait_for

SIM = ("--source", "sim")
MEASURE = ("measure", *SIM, "--period", "20ms")


def events(*texts):
    return [word for text in texts for word in ("--sim-event", text)]


def rate_in(text):
    return float(re.search(r"set to 50 Hz and pulses at about ([\d.]+) Hz", text)[1])


def test_late_dividers_and_a_failed_restore_leave_the_duration_whole(ctl):
    result = ctl.json(*MEASURE, "--duration", "200ms", *events("late-dividers@power-on", "ignored=0x14@0s"))
    series, = result["series"]
    assert (result["conditions"]["alarm"], result["events"], result["complete"]) == ("heartbeat", [], True)
    assert series["count"] + series["missed"] == 10 and result["duration_ns"] <= 200e6
    assert any("could not be put back to 1000x1000" in warning for warning in result["warnings"])


@pytest.mark.optimised
@pytest.mark.alone
def test_a_wrong_rate_from_the_start_is_an_error_that_states_it(ctl):
    done = ctl(*MEASURE, "--alarm", "heartbeat", *events("rate=4@power-on"), status=3)
    assert rate_in(done.stderr) == pytest.approx(200, rel=0.2) and done.stdout == ""


@pytest.mark.parametrize("event, cause", [
    # Pulses that the machine delays give no rate to state.
    ("rate=0.5@100ms", "set to 50 Hz and (pulses at about|left its due times)"),
    ("stuck@100ms", "will not clear"),
    ("silent@0s", "raised its heartbeat alarm, but no interrupt arrived"),
    ("dead@0s", "did not raise its heartbeat alarm"),
])
def test_a_fault_ends_a_run_with_its_cause_and_keeps_the_result(ctl, event, cause):
    done = ctl(*MEASURE, "--json", *events(event), status=3)
    assert re.search(cause, done.stderr.splitlines()[-1])
    assert json.loads(done.stdout)["complete"] is False


def test_a_wrong_rate_is_a_card_fault_of_the_daemon_and_gives_no_sample(ctl, daemon):
    running = daemon(*SIM, "--period", "20ms", *events("rate=0.5@200ms"))
    wait_for(lambda: status_of(running)["state"] == "card_wrong_rate", "the fault")
    before = status_of(running)
    wait_for(lambda: re.search(r"pulses at about 2\d(\.\d+)? Hz", status_of(running)["card"]["fault"]), "the rate")
    wait_for(lambda: status_of(running)["missed"] > before["missed"] + 10, "alarms to be missed")
    assert abs(status_of(running)["count"] - before["count"]) <= 1  # It includes a stall that is under way.
    wait_for(lambda: "pulses at about" in ctl("status", "--check", status=1).stderr, "the incident")
    running.stop()
    assert besides_stalls(ctl.json("history")["incidents"]) == ["card_fault"]


def test_the_selftest_reports_on_a_card_that_cannot_be_opened(ctl):
    done = ctl("card", "selftest", *SIM, "--json", *events("gone@power-on"), status=3)
    report = json.loads(done.stdout)
    assert (report["passed"], report["model"], report["registers"]["control"]) == (False, None, "0xffffffff")
    assert report["machine"]["kernel"] and "host" not in report["machine"]
    assert "all ones" in done.stderr
    assert re.search(r"FAIL +open +the card reads as all ones",
                     ctl("card", "selftest", *SIM, *events("gone@power-on"), status=3).stdout)
