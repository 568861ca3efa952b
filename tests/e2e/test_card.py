import json
import signal
import time
from pathlib import Path

import pytest
from live import refused_start, status_of
from programs import ROOT, wait_for

SIM = ("--source", "sim")


def values(ctl, *arguments):
    return {setting["name"]: setting["value"] for setting in ctl.json("card", "get", *arguments)["settings"]}


@pytest.mark.parametrize("command", [["info"], ["time"], ["get"], ["set", "mode", "pps"]])
def test_the_simulated_card_says_that_it_is(ctl, command):
    assert "BC635PCI through sim (simulated)" in ctl("card", *command, *SIM).stdout
    assert ctl.json("card", *command, *SIM)["simulated"] is True


def test_the_time_is_within_its_bound_directly_and_through_the_daemon(ctl, daemon):
    def check(*flags):
        before = time.time_ns()
        card = ctl.json("card", "time", *flags)
        assert before - card["error_ns"] <= card["unix_ns"] - 500_000_000 <= time.time_ns() + card["error_ns"]
        assert (card["source"], card["lock"]) == ("sim", "locked")
    check(*SIM, "--sim-offset", "500ms")
    daemon(*SIM, "--sim-offset", "500ms", "--period", "10ms")
    check()


def test_a_wrong_year_is_told_and_the_configuration_cures_it(ctl, daemon):
    assert "card set year host" in ctl("card", "time", *SIM, "--sim-offset=-800d").stderr
    running = daemon(*SIM, "--period", "10ms", "--sim-offset=-800d")
    assert any("the card's year is" in warning for warning in status_of(running)["warnings"])
    running.stop()
    daemon(*SIM, "--period", "10ms", "--sim-offset=-800d", "--card", "mode=free-running", "--card", "time=host")
    assert ctl.json("card", "time")["warnings"] == []


def test_set_takes_both_forms_and_negative_values(ctl):
    changes = ctl.json("card", "set", "local-offset", "-5h", "copy-to-rtc", "propagation-delay=-2.5us",
                       "mode", "time-code", *SIM)
    assert [(change["value"], change["outcome"]) for change in changes["changes"]] == [
        ("-5h", "changed"), (None, "sent"), ("-2.5us", "changed"), ("time-code", "unchanged")]


@pytest.mark.parametrize("arguments, complaint", [
    (["get", "mdoe"], "did you mean 'mode'?"),
    (["set", "mode"], "time-code, free-running"),
    (["set", "gain", "101"], "-100 to 100"),
    (["get", "gps-position", *SIM], "bc637"),
    (["events", "--input", "2", *SIM], "only on V2"),
    (["info", "--source", "host"], "not one of"),
])
def test_a_mistake_is_named(ctl, arguments, complaint):
    assert complaint in ctl("card", *arguments, status=2).stderr


def test_the_daemon_keeps_a_change_and_refuses_to_be_disturbed(ctl, daemon):
    running = daemon(*SIM, "--alarm", "heartbeat", "--period", "10ms")
    ctl("card", "set", "modulation", "dcls")
    assert "measuring on the heartbeat" in ctl("card", "set", "heartbeat=1ms", status=3).stderr
    assert "time jump" in ctl("card", "set", "jam-sync=off", "mode=rtc", status=3).stderr
    assert "stop bc635d" in ctl("card", "selftest", status=3).stderr
    assert values(ctl, "modulation", "jam-sync", "mode") == {
        "modulation": "dcls", "jam-sync": "on", "mode": "time-code"}
    assert ctl.json("card", "info")["serial_number"] == "635001"
    assert running.request("card_get", names="mode")["error"]["code"] == "bad_request"
    assert running.request("card_set")["error"]["code"] == "bad_request"


def test_a_daemon_without_a_card_says_so(ctl, daemon):
    running = daemon("--source", "host", "--card", "mode=pps")
    assert "holds no card" in running.request("card_get")["error"]["message"]
    assert any("not applied" in warning for warning in status_of(running)["warnings"])
    assert values(ctl, "mode", *SIM) == {"mode": "time-code"}


def test_a_flag_overrides_one_entry_of_the_table(ctl, daemon):
    (ctl.folder / "a.toml").write_text(
        'source = "sim"\nperiod = "10ms"\n[card]\nmode = "pps"\njam_sync = false\ngain = -3\n')
    daemon("--config", "a.toml", "--card", "mode=rtc")
    assert values(ctl, "mode", "jam-sync", "gain") == {"mode": "rtc", "jam-sync": "off", "gain": "-3"}


@pytest.mark.parametrize("line, complaint", [
    ('mdoe = "rtc"', "unknown card setting 'mdoe'; did you mean 'mode'?"),
    ("gain = 500", "gain: '500'"),
    ("gain = [1]", "gain: expected one value"),
    ("reset = true", "reset is an action"),
    ('time = "2024-10-15T13:45:30Z"', "time: a fixed time"),
])
def test_a_mistake_in_the_table_names_its_file_line_and_key(ctl, line, complaint):
    (ctl.folder / "a.toml").write_text(f'[card]\nyear = "host"\n{line}\n')
    assert f"a.toml:3: {complaint}" in refused_start(ctl, "--config", "a.toml", "--check-config", status=2)


def test_events_stream_through_the_daemon_to_one_client_at_a_time(ctl, daemon):
    running = daemon(*SIM, "--alarm", "heartbeat", "--period", "10ms")
    lines = ctl("card", "events", "--input", "heartbeat", "--count", 5, "--json").stdout.splitlines()
    times = [json.loads(line)["unix_ns"] for line in lines]
    assert len(set(times)) == 5 and times == sorted(times) and {at % 10_000_000 for at in times} == {0}
    assert running.request("card_watch")["ok"]
    assert "another client" in running.request("card_watch")["error"]["message"]
    wait_for(lambda: running.request("card_watch")["ok"], "the abandoned watch to end")


def test_events_end_by_duration_or_by_ctrl_c(ctl):
    assert "0 captured, 0 known to be lost" in ctl("card", "events", *SIM, "--duration", "20ms").stderr
    with ctl.start("card", "events", *SIM, "--input", "heartbeat") as events:
        first = events.stdout.readline()
        events.send_signal(signal.SIGINT)
        assert "captured" in events.communicate(timeout=30)[1] and events.returncode == 0
    assert "+/-100ns  locked" in first and "simulated" in first


@pytest.mark.optimised
def test_the_selftest_passes_and_fails(ctl):
    with ctl.start("card", "selftest", *SIM, "--sim-offset=-800d") as wrong_year:
        report = ctl.json("card", "selftest", *SIM)
        text = wrong_year.communicate(timeout=120)[0]
    assert report["passed"] and report["simulated"]
    assert wrong_year.returncode == 1 and "FAIL   time-of-day" in text and "1 failed" in text


@pytest.mark.optimised
def test_the_manual_names_every_setting(ctl):
    manual = (ROOT / "docs/man/bc635-card.7.scd").read_text()
    assert [name for name in values(ctl, *SIM) if f"*{name}*" not in manual] == []


def test_ctrl_c_ends_the_selftest_with_the_card_restored(ctl):
    def blocks_sigint():
        return int(Path(f"/proc/{selftest.pid}/status").read_text().split("SigBlk:")[1].split()[0], 16) & 2
    with ctl.start("card", "selftest", *SIM, "--json") as selftest:
        wait_for(blocks_sigint, "the self-test to start")
        selftest.send_signal(signal.SIGINT)
        report = json.loads(selftest.communicate(timeout=60)[0])
    assert selftest.returncode == 1 and report["interrupted"]
    assert {check["name"]: check["verdict"] for check in report["checks"]}["restored"] == "pass"
