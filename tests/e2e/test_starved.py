"""A gate passes only what was measured: starved samplers, runs cut short, and windows that cover too little."""
import json
import signal
import time
from pathlib import Path

import pytest
from live import HOST, status_of, wait_for_more_samples, wait_for_samples
from metrics import scrape
from programs import hold_up, thread_facts, wait_for
from starving import STARVED_CPU, DueClock, OpenEndedRun, starved

SOURCES = [("host",), ("sim", "--alarm", "heartbeat"), ("sim", "--alarm", "strobe")]
every_source = pytest.mark.parametrize("source", SOURCES, ids=lambda source: source[-1])


def flags_for(source):
    return ("--source", *source, "--period", "1ms", "--cpus", STARVED_CPU)


@pytest.mark.alone
@pytest.mark.optimised
@every_source
def test_a_stall_in_progress_fails_the_gates_and_is_counted_once(ctl, daemon, source):
    def live_series():
        return clock.checked(lambda: running.request("histogram")["result"])["series"][0]

    clock = DueClock()
    running = daemon(*flags_for(source), "--metrics", "127.0.0.1:0")
    clock.ready()
    wait_for_samples(running)
    with starved():
        began = time.monotonic()
        time.sleep(0.7)  # Longer than a stall of a hypervisor, which would pass for a second copy.
        assert live_series()["max_ns"] > 690e6
        for limit in ("max=300ms", "missed=300", "p99=200ms"):
            assert ctl.json("check", "live", "--limit", limit, status=1)["verdict"] == "fail"
        assert ctl.json("histogram", "--last", "1s")["series"][0]["max_ns"] > 690e6
        page = scrape(running)
        assert page.total("missed_alarms_total") > 690 and page.total("latency_recent_max_seconds") > 0.69
        length_ns = (time.monotonic() - began) * 1e9
    wait_for_more_samples(running)
    before = status_of(running)["missed"]
    scraped = scrape(running).total("missed_alarms_total")
    time.sleep(0.05)
    series = live_series()
    assert before - 50 <= scraped <= series["missed"]
    # A strobe that was starved just before it was armed again has no alarm to be late for.
    stalls = [count for _, high, count in series["buckets"] if high > length_ns - 2e6]
    assert stalls == [1] or (source[-1] == "strobe" and series["unarmed"] > 690)
    assert sum(count for low, _, count in series["buckets"] if low > 600e6) <= 1


@pytest.mark.alone
@pytest.mark.optimised
@pytest.mark.parametrize("end", ["stop", "kill"])
def test_a_stall_in_progress_survives_the_daemon(ctl, daemon, end):
    def stopped():
        running.stop()
        return ctl.json("show", checkpoint)

    clock = DueClock()
    running = daemon(*HOST, "--checkpoint", "500ms" if end == "kill" else "1h")
    clock.ready()
    wait_for_samples(running)
    checkpoint = ctl.state_dir / "live.json"
    with starved():
        time.sleep(0.4)
        if end == "stop":
            clock.checked(stopped)
        else:
            wait_for(lambda: ctl.json("show", checkpoint)["series"][0]["missed"] > 390, "a checkpoint", 5)
            running.process.kill()
    running.process.wait()
    daemon(*HOST)
    assert ctl.json("check", "live", "--limit", "max=300ms", status=1)["verdict"] == "fail"


@pytest.mark.alone
@pytest.mark.optimised
def test_runs_that_are_saved_during_a_stall_hold_it(ctl, daemon):
    wait_for_samples(running := daemon(*HOST))
    with starved():
        time.sleep(0.2)
        ctl("save", "during")
        ended = running.request("reset")["saved_as"]
    for name in ("during", ended):
        assert ctl.json("show", name)["series"][0]["max_ns"] > 190e6


@pytest.mark.alone
@pytest.mark.optimised
@every_source
def test_measure_obeys_ctrl_c_while_starved(ctl, source):
    run = OpenEndedRun(ctl, "measure", *flags_for(source))
    with starved():
        time.sleep(0.3)
        result = run.interrupt()
    assert result["series"][0]["missed"] > 290 and result["complete"]
    assert any("had not ended" in warning for warning in result["warnings"])


@pytest.mark.alone
@pytest.mark.optimised
@pytest.mark.parametrize("flags", [flags_for(SOURCES[0]), flags_for(SOURCES[1]), ("--source", "host")],
                         ids=["host", "sim", "all CPUs"])
def test_measure_obeys_its_duration_on_a_cpu_that_it_never_gets(ctl, flags):
    with starved():
        result = ctl.json("measure", *flags, "--duration", "200ms", "--output", "run.json")
    series = result["series"][-1]
    assert (series["count"], series["missed"], result["complete"]) == (1, 199, True)
    assert ctl.json("check", "run.json", "--limit", "max=199ms", status=1)["verdict"] == "fail"


@pytest.mark.alone
@pytest.mark.optimised
@pytest.mark.parametrize("probe", ["noise", "cache --source host --evict 1M", "switch", "switch --processes",
                                   "timers --timers 20"])
def test_a_probe_on_a_starved_cpu_ends_and_passes_nothing(ctl, probe):
    with starved():
        result = ctl.json("probe", *probe.split(), "--cpus", STARVED_CPU, "--duration", "400ms")
    assert not result["complete"] or all(series["max_ns"] > 50e6 for series in result["series"])


@pytest.mark.parametrize("command", ["measure --source host", "probe noise --priority 0"])
@pytest.mark.parametrize("suspended", [True, False])
def test_a_run_says_that_it_was_suspended_and_that_it_was_cut_short(ctl, command, suspended):
    process = ctl.start(*command.split(), "--cpus", STARVED_CPU, "--duration", "1m", "--json")
    process.stderr.readline()
    if suspended:
        wait_for(lambda: thread_facts(process)[process.pid][1] == "S", "it to wait")
        hold_up(process, 0.2)
        wait_for(lambda: "ShdPnd:\t0000000000000000" in Path(f"/proc/{process.pid}/status").read_text(), "it to go on")
    else:
        time.sleep(0.15)
    process.send_signal(signal.SIGINT)
    process.send_signal(signal.SIGCONT)  # As timeout(1) does.
    result = json.loads(process.communicate()[0])
    assert any("Ctrl-Z" in warning for warning in result["warnings"]) == suspended
    assert result["complete"] is False


@pytest.mark.parametrize("form", ["text", "csv", "cyclictest"])
@pytest.mark.parametrize("complete", [True, False])
def test_being_incomplete_survives_our_own_formats(ctl, form, complete):
    result = ctl.json("measure", *HOST, "--duration", "20ms")
    assert result["complete"] is True
    text = ctl("show", "-", "--format", form, input=json.dumps({**result, "complete": complete})).stdout
    assert ctl.json("show", "-", input=text)["complete"] is complete
    assert form != "text" or ("INCOMPLETE" in text) != complete


def test_a_window_is_incomplete_until_the_daemon_has_run_for_that_long(ctl, daemon):
    running = daemon(*HOST)
    wait_for(lambda: status_of(running)["duration_ns"] > 1e9, "a second")
    assert [ctl.json("histogram", "--last", last)["complete"] for last in ("1s", "1h")] == [True, False]
    assert ctl.json("histogram")["complete"] is True
