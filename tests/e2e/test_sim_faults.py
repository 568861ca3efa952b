"""--sim-neighbour and --sim-event."""
import pytest
from live import status_of
from programs import wait_for

MEASURE = ("measure", "--source", "sim", "--period", "10ms")


def test_a_neighbour_holds_up_every_alarm_and_is_a_condition(ctl):
    result = ctl.json(*MEASURE, "--duration", "200ms", "--sim-neighbour", "3ms")
    assert result["series"][0]["min_ns"] >= 3e6
    assert result["conditions"]["irq"]["shared_with"] == ["sim-neighbour"]
    assert result["conditions"]["sim_neighbour"] == "3ms"


@pytest.mark.threaded
def test_a_long_delay_is_latency_and_no_fault_of_the_card(ctl):
    result = ctl.json(*MEASURE, "--duration", "1500ms", "--sim-event", "delay=600ms@50ms")
    series, = result["series"]
    assert series["max_ns"] >= 600e6 and series["missed"] >= 59
    assert result["events"] == []


def test_a_stop_does_not_wait_for_a_delay(daemon):
    running = daemon("--source", "sim", "--period", "10ms", "--sim-event", "delay=1m@0s")
    wait_for(lambda: status_of(running)["missed"], "the delay to show")
    running.stop()


@pytest.mark.parametrize("event, kinds", [
    ("unlock@100ms+1s", ["card_unlocked", "card_locked"]),
    ("step=-37s@100ms", ["card_step"]),
    ("gone@100ms+1500ms", ["card_gone", "card_back", "card_resumed"]),
    ("silent@100ms+2s", ["card_silent", "card_resumed"]),
])
def test_the_driver_meets_each_event_of_the_configuration(ctl, daemon, event, kinds):
    (ctl.folder / "sim.toml").write_text(f'source = "sim"\nperiod = "10ms"\nsim_event = ["{event}"]\n')
    running = daemon("--config", "sim.toml")

    def events():
        found = running.request("histogram")["result"]["events"]
        return len(found) >= len(kinds) and found
    assert [one["kind"] for one in wait_for(events, "the events")] == kinds


def test_without_a_sampler_events_count_from_the_opening(ctl):
    time = ctl.json("time", "--source", "sim", "--sim-event", "step=5s@0s")
    assert time["host_offset_ns"] == pytest.approx(5e9, abs=50e6)


@pytest.mark.parametrize("flags, fix", [
    ("--sim-event unlock", "WHAT@WHEN"),
    ("--sim-event unlok@1s", "unlock"),
    ("--sim-event step@1s", "needs an amount"),
    ("--sim-event gone=1s@1s", "takes no amount"),
    ("--sim-event unanswered=41@1s", "0x00 to 0xFF"),
    ("--sim-neighbour 2m", "1m"),
    ("--sim-event gone@1s " * 101, "limit of 100"),
    ("--source host --sim-neighbour 1ms", "--source sim"),
], ids=range(8))
def test_a_bad_script_is_refused_with_the_fix(ctl, flags, fix):
    assert fix in ctl(*MEASURE, "--duration", "10ms", *flags.split(), status=2).stderr
