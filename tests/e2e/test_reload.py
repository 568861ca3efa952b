"""New settings for a running daemon."""
import os
import signal
import socket
import subprocess

import pytest
from live import event_kinds, samples_in, saved_runs, status_of, wait_for_more_samples, wait_for_samples
from metrics import Scrape, address_of, fetch
from packets import OURS
from programs import BC635D, CPUS, samplers_of, threads_of, wait_for

BASE = {"source": '"host"', "period": '"1ms"', "cpus": f"[{CPUS[-1]}]"}


def configure(ctl, **keys):
    (ctl.folder / "a.toml").write_text("".join(f"{key} = {value}\n" for key, value in {**BASE, **keys}.items()))


def reload(ctl, status=0, **keys):
    """As the unit does it. Returns what the operator is told."""
    configure(ctl, **keys)
    done = subprocess.run([BC635D, "--reload"], env=ctl.env, capture_output=True, text=True, timeout=60)
    assert done.returncode == status, done.stderr
    return done.stderr


@pytest.fixture
def start(ctl, daemon):
    def configured(*flags, prefix=(), **keys):
        configure(ctl, **keys)
        running = daemon("--config", "a.toml", *flags, prefix=prefix)
        wait_for_samples(running)
        return running
    return configured


def reload_warnings(running):
    return [warning for warning in status_of(running)["warnings"] if "reload" in warning or "restart" in warning]


@pytest.mark.threaded
def test_settings_change_in_place_while_the_sampler_runs_on(ctl, start):
    running = start(source='"sim"')
    threads, before = samplers_of(running.process), status_of(running)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as chrony:
        chrony.bind(str(ctl.folder / "card.sock"))
        chrony.settimeout(30)
        configure(ctl, source='"sim"', label='"later"', checkpoint='"20ms"', log_level='"debug"', portable_clock="true",
                  chrony_sock='"card.sock"', allow_simulated_time="true")
        running.process.send_signal(signal.SIGHUP)
        assert len(chrony.recv(100)) == 40
    wait_for(lambda: running.log.count("debug: wrote a checkpoint") > 2, "frequent checkpoints")

    after = status_of(running)
    assert (after["label"], after["clock"]["counter"]) == ("later", "portable")
    assert after["reload"] == {"count": 1, "failed": False, "needs_restart": []}
    assert samplers_of(running.process) == threads and after["started"] == before["started"]
    assert after["count"] > before["count"]
    assert "reload_pause" not in event_kinds(ctl.json("histogram"))

    reload(ctl, source='"sim"')
    assert "chrony" not in status_of(running) and status_of(running)["checkpoint"]["interval_ns"] == 60 * 10**9


def test_flags_still_win(ctl, start):
    running = start("--period", "2ms", "--label", "flag")
    threads = samplers_of(running.process)
    reload(ctl, period='"5ms"', label='"file"', checkpoint='"5s"')
    status = status_of(running)
    assert (status["period_ns"], status["label"], status["checkpoint"]["interval_ns"]) == (2_000_000, "flag", 5 * 10**9)
    assert samplers_of(running.process) == threads


@pytest.mark.threaded
def test_the_spike_threshold_changes_under_the_same_sampler(ctl, start):
    running = start()
    threads = samplers_of(running.process)
    reload(ctl, spike='"1us"')
    wait_for(lambda: ctl.json("histogram")["spikes"], "a spike")
    for spike, threshold_ns in (('"1h"', 3600 * 10**9), ('"off"', None)):
        reload(ctl, spike=spike)
        wait_for_samples(running)
        result = ctl.json("histogram")
        assert result["conditions"].get("spike_threshold_ns") == threshold_ns
        assert threshold_ns or not result["spikes"]
    assert samplers_of(running.process) == threads
    assert len(saved_runs(ctl, 3)) == 3


@pytest.mark.threaded
def test_a_new_measurement_saves_the_old_run_and_moves_the_other_services_over(ctl, start):
    running = start()
    counts, steps = [], []
    for source, period_ms, clock in (("host", 2, "host"), ("sim", 2, "simulated"), ("sim", 4, "simulated"),
                                     ("host", 1, "host")):
        counts.append(wait_for_samples(running))
        reload(ctl, source=f'"{source}"', period=f'"{period_ms}ms"')
        status, time = status_of(running), ctl.json("time")
        assert (status["source"], status["period_ns"], time["source"]) == (source, period_ms * 10**6, clock)
        assert running.request("card_info")["ok"] == (source == "sim")
        steps.append(time["step_count"])
    assert steps[0] < steps[1] <= steps[2] < steps[3]

    runs = saved_runs(ctl, 4)
    assert sorted((run["source"], run["period_ns"] // 10**6) for run in runs) == [
        ("host", 1), ("host", 2), ("sim", 2), ("sim", 4)]
    assert sum(run["count"] for run in runs) >= sum(counts)


@pytest.mark.skipif(len(CPUS) < 2, reason="it takes two CPUs")
def test_other_threads_make_way_when_the_measured_cpus_change(ctl, start):
    running = start()
    reload(ctl, cpus=f"[{CPUS[0]}]")
    samplers = samplers_of(running.process)
    assert list(samplers.values()) == [f"bc635/{CPUS[0]}"]
    for thread in threads_of(running.process):
        assert os.sched_getaffinity(thread) == set(CPUS[:1] if thread in samplers else CPUS[1:])


def test_bad_settings_change_nothing_and_show_until_they_are_mended(ctl, start):
    running = start()
    threads, before = samplers_of(running.process), status_of(running)
    for keys, complaint in (({"perod": '"2ms"'}, "a.toml:6: unknown key 'perod'"),
                            ({"phase": '"2ms"'}, "less than the period"),
                            ({"cpus": "[8000]"}, "CPU 8000"),
                            ({"source": '"uio"', "device": '"ffff:ff:1f.7"'}, "no card"),
                            ({"period": '"2ms"', "capture": '[{interface = "no-such"}]'}, "capture no-such")):
        assert complaint in reload(ctl, status=3, label='"never"', checkpoint='"5s"', **keys)
        [warning] = reload_warnings(running)
        assert complaint in warning and "the old settings stay" in warning
        assert f"error: {warning}" in running.log
        after = status_of(running)
        for key in ("label", "period_ns", "started"):
            assert after[key] == before[key]
        assert after["checkpoint"]["interval_ns"] == 60 * 10**9 and samplers_of(running.process) == threads
    reload(ctl)
    assert not reload_warnings(running)


def test_settings_that_fail_only_when_they_start_give_way_to_the_old_run(ctl, start):
    running = start(source='"sim"')
    before = status_of(running)
    assert "GPS" in reload(ctl, status=3, source='"sim"', card='{gps_static = "on"}')
    wait_for_more_samples(running)
    result = ctl.json("histogram")
    assert status_of(running)["started"] == before["started"] and samples_in(result) > before["count"]
    assert "reload_pause" in event_kinds(result) and running.request("card_info")["ok"]


def test_metrics_come_and_go_and_a_failed_reload_takes_them_back(ctl, start):
    running = start()
    reload(ctl, metrics='"127.0.0.1:0"')
    address = address_of(running)
    first = Scrape(fetch(address))
    reload(ctl, metrics='"127.0.0.1:0"', period='"2ms"')
    assert not Scrape(fetch(address)).fallen_since(first)
    reload(ctl)
    reload(ctl, status=3, metrics='"127.0.0.1:0"', capture='[{interface = "no-such"}]')
    assert "metrics" not in status_of(running)


def test_a_new_folder_is_named_as_needing_a_restart(ctl, start):
    running = start()
    said = reload(ctl, state_dir='"elsewhere"', label='"later"')
    assert reload_warnings(running) == ["a change of state_dir needs a restart"]
    assert "state_dir needs a restart" in said and "warning: a change of state_dir" in running.log
    assert status_of(running)["label"] == "later" and not (ctl.folder / "elsewhere").exists()


def test_a_pipe_is_not_read_again(daemon):
    read_end, write_end = os.pipe()
    os.write(write_end, b'source = "host"\nperiod = "2ms"')
    os.close(write_end)
    running = daemon("--config", "/dev/stdin", stdin=read_end)
    os.close(read_end)
    assert "not a regular file" in running.request("reload")["error"]["message"]
    assert status_of(running)["period_ns"] == 2_000_000


def test_a_capture_starts_at_a_reload_and_loses_nothing_to_the_next(ctl, start, network):
    running = start(prefix=network.prefix)
    capture = f'[{{interface = "rx", filter = "{OURS}"}}]'
    reload(ctl, capture=capture)
    network.send(10)
    reload(ctl, capture=capture, source='"sim"')
    network.send(10)
    wait_for(lambda: status_of(running)["captures"]["rx"]["written"] == 20, "all the packets")
    reload(ctl, source='"sim"')
    assert "captures" not in status_of(running)


def test_a_failed_reload_does_not_interrupt_a_capture_that_it_would_have_removed(ctl, start, network):
    running = start(prefix=network.prefix, capture=f'[{{interface = "rx", filter = "{OURS}"}}]')
    network.send(10)
    assert "GPS" in reload(ctl, status=3, source='"sim"', card='{gps_static = "on"}')
    network.send(10)
    wait_for(lambda: status_of(running)["captures"]["rx"]["written"] == 20, "all the packets")
    assert status_of(running)["captures"]["rx"]["files"] == len(list(ctl.state_dir.glob("captures/*.pcapng"))) == 1
