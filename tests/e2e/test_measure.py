import json
import os
import pty
import resource
import signal
import time
from pathlib import Path

import pytest
from programs import CPUS, UNPRIVILEGED, hold_up, samplers_of, wait_for_alarms
from starving import OpenEndedRun

HOST = ("measure", "--source", "host")
CPU = CPUS[-1]


def running(ctl, *flags):
    """A measurement whose sampler has taken some alarms."""
    process = ctl.start(*HOST, "--cpus", CPU, "--json", *flags)
    assert "measuring host" in process.stderr.readline()
    wait_for_alarms(process)
    return process


def limits(**values):
    def apply():
        for name, value in values.items():
            which = getattr(resource, f"RLIMIT_{name.upper()}")
            hard = resource.getrlimit(which)[1]
            resource.setrlimit(which, (value if hard < 0 else min(value, hard),) * 2)
    return apply


@pytest.mark.threaded
def test_every_alarm_on_every_cpu_is_counted_or_missed(ctl):
    run = OpenEndedRun(ctl, *HOST)
    wait_for_alarms(run.process)
    hold_up(run.process, 0.3)
    wait_for_alarms(run.process)
    assert [series["cpu"] for series in run.interrupt()["series"]] == CPUS


def test_a_duration_limits_the_alarms_on_every_cpu(ctl):
    result = ctl.json(*HOST, "--duration", "300ms", "--label", "slot <2>")
    assert (result["format"], result["version"], result["source"]) == ("bc635-result", 1, "host")
    assert (result["simulated"], result["label"], result["duration_ns"]) == (False, "slot <2>", 300_000_000)
    assert result["conditions"]["period_ns"] == 1_000_000
    assert result["conditions"]["kernel"] == os.uname().release
    assert [series["cpu"] for series in result["series"]] == CPUS
    for series in result["series"]:
        assert series["count"] + series["missed"] == 300
        assert sum(count for _, _, count in series["buckets"]) == series["count"]
        assert 0 < series["min_ns"] <= series["mean_ns"] <= series["max_ns"]


def test_a_stop_of_300_ms_shows_at_its_length_with_its_missed_alarms(ctl):
    run = OpenEndedRun(ctl, *HOST, "--cpus", CPU)
    wait_for_alarms(run.process)
    before = time.monotonic()
    hold_up(run.process, 0.3)
    wait_for_alarms(run.process, 1)
    stopped_ms = (time.monotonic() - before) * 1000
    wait_for_alarms(run.process, 500)
    series, = run.interrupt()["series"]
    max_ms = series["max_ns"] / 1e6
    assert 299 <= max_ms < stopped_ms + 250
    assert series["missed"] >= int(max_ms)
    assert series["percentiles_with_missed_ns"]["p99"][0] > 250e6 > series["percentiles_ns"]["p99"][1]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_run_and_keeps_the_result(ctl, stop):
    process = running(ctl, "--output", "run.json", "--duration", "1m")
    process.send_signal(stop)
    printed = json.loads(process.communicate()[0])
    assert process.returncode == 0
    assert 0 < printed["series"][0]["count"] < 60_000
    assert json.loads((ctl.folder / "run.json").read_text()) == printed


def test_ctrl_c_does_not_wait_for_a_distant_alarm(ctl):
    process = ctl.start(*HOST, "--period", "1h", "--json")
    process.stderr.readline()
    process.send_signal(signal.SIGINT)
    assert json.loads(process.communicate(timeout=30)[0])["series"][0]["count"] == 0


def test_the_recorded_conditions_are_those_that_the_kernel_shows(ctl):
    process = running(ctl, "--priority", "61", "--duration", "1m")
    [thread] = samplers_of(process)
    fifo = os.sched_getscheduler(thread) == os.SCHED_FIFO
    priority = os.sched_getparam(thread).sched_priority
    affinity = os.sched_getaffinity(thread)
    holds_idle_limit = any(fd.resolve().name == "cpu_dma_latency" for fd in Path(f"/proc/{process.pid}/fd").iterdir())
    process.terminate()
    result = json.loads(process.communicate()[0])
    conditions = result["conditions"]
    assert affinity == {CPU}
    assert (conditions["policy"], conditions["priority"]) == ("fifo" if fifo else "other", priority)
    assert (priority == 61) != any("priority 61 was denied" in warning for warning in result["warnings"])
    assert conditions["idle_limit_ns"] == (0 if holds_idle_limit else None)
    assert holds_idle_limit != any("cpu_dma_latency" in warning for warning in result["warnings"])


@pytest.mark.optimised
@pytest.mark.parametrize("memlock", [0, 8 << 20])
def test_without_privileges_it_runs_and_says_how_to_grant_them(ctl, memlock):
    options = {"prefix": UNPRIVILEGED, "preexec_fn": limits(rtprio=0, memlock=memlock)}
    result = ctl.json(*HOST, "--duration", "50ms", **options)
    warnings = "\n".join(result["warnings"])
    assert result["series"][0]["count"] > 0
    assert (result["conditions"]["policy"], result["conditions"]["priority"]) == ("other", 0)
    assert "CAP_SYS_NICE" in warnings and "rtprio 80" in warnings
    assert result["conditions"]["memory_locked"] != ("memlock unlimited" in warnings)
    assert memlock > 0 or not result["conditions"]["memory_locked"]
    strict = ctl(*HOST, "--duration", "50ms", "--strict", status=3, **options)
    assert "CAP_SYS_NICE" in strict.stderr and strict.stdout == ""


@pytest.mark.optimised
def test_a_sample_costs_one_system_call_and_an_ordinary_thread_has_no_slack(ctl):
    trace = ["strace", "-ff", "-o", str(ctl.folder / "trace")]
    result = ctl.json(*HOST, "--cpus", CPU, "--priority", "0", "--period", "2ms", "--duration", "600ms", prefix=trace)
    sampler, = (text for path in ctl.folder.glob("trace.*") if "TIMER_ABSTIME" in (text := path.read_text()))
    assert "PR_SET_TIMERSLACK, 1)" in sampler
    # Where the clock source has no vDSO, reading it is a system call that no program can avoid.
    calls = [line.split("(")[0] for line in sampler.splitlines() if not line.startswith("clock_gettime")]
    first = calls.index("clock_nanosleep")
    sleeps = calls.count("clock_nanosleep")
    assert calls[first:first + sleeps] == ["clock_nanosleep"] * sleeps
    assert result["series"][0]["count"] in (sleeps, sleeps + 1), "a stall before the first sleep is a sample too"


@pytest.mark.skipif(len(CPUS) < 2, reason="needs two CPUs")
def test_a_named_cpu_is_used_even_outside_the_inherited_mask(ctl):
    result = ctl.json(*HOST, "--cpus", CPU, "--duration", "20ms", prefix=["taskset", "-c", str(CPUS[0])])
    assert [series["cpu"] for series in result["series"]] == [CPU]


@pytest.mark.optimised
def test_a_cpu_that_the_cpuset_refuses_is_an_error_and_never_an_unpinned_run(ctl):
    refusing = ["strace", "-f", "-o", "trace", "-e", "inject=sched_setaffinity:error=EINVAL"]
    done = ctl(*HOST, "--cpus", CPU, "--duration", "20ms", status=3, prefix=["taskset", "-c", str(CPUS[0]), *refusing])
    assert f"CPU {CPU}" in done.stderr and f"allows {CPUS[0]} " in done.stderr and done.stdout == ""


def test_a_commands_help_names_the_flags_that_every_command_takes(ctl):
    assert "--json" in ctl("measure", "--help").stdout


@pytest.mark.parametrize("flags, message", [
    (["--period", "1000"], "1000us"),
    (["--period", "1us"], "10us"),
    (["--cpus", "8000"], "CPU 8000"),
    (["--priority", "100"], "99"),
    (["--phase", "2ms"], "less than the period"),
    (["--alarm", "strobe"], "needs a card"),
    (["--device", "slot2"], "PCI address"),
    (["--duration", "500us"], "shorter than the period"),
    (["--output", "missing/run.json"], "missing"),
    (["--label", "x" * 1025], "1024"),
    (["--peroid", "1ms"], "--period"),
])
def test_bad_usage_is_refused_before_measuring(ctl, flags, message):
    done = ctl(*HOST, "--duration", "10ms", *flags, status=2)
    assert message in done.stderr and "measuring" not in done.stderr


def test_a_result_that_cannot_be_saved_is_still_printed(ctl):
    done = ctl(*HOST, "--duration", "20ms", "--json", "--output", "run.json", status=3,
               prefix=["sh", "-c", 'trap "" XFSZ; exec "$@"', "sh"], preexec_fn=limits(fsize=100))
    assert json.loads(done.stdout)["series"][0]["count"] > 0
    assert "run.json" in done.stderr and not list(ctl.folder.iterdir())


def test_output_to_a_redirected_stream_does_not_replace_its_file(ctl):
    log = ctl.folder / "log"
    log.write_text("earlier\n")
    with log.open("a") as appended:
        process = ctl.start(*HOST, "--duration", "10ms", "--output", "/dev/stdout", stdout=appended)
    assert "--json" in process.communicate()[1]
    assert (process.returncode, log.read_text()) == (2, "earlier\n")


def test_progress_goes_only_to_a_terminal(ctl):
    piped = ctl(*HOST, "--duration", "600ms")
    assert "\x1b" not in piped.stdout + piped.stderr and "us <=" in piped.stdout
    terminal, line = pty.openpty()
    process = ctl.start(*HOST, "--duration", "1m", stderr=line)
    os.close(line)
    shown = b""
    while b" samples, " not in shown:
        shown += os.read(terminal, 4096)
    process.terminate()
    assert "\x1b" not in process.communicate()[0]
    os.close(terminal)
