"""What a result records of the machine and its tuning, held against the kernel's own files."""
import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from live import HOST, samples_in, saved_runs, wait_for_samples
from programs import CPUS, wait_for

TUNINGS = ["kernel_parameters", "preemption", "boot_preemption", "isolated_cpus", "nohz_full_cpus",
           "sched_rt_runtime_us", "sched_rt_period_us", "fair_server_runtime_ns", "fair_server_period_ns"]


def steal_ns(cpu):
    [line] = (line for line in Path("/proc/stat").read_text().splitlines() if line.startswith(f"cpu{cpu} "))
    return int(line.split()[8]) * 10**9 // os.sysconf("SC_CLK_TCK")


def test_a_run_records_the_tuning_and_its_own_steal_time(ctl):
    before = steal_ns(CPUS[-1])
    conditions = ctl.json("measure", "--source", "host", "--duration", "100ms", "--cpus", CPUS[-1])["conditions"]
    assert {*TUNINGS, "smi_count"} <= set(conditions)
    assert 0 <= (conditions["steal_ns"] or 0) <= steal_ns(CPUS[-1]) - before
    assert conditions["sched_rt_runtime_us"] == int(Path("/proc/sys/kernel/sched_rt_runtime_us").read_text())
    assert conditions["isolated_cpus"] == Path("/sys/devices/system/cpu/isolated").read_text().strip()
    assert (conditions["host"], conditions["kernel"]) == (os.uname().nodename, os.uname().release)
    assert not re.search(r"\b(root|console|BOOT_IMAGE)=", conditions["kernel_parameters"])


def restart_with_checkpoint(ctl, daemon, edit):
    first = daemon(*HOST)
    wait_for_samples(first)
    first.stop()
    checkpoint = ctl.state_dir / "live.json"
    run = json.loads(checkpoint.read_text())
    edit(run["conditions"])
    checkpoint.write_text(json.dumps(run))
    return run, daemon(*HOST)


@pytest.mark.parametrize("key, value", [("host", "elsewhere"), ("kernel_parameters", "isolcpus=4000")])
def test_a_checkpoint_of_another_host_or_tuning_is_not_continued(ctl, daemon, key, value):
    _, running = restart_with_checkpoint(ctl, daemon, lambda conditions: conditions.update({key: value}))
    [saved] = saved_runs(ctl)
    running.await_log(f"saved the last run as {saved['name']}, because {key} changed")


def test_a_checkpoint_without_the_tunings_is_continued(ctl, daemon):
    old, running = restart_with_checkpoint(ctl, daemon, lambda conditions: [conditions.pop(key) for key in TUNINGS])
    wait_for_samples(running, samples_in(old) + 1)
    live = ctl.json("histogram")
    assert (live["started"], ctl.json("list")) == (old["started"], [])
    assert live["conditions"]["kernel_parameters"] is not None


@pytest.fixture
def debugfs(ctl):
    """The scheduler's folder in a stand-in for debugfs, and a prefix that runs a program with it."""
    folder = ctl.state_dir.parent / "debug"
    (folder / "sched").mkdir(parents=True)
    prefix = ["unshare", "--mount", "sh", "-c", f'mount --bind {folder} /sys/kernel/debug && exec "$@"', "sh"]
    if (done := subprocess.run([*prefix, "true"], capture_output=True, text=True)).returncode != 0:
        pytest.skip(f"nothing can be mounted: {done.stderr.strip()}")
    return folder / "sched", prefix


def test_switching_the_preemption_mode_starts_a_new_run_at_once(ctl, daemon, debugfs):
    scheduler, prefix = debugfs
    (scheduler / "preempt").write_text("(none) voluntary full\n")
    running = daemon(*HOST, prefix=prefix)
    wait_for_samples(running)
    (scheduler / "next").write_text("none voluntary (full)\n")
    (scheduler / "next").replace(scheduler / "preempt")
    saved_runs(ctl)
    running.await_log('preemption changed from "none" to "full"')


def test_a_sampler_that_uses_what_the_fair_server_leaves_is_warned_of(ctl, debugfs, realtime):
    scheduler, prefix = debugfs
    server = scheduler / f"fair_server/cpu{CPUS[-1]}"
    server.mkdir(parents=True)
    (server / "runtime").write_text("99990000\n")
    (server / "period").write_text("100000000\n")
    result = ctl.json("measure", "--source", "host", "--period", "100us", "--duration", "200ms", "--cpus", CPUS[-1],
                      prefix=prefix)
    assert [warning for warning in result["warnings"] if "throttling" in warning and "fair_server" in warning]


@pytest.mark.optimised
@pytest.mark.alone
def test_throttling_is_named_and_not_the_task_that_ran_meanwhile(ctl, daemon, tracefs, realtime):
    if [found for found in ctl.json("doctor", status=None)["findings"]
            if (found["topic"], found["level"]) == ("throttling", "ok")]:
        pytest.skip("this kernel does not throttle")
    wait_for_samples(daemon("--source", "host", "--period", "1ms", "--cpus", CPUS[-1], "--spike", "10ms"))
    # The real-time loop is below the sampler, so it delays that only by bringing on the throttling.
    loop = ["taskset", "-c", str(CPUS[-1]), "sh", "-c", "while :; do :; done"]
    loops = [subprocess.Popen(["timeout", "10", *policy, *loop]) for policy in ([], ["chrt", "-f", "1"])]
    try:
        wait_for(lambda: "throttling: real-time tasks were paused" in ctl("spikes").stdout, "a throttled sample")
    finally:
        for one in loops:
            one.terminate()
            one.wait()
    # A stall of the machine is charged to whatever ran, which is mostly the real-time loop.
    assert [one for one in ctl.json("spikes")["culprits"]
            if (one["kind"], one["name"]) == ("task", "sh") and one.get("priority") != 1] == []
