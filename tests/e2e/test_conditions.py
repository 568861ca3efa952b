"""What a result records of the machine and its tuning, held against the kernel's own files."""
import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from live import HOST, samples_in, wait_for_samples
from programs import CPUS
from test_spikes import tracefs  # noqa: F401

TUNINGS = ["kernel_parameters", "preemption", "boot_preemption", "isolated_cpus", "nohz_full_cpus",
           "sched_rt_runtime_us", "sched_rt_period_us", "fair_server_runtime_ns", "fair_server_period_ns"]
needs_fair_server = pytest.mark.skipif(tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) < (6, 12),
                                       reason="the fair server came with Linux 6.12")


def steal_ns(cpu):
    [line] = (line for line in Path("/proc/stat").read_text().splitlines() if line.startswith(f"cpu{cpu} "))
    return int(line.split()[8]) * 10**9 // os.sysconf("SC_CLK_TCK")


def test_a_run_records_the_tuning_and_its_own_steal_time(ctl):
    before = steal_ns(CPUS[-1])
    conditions = ctl.json("measure", "--duration", "100ms", "--cpus", CPUS[-1])["conditions"]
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
    [saved] = ctl.json("list")
    assert f"saved the last run as {saved['name']}, because {key} changed" in running.log


def test_a_checkpoint_without_the_tunings_is_continued(ctl, daemon):
    old, running = restart_with_checkpoint(ctl, daemon, lambda conditions: [conditions.pop(key) for key in TUNINGS])
    wait_for_samples(running, samples_in(old) + 1)
    live = ctl.json("histogram")
    assert (live["started"], ctl.json("list")) == (old["started"], [])
    assert live["conditions"]["kernel_parameters"] is not None


@needs_fair_server
@pytest.mark.optimised
@pytest.mark.alone
def test_the_fair_server_is_named_and_not_the_task_that_it_runs(ctl, tracefs):  # noqa: F811
    with subprocess.Popen(["taskset", "-c", str(CPUS[-1]), "timeout", "30", "sh", "-c", "while :; do :; done"]) as busy:
        try:
            result = ctl.json("measure", "--period", "10us", "--spike", "40ms", "--duration", "2200ms",
                              "--cpus", CPUS[-1])
        finally:
            busy.terminate()
    chief = [spike["causes"][0] for spike in result["spikes"]]
    if result["conditions"]["policy"] != "fifo" or all(cause["kind"] not in ("task", "throttling") for cause in chief):
        pytest.skip("no real-time sampler filled its CPU for long enough to be throttled")
    assert "throttling" in [cause["kind"] for cause in chief] and "sh" not in [cause["name"] for cause in chief]
    assert [warning for warning in result["warnings"] if "throttling" in warning and "fair_server" in warning]
