import json
import signal
from datetime import datetime

import pytest
from programs import hold_up, wait_for_alarms
from starving import OpenEndedRun

SIM = ("measure", "--source", "sim")


def due_of_worst(series):
    """When the worst sample was due by the host's clock, in seconds. It errs late by the time taken to record it."""
    return datetime.fromisoformat(series["max_at"]).timestamp() - series["max_ns"] / 1e9


@pytest.mark.threaded
@pytest.mark.parametrize("flags", ["--alarm heartbeat", "--period 700us", "--sim-offset 1000s --sim-drift-ppm 1000"])
def test_each_alarm_is_counted_or_missed(ctl, flags):
    run = OpenEndedRun(ctl, *SIM, *flags.split())
    wait_for_alarms(run.process)
    hold_up(run.process, 0.3)
    wait_for_alarms(run.process)
    assert run.interrupt()["series"][0]["count"] > 1


@pytest.mark.parametrize("flags, alarm, alarms", [
    ("--duration 200ms", "heartbeat", 200),
    ("--duration 200ms --alarm strobe", "strobe", 200),
    ("--duration 210ms --period 700us", "strobe", 300),
    ("--duration 200ms --sim-offset 1000s --sim-drift-ppm 1000", "heartbeat", 200),
    ("--duration 1s --alarm pps", "pps", 1),
])
def test_a_duration_limits_each_kind_of_alarm(ctl, flags, alarm, alarms):
    result = ctl.json(*SIM, *flags.split())
    series, = result["series"]
    assert (result["source"], result["simulated"], series["stage"]) == ("sim", True, "user")
    assert result["conditions"]["alarm"] == alarm
    assert result["conditions"]["due_uncertainty_ns"] >= 100
    assert series["count"] + series["missed"] == alarms
    assert series["count"] > 0
    assert series["early"] == 0
    assert result["events"] == []


@pytest.mark.parametrize("offset_ms", [0, 1_000_400])
def test_the_2001_set_up_fires_half_way_through_the_cards_second(ctl, offset_ms):
    result = ctl.json(*SIM, "--period", "1s", "--phase", "500ms", "--duration", "1s", "--sim-offset", f"{offset_ms}ms")
    conditions = result["conditions"]
    series, = result["series"]
    assert (conditions["alarm"], conditions["period_ns"], conditions["phase_ns"]) == ("strobe", 10**9, 5 * 10**8)
    assert conditions["sim_offset_ns"] == offset_ms * 10**6
    assert series["count"] == 1
    assert 0.499 < (due_of_worst(series) + offset_ms / 1000) % 1 < 0.8


@pytest.mark.parametrize("alarm", ["heartbeat", "strobe"])
def test_a_stop_of_300_ms_is_latency_and_not_a_card_fault(ctl, alarm):
    process = ctl.start(*SIM, "--alarm", alarm, "--duration", "1m", "--json")
    assert "simulated" in process.stderr.readline()
    wait_for_alarms(process)
    hold_up(process, 0.3)
    wait_for_alarms(process)
    process.terminate()
    result = json.loads(process.communicate()[0])
    series, = result["series"]
    assert series["missed"] >= 298
    assert series["unarmed"] >= 298 if alarm == "strobe" else series["unarmed"] == 0
    # A strobe that is stopped just before it is re-armed has no alarm to be late for.
    assert series["max_ns"] >= 299e6 or alarm == "strobe"
    assert result["events"] == []


def test_ctrl_c_does_not_wait_for_a_distant_alarm(ctl):
    process = ctl.start(*SIM, "--period", "1h", "--json")
    process.stderr.readline()
    process.send_signal(signal.SIGINT)
    assert json.loads(process.communicate(timeout=30)[0])["conditions"]["alarm"] == "strobe"


@pytest.mark.parametrize("flags, fix", [
    ("--alarm pps --period 1ms", "--period 1s"),
    ("--alarm heartbeat --period 3ms", "--alarm strobe"),
    ("--alarm heartbeat --phase 100us", "--alarm strobe"),
    ("--phase 500ms --duration 10ms", "less than the period of 1ms"),
    ("--period 976.5625us", "whole microseconds"),
    ("--device 03:01.0", "leave out --device"),
])
def test_an_alarm_that_the_card_cannot_give_is_refused_with_the_fix(ctl, flags, fix):
    assert fix in ctl(*SIM, *flags.split(), status=2).stderr
