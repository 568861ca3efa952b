import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from live import HOST, samples_in, wait_for_samples
from planted import plant, unix_ns
from programs import CPUS, UNPRIVILEGED, first_usable, hold_up, wait_for
from results import series, write_result
from tracing import in_tracefs, mounting

EVERY_SAMPLE = ("--spike", "1us")
STALLS = ("--spike", "50ms")


def instances_of(process):
    return [name for name in in_tracefs("ls instances").stdout.split() if name.startswith(f"bc635-{process.pid}-")]


@pytest.mark.optimised
@pytest.mark.parametrize("source", ["host", "sim"])
@pytest.mark.alone
def test_a_planted_task_is_named_first(ctl, daemon, tracefs, source):
    running = daemon("--source", source, "--period", "1ms", "--cpus", CPUS[-1], "--spike", "2ms")
    wait_for_samples(running)
    spin = plant("spin", 80)
    result = ctl.json("histogram")

    caused = spin.caused(result["spikes"])
    named = [spike for spike in caused
             if (spike["causes"][0]["kind"], spike["causes"][0]["name"]) == ("task", spin.name)]
    assert len(caused) >= 30 and len(named) >= 0.95 * len(caused), [spike for spike in caused if spike not in named]
    chief = [spike["causes"][0] for spike in named]
    # In its last spikes the task gives up its priority, and ends before its policy is asked.
    shown = [(cause.get("policy"), cause.get("priority")) for cause in chief]
    assert set(shown) <= {("fifo", 99), (None, 99), (None, None)} and shown.count(("fifo", 99)) >= 0.8 * len(shown)
    # A spike keeps only its eight longest causes.
    assert sum(any(cause["name"] == "usual way back to user space" for cause in spike["causes"])
               for spike in named) > len(named) / 2, named[-1]
    assert {spike["cpu"] for spike in caused} == {CPUS[-1]}
    assert result["conditions"]["tracing"] is True
    assert f"task: {spin.name} [" in ctl("spikes").stdout


def test_no_task_is_blamed_for_a_stop(ctl, daemon, tracefs):
    running = daemon(*HOST, "--spike", "100ms")
    wait_for_samples(running)

    def causes_of_a_stop():
        before_ns = time.time_ns()
        hold_up(running.process, 0.2)
        spike = wait_for(lambda: next((one for one in ctl.json("spikes")["spikes"]
                                       if unix_ns(one["time"]) > before_ns + 200e6), None), "the spike")
        return {cause["name"]: cause["duration_ns"] for cause in spike["causes"]}

    # On a CPU that other tests keep switching, the trace of a stop may have been overwritten.
    causes = first_usable(causes_of_a_stop, lambda found: "no trace" not in found, "a whole trace", 30)
    assert causes["measuring was stopped"] > 190e6, causes


@pytest.mark.threaded
def test_every_late_sample_is_counted_and_the_log_stays_bounded(ctl):
    result = ctl.json("measure", *HOST, "--duration", "400ms", *EVERY_SAMPLE, "--output", "run.json")
    report = ctl.json("spikes", "run.json", "--top", 3)
    late = sum(count for low, _, count in result["series"][0]["buckets"] if low >= 1000)
    assert report["count"] == sum(report["by_kind"].values()) == late
    assert min(late, 100) <= len(result["spikes"]) <= 200
    assert report["worst"][0]["latency_ns"] == result["series"][0]["max_ns"]
    assert report["latest"] == result["spikes"][:-4:-1]
    assert f"spikes: {late} above 1us" in ctl("show", "run.json").stdout


def test_without_tracefs_spikes_are_logged_with_the_reason(ctl):
    hidden = mounting("tmpfs") if in_tracefs("true").returncode == 0 else []
    run = ("measure", *HOST, "--duration", "50ms", *EVERY_SAMPLE)
    result = ctl.json(*run, "--output", "run.json", prefix=[*hidden, *UNPRIVILEGED])
    assert result["conditions"]["tracing"] is False
    assert result["spikes"] and all(spike["causes"] == [] for spike in result["spikes"])
    assert "without their causes" in ctl.json("spikes", "run.json")["warning"]
    assert "Run as root" in ctl("spikes", "run.json").stdout
    assert "without their causes" in ctl(*run, "--strict", prefix=[*hidden, *UNPRIVILEGED], status=3).stderr


def test_spikes_last_through_a_restart_a_save_and_a_reset(ctl, daemon):
    (ctl.folder / "a.toml").write_text('spike = "50ms"\n')
    first = daemon(*HOST, "--config", "a.toml")
    wait_for_samples(first)
    hold_up(first.process, 0.2)
    wait_for(lambda: first.request("spikes")["spikes"]["worst"], "the planted spike")
    before = first.request("spikes")["spikes"]
    first.stop()
    second = daemon(*HOST, *STALLS)
    ctl("save", "kept")
    kept = ctl.json("spikes", "kept")
    assert kept["count"] >= before["count"] > 0
    assert before["worst"][0] in kept["spikes"]
    assert before["count"] <= ctl.json("spikes", "--last", "1h")["count"] <= ctl.json("spikes")["count"]

    old = ctl.json("show", second.request("reset")["saved_as"])
    assert before["worst"][0] in old["spikes"] and before["worst"][0] not in ctl.json("spikes")["spikes"]
    wait_for_samples(second)
    second.stop()
    daemon(*HOST)
    assert "--spike 200us" in ctl("spikes").stdout
    assert "tracing" not in ctl.json("histogram")["conditions"]


def test_the_instance_goes_at_exit_and_nothing_else_is_touched(daemon, tracefs):
    top_level = "cat tracing_on current_tracer trace_clock set_event buffer_size_kb tracing_cpumask trace_options"
    before = in_tracefs(top_level).stdout, Path("/proc/self/mounts").read_text().count("tracefs")
    running = daemon(*HOST, *STALLS)
    assert len(instances_of(running.process)) == 1
    assert (in_tracefs(top_level).stdout, Path("/proc/self/mounts").read_text().count("tracefs")) == before
    running.stop()
    assert instances_of(running.process) == []


def test_the_instance_goes_after_a_crash(daemon, tracefs):
    running = daemon(*HOST, *STALLS, prefix=mounting("tracefs"), start_new_session=True)
    assert instances_of(running.process)
    os.killpg(running.process.pid, signal.SIGKILL)
    wait_for(lambda: not instances_of(running.process), "the instance to go")


def test_the_next_run_removes_what_a_killed_janitor_left_and_spares_a_live_one(ctl, daemon, tracefs):
    dead = daemon(*HOST, *STALLS)
    os.kill(int(subprocess.check_output(["ps", "-o", "pid=", "--ppid", str(dead.process.pid)])), signal.SIGKILL)
    name, = instances_of(dead.process)
    time.sleep(5)  # A newer one is spared.
    dead.kill()
    assert in_tracefs(f"cat instances/{name}/tracing_on").stdout != "1\n"

    live = daemon(*HOST, *STALLS)
    assert instances_of(dead.process) == []
    assert samples_in(ctl.json("measure", *HOST, "--duration", "20ms", *EVERY_SAMPLE)) > 0
    assert instances_of(live.process)


@pytest.mark.optimised
def test_a_run_spares_the_new_instance_of_a_process_that_it_cannot_see(ctl, tracefs):
    def age_and_removal():
        made_ns = time.monotonic_ns()
        instance = f"instances/bc635-{os.getpid()}-{made_ns}"
        assert in_tracefs(f"mkdir {instance}").returncode == 0
        try:
            ctl("measure", *HOST, "--duration", "10ms", *STALLS, prefix=["unshare", "--pid", "--fork", "--mount-proc"])
        finally:
            age_s = (time.monotonic_ns() - made_ns) / 1e9
            removal = in_tracefs(f"rmdir {instance}")
        return age_s, removal

    _, removal = first_usable(age_and_removal, lambda found: found[0] < 5, "a run while the instance was new")
    assert removal.returncode == 0, removal.stderr


def test_names_stay_text_and_bad_usage_is_refused(ctl):
    cause = {"kind": "task", "name": "\x1b[2Jevil\n", "duration_ns": 900_000}
    spike = {"time": "2026-01-31T09:00:00.000000001Z", "cpu": 1, "latency_ns": 10**6, "causes": [cause]}
    path = write_result(ctl.folder / "run.json", series(5), spikes=[spike])
    for command in ("spikes", "show"):
        assert r"task: \x1b[2Jevil\x0a" in ctl(command, path).stdout
    assert "--last or a RESULT" in ctl("spikes", path, "--last", "5s", status=2).stderr
    assert "--spike" in ctl("measure", "--spike", "200", status=2).stderr
    ctl("spikes", status=3)
