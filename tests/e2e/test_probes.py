import json
import os
import pty
import re
import resource
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from live import samples_in
from programs import CPUS, UNPRIVILEGED, first_usable, wait_for
from results import series as same_samples
from results import write_result

CPU = CPUS[-1]
# The lowest real-time priority, so that these loops do not hold up the samplers of other tests.
GENTLY = ("--cpus", CPU, "--priority", 1)
PROBES = {"noise": (), "cache": ("--source", "host", "--evict", "1M", "--period", "5ms"), "switch": ()}
SERIES = {"noise": ["noise"], "cache": ["warm", "cold"], "switch": ["yield", "futex", "pipe"]}
each_probe = pytest.mark.parametrize("probe", PROBES)
needs_realtime = pytest.mark.usefixtures("realtime")

# It goes by its own CPU time, so the cost of waking is a part of its tenth.
TAKE_A_TENTH = """
import time
with open("/proc/self/comm", "w") as name:
    name.write("planted")
print(flush=True)
began, used = time.monotonic(), time.thread_time()
while (elapsed := time.monotonic() - began) < 20:
    while time.thread_time() - used < elapsed / 10:
        pass
    time.sleep(0.004)
"""


@contextmanager
def planted_task():
    command = ["taskset", "-c", str(CPU), "chrt", "-f", "3", sys.executable, "-S", "-c", TAKE_A_TENTH]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as task:
        try:
            assert task.stdout.readline() == b"\n"
            yield
        finally:
            task.kill()


@contextmanager
def running(ctl, *arguments, **options):
    with ctl.start("probe", *arguments, *GENTLY, "--duration", "1m", "--json", **options) as process:
        try:
            yield process
        finally:
            process.kill()


def probed(ctl, *arguments):
    """A stall, or another test's loop, can take all of a short run."""
    return first_usable(lambda: ctl.json("probe", *arguments),
                        lambda result: all(series["count"] for series in result["series"]), "samples in each series")


def children_of(process):
    return [int(pid) for pid in subprocess.run(["pgrep", "-P", str(process.pid)], capture_output=True).stdout.split()]


def has_ended(pid):
    try:
        return "(zombie)" in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return True


def no_realtime():
    resource.setrlimit(resource.RLIMIT_RTPRIO, (0, 0))


@pytest.mark.threaded
@each_probe
def test_every_view_reads_a_probes_result(ctl, probe):
    result = probed(ctl, probe, *PROBES[probe], *GENTLY, "--duration", "300ms", "--label", "<x>",
                    "--output", "run.json")
    assert result == json.loads((ctl.folder / "run.json").read_text())
    assert (result["kind"], result["label"], result["conditions"]["cpus"]) == (probe, "<x>", str(CPU))
    assert [(series["name"], series["cpu"]) for series in result["series"]] == [(name, CPU) for name in SERIES[probe]]
    line = {"noise": r"^lost +[\d.]+%", "cache": r"^mean cycles\b", "switch": r"^bare calls\b.* [\d.]+[nu]s"}[probe]
    assert re.search(line, ctl("show", "run.json").stdout, re.M)
    assert re.search(line, ctl("compare", "run.json", "./run.json").stdout, re.M)
    ctl("check", "run.json", "--limit", "max=1m", "--allow-partial")  # On a busy machine it may skip alarms.
    ctl("check", "run.json", "--limit", "max=1ns", status=1)
    ctl("report", "run.json", "--output", "run.html")
    assert {"noise": "gaps per second", "cache": "mean cycles, cold", "switch": "bare calls, pipe"}[probe] in (
        ctl.folder / "run.html").read_text()


@each_probe
def test_a_probe_shows_progress_and_keeps_its_result_on_ctrl_c(ctl, probe):
    terminal, line = pty.openpty()
    flags = ["--processes"] * (probe == "switch")
    with running(ctl, probe, *PROBES[probe], *flags, stderr=line, start_new_session=True) as process:
        os.close(line)
        shown = b""
        while not re.search(rb"\x1b\[K\d+s: [^\r]*[1-9]", shown):
            shown += os.read(terminal, 4096)
        os.killpg(process.pid, signal.SIGINT)
        result = json.loads(process.communicate(timeout=30)[0])
    os.close(terminal)
    assert process.returncode == 0 and result["duration_ns"] < 60e9
    assert sum(series["count"] for series in result["series"]) > 0


@pytest.mark.optimised
@each_probe
def test_without_privileges_a_probe_runs_and_says_so(ctl, probe):
    arguments = ("probe", probe, *PROBES[probe], "--duration", "200ms")
    result = ctl.json(*arguments, prefix=UNPRIVILEGED, preexec_fn=no_realtime)
    assert result["conditions"]["policy"] == "other" and "CAP_SYS_NICE" in "".join(result["warnings"])
    assert ctl(*arguments, "--strict", status=3, prefix=UNPRIVILEGED, preexec_fn=no_realtime).stdout == ""


@pytest.mark.optimised
@needs_realtime
@pytest.mark.alone
def test_a_task_that_takes_a_tenth_raises_the_loss_by_ten_percent(ctl):
    def figures():
        return probed(ctl, "noise", "--cpus", CPU, "--priority", 2, "--duration", "300ms", "--no-trace")["figures"]

    quiet, loaded = [], []
    for _ in range(7):
        quiet.append(figures()["lost_percent"])
        with planted_task():
            loaded.append(figures()["lost_percent"])
    # The machine's own stalls only add to a loss.
    assert min(loaded) - min(quiet) == pytest.approx(10, abs=2), (quiet, loaded)


@needs_realtime
@pytest.mark.alone
def test_the_trace_names_the_planted_task_and_accounts_for_all_the_loss(ctl):
    def attempt():
        with planted_task():
            return ctl.json("probe", "noise", "--cpus", CPU, "--priority", 2, "--duration", "600ms")

    result = first_usable(attempt, lambda run: 0 < (run["series"][0]["max_ns"] or 0) < 10e6, "no long stall", 15)
    if not result["conditions"]["tracing"]:
        pytest.skip(result["warnings"][-1])
    shares = {(one["kind"], one["name"]): one["lost_percent"] for one in result["figures"]["sources"]}
    assert shares["task", "planted"] == pytest.approx(10, abs=3)
    assert sum(shares.values()) == pytest.approx(result["figures"]["lost_percent"], rel=0.001)


def test_noise_rests_and_its_figures_agree_with_its_histograms(ctl):
    result = probed(ctl, "noise", "--priority", 1, "--duration", "400ms", "--no-trace", "--threshold", "2us",
                    "--project-hz", 10000)
    assert [one["cpu"] for one in result["figures"]["cpus"]] == CPUS and not result["conditions"]["tracing"]
    for series, figures in zip(result["series"], result["figures"]["cpus"]):
        lost_ns = series["count"] * (series["mean_ns"] or 0)
        assert figures["lost_percent"] == pytest.approx(100 * lost_ns / figures["observed_ns"])
        assert figures["observed_ns"] - lost_ns < 0.85 * result["duration_ns"]
        assert series["stage"] == "gap" and series["min_ns"] >= 1990 and series["max_ns"] == figures["max_gap_ns"]
        if figures["tick_cost_ns"] is None:
            assert "no projection" in result["warnings"][-1]
        else:
            assert figures["projected_lost_percent"] > figures["lost_percent"]
    assert result["figures"]["sources"][0]["count"] > 0


def noise_result(path, *gaps_of_cpus, observed_ns=10**9):
    """Each CPU has this many gaps of that many microseconds."""
    all_series = [same_samples(us, count, name="noise", stage="gap", cpu=cpu) if count else
                  {"name": "noise", "stage": "gap", "cpu": cpu, "count": 0, "buckets": []}
                  for cpu, (count, us) in enumerate(gaps_of_cpus)]
    cpus = [{"cpu": cpu, "observed_ns": observed_ns} for cpu in range(len(all_series))]
    return write_result(path, *all_series, kind="noise", conditions={"threshold_ns": 500},
                        figures={"observed_ns": observed_ns * len(cpus), "cpus": cpus})


@pytest.mark.parametrize("before, after, verdict, reason", [
    ((2000, 15), (20_000, 6), "worse", "higher at time lost"),
    ((2000, 15), (8000, 15), "worse", "higher at time lost"),
    ((2000, 15), (0, 0), "better", "lower at time lost"),
    ((20_000, 6), (2000, 15), "mixed", "lower at time lost, but higher at p50"),
    ((2000, 15), (2100, 15), "inconclusive", "identical runs"),
    ((2, 15), (8, 15), "inconclusive", "identical runs"),
])
def test_the_verdict_on_noise_goes_by_the_time_lost(ctl, before, after, verdict, reason):
    two_runs = noise_result(ctl.folder / "a.json", before, before), noise_result(ctl.folder / "b.json", after, after)
    two_cpus = noise_result(ctl.folder / "c.json", before, after), "--series", "cpu0", "--series", "cpu1"
    for arguments in (two_runs, two_cpus):
        comparison, = ctl.json("compare", *arguments)["comparisons"]
        assert comparison["verdict"] == verdict and reason in comparison["reason"]


def test_a_cpu_without_a_gap_passes_any_limit_from_the_threshold_up(ctl):
    quiet = noise_result(ctl.folder / "quiet.json", (0, 0))
    ctl("check", quiet, "--limit", "max=500ns,p99=1us")
    ctl("compare", noise_result(ctl.folder / "noisy.json", (2000, 15)), quiet, "--max-regression", "max=10%")
    assert "--threshold" in ctl("check", quiet, "--limit", "max=400ns", status=1).stdout
    unwatched = noise_result(ctl.folder / "unwatched.json", (0, 0), observed_ns=0)
    assert "no samples" in ctl("check", unwatched, "--limit", "max=1s", status=1).stdout


@pytest.mark.parametrize("source", [("host",), ("sim", "--alarm", "heartbeat"), ("sim", "--alarm", "strobe")])
def test_warm_and_cold_alarms_take_turns_on_any_source(ctl, source):
    # Away from the loops of the other tests, or above them: under one, no alarm can be prepared for.
    result = probed(ctl, "cache", "--source", *source, "--cpus", CPUS[0], "--priority", 2, "--evict", "1M",
                    "--period", "10ms", "--duration", "400ms")
    warm, cold = result["series"]
    assert (result["source"], result["simulated"]) == (source[0], source[0] == "sim")
    assert cold["count"] - warm["count"] in (0, 1)
    if hz := result["figures"]["counter_hz"]:
        assert result["figures"]["mean_cycles"]["cold"] == pytest.approx(cold["mean_ns"] * hz / 1e9, rel=0.01)


@pytest.mark.parametrize("probe", ["cache", "switch"])
def test_named_cpus_take_turns(ctl, probe):
    result = ctl.json("probe", probe, *PROBES[probe], "--priority", 1, "--cpus", ",".join(map(str, CPUS[:2])),
                      "--duration", "300ms")
    assert [(one["cpu"], one["name"]) for one in result["series"]] == [
        (cpu, name) for cpu in CPUS[:2] for name in SERIES[probe]]


@needs_realtime
@pytest.mark.threaded
@pytest.mark.parametrize("flags", [("--tasks", 5), ("--tasks", 3, "--processes")])
def test_each_sample_is_one_switch_by_the_kernels_count(ctl, flags):
    def attempt():
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        # Above the loops of the other tests here, which would otherwise get a turn at each yield.
        result = ctl.json("probe", "switch", *flags, "--cpus", CPU, "--priority", 4, "--duration", "300ms")
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return result, after.ru_nvcsw + after.ru_nivcsw - before.ru_nvcsw - before.ru_nivcsw

    result, switches = first_usable(attempt, lambda run: all(series["count"] for series in run[0]["series"]),
                                    "samples of each method")
    samples = samples_in(result)
    assert 0 < samples <= switches < samples * 1.1 + 2000
    assert result["figures"]["alternated_percent"] == {"yield": 100, "futex": 100, "pipe": 100}
    assert all(ns > 0 for ns in result["figures"]["bare_calls_ns"].values())


@pytest.mark.optimised
def test_the_working_set_is_a_part_of_each_switch(ctl):
    def quickest_ns(size):
        result = first_usable(
            lambda: ctl.json("probe", "switch", *GENTLY, "--duration", "100ms", "--working-set", size), samples_in,
            "a sample")
        return min(series["min_ns"] for series in result["series"] if series["count"])

    # No CPU writes to 65,536 cache lines in 10 us.
    assert quickest_ns("4M") > quickest_ns("0") + 10_000


@pytest.mark.parametrize("victim", ["the probe", "one task"])
def test_no_process_is_left_when_one_is_killed(ctl, victim):
    with running(ctl, "switch", "--processes", "--tasks", 4) as process:
        assert "4 processes" in process.stderr.readline()
        tasks = children_of(process)
        assert len(tasks) == 3
        os.kill(process.pid if victim == "the probe" else tasks[0], signal.SIGKILL)
        errors = process.communicate(timeout=30)[1]
    wait_for(lambda: all(map(has_ended, tasks)), "the tasks to end")
    assert victim == "the probe" or (process.returncode == 3 and f"process {tasks[0]} " in errors)


@pytest.mark.parametrize("arguments, message", [
    ([], "noise, cache, switch"),
    (["noise", "--duration", "10"], "10s"),
    (["noise", "--cpus", "8000"], "CPU 8000"),
    (["noise", "--output", "missing/run.json"], "missing"),
    (["noise", "--project-hz", "1kHz"], "100000"),
    (["cache", "--source", "host", "--period", "10us", "--evict", "16M"], "smaller --evict"),
    (["cache", "--source", "host", "--period", "1s", "--evict", "1M", "--duration", "2s"], "4s or more"),
    (["cache", "--cpus", f"{CPU},8000"], "CPU 8000"),
    (["switch", "--tasks", "1"], "256"),
    (["switch", "--tasks", "200", "--working-set", "64M"], "1G in all"),
])
def test_bad_usage_of_a_probe_is_refused_at_once(ctl, arguments, message):
    done = ctl("probe", *arguments, status=2)
    assert message in done.stderr and len(done.stderr.splitlines()) == 1
