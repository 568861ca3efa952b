import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import planted
import pytest
from live import HOST, wait_for_more_samples, wait_for_samples
from programs import BC635D, CPUS, wait_for

pytestmark = pytest.mark.skipif(subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode != 0,
                                reason="stacks take root")


def start(daemon, *flags, **options):
    running = daemon(*flags, **options)
    wait_for_samples(running)
    if running.request("histogram")["result"]["conditions"]["tracing"] is not True:
        pytest.skip("there is no trace")
    return running


def plant_polls(ctl, count):
    conditions = ctl.json("histogram")["conditions"]
    if (conditions.get("preemption") or conditions.get("boot_preemption")) not in ("none", "voluntary"):
        pytest.skip("this kernel may preempt poll()")
    return planted.plant("poll", count)


def stacks_of(result, plant):
    """For each spike that it caused, the stack of the largest cause if that is the planted task."""
    causes = [spike["causes"][0] for spike in plant.caused(result["spikes"])]
    # The hypervisor's stalls are not its doing, wherever they fall.
    return [cause.get("stack") or [] if cause.get("pid") == plant.pid else []
            for cause in causes if cause["kind"] != "unseen"]


@pytest.mark.alone
@pytest.mark.parametrize("source", ["host", pytest.param("sim", marks=pytest.mark.optimised)])
def test_a_spinning_task_shows_its_function_and_its_callers(ctl, daemon, source):
    start(daemon, "--source", source, "--period", "1ms", "--cpus", CPUS[-1], "--spike", "1ms")
    plant = planted.plant("spin", 70)
    result = ctl.json("histogram")
    stacks = stacks_of(result, plant)
    shown = [stack for stack in stacks if planted.SPIN_FUNCTION in stack[:4] and "main" in stack]
    assert len(stacks) >= 10 and len(shown) >= 0.9 * len(stacks), stacks
    assert result["conditions"]["stacks"] is True
    assert all(cause["pid"] == plant.pid for spike in result["spikes"] for cause in spike["causes"]
               if planted.SPIN_FUNCTION in (cause.get("stack") or []))


@pytest.mark.alone
@pytest.mark.optimised
def test_a_long_poll_shows_in_the_kernel_and_in_the_program(ctl, daemon):
    start(daemon, *HOST, "--spike", "200us")
    plant = plant_polls(ctl, 120)
    stacks = stacks_of(ctl.json("histogram"), plant)
    shown = [stack for stack in stacks if "do_sys_poll" in stack]
    assert len(stacks) >= 10 and len(shown) >= 0.9 * len(stacks), stacks
    assert any(stack.index("do_sys_poll") < stack.index("poll") < stack.index("main")
               for stack in shown if "main" in stack)
    assert not any(re.search("hrtimer|perf_|sysvec|ffff", frame) for stack in shown for frame in stack), shown


# Prints the kernel's counts of interrupts 0.2 s into a stall, and 0.4 s later.
LONG_STALL = """
import os, sys, time
def spin(seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        sum(range(1000))
    return open("/proc/interrupts").read()
os.unlink(sys.argv[1])
os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(99))
print(spin(0.2), spin(0.4))
"""


@pytest.mark.alone
@pytest.mark.optimised
@pytest.mark.skipif(len(CPUS) < 2 or os.uname().machine != "x86_64", reason="needs two x86-64 CPUs")
def test_one_long_stall_slows_the_guard_and_is_named_though_its_program_has_gone(ctl, daemon, realtime):
    program = shutil.copy(Path(sys.executable).resolve(), ctl.folder / "short-lived")
    start(daemon, "--source", "host", "--period", "100us", "--cpus", CPUS[-1], "--spike", "100us")
    counts = subprocess.check_output(["taskset", "-c", str(CPUS[-1]), program, "-Sc", LONG_STALL, program], text=True,
                                     env={**os.environ, "PYTHONHOME": sys.base_prefix})
    first, last = (int(row.split()[CPUS[-1]]) for row in re.findall(r"^ *LOC:(.*)", counts, re.M))
    # The tick makes at most 400, and a guard that was left alone would add 2,000.
    assert first < last < first + 1000
    worst = wait_for(lambda: [one for one in ctl.json("spikes")["worst"] if one["latency_ns"] > 5 * 10**8], "the spike")
    assert worst[0]["causes"][0]["name"] == "short-lived"
    assert "PyEval_EvalCode" in worst[0]["causes"][0]["stack"], worst[0]


@pytest.mark.alone
@pytest.mark.optimised
def test_without_symbols_no_address_is_kept_and_a_warning_says_why(ctl, daemon):
    start(daemon, *HOST, "--spike", "100us", "--strict", prefix=["setpriv", "--bounding-set=-syslog"])
    plant = plant_polls(ctl, 30)
    result = ctl.json("histogram")
    if not any("kptr_restrict" in warning for warning in result["warnings"]):
        assert "ffff" in subprocess.getoutput("setpriv --bounding-set=-syslog tail -1 /proc/kallsyms")
        pytest.skip("this kernel shows its addresses to anyone")
    assert not re.search("ffff[0-9a-f]{12}|do_sys_poll", str(result["spikes"]) + str(result["culprits"]))
    assert ["[kernel]", "poll"] in [stack[:2] for stack in stacks_of(result, plant)]


@pytest.mark.optimised
def test_without_perf_events_spikes_keep_their_causes(ctl):
    refusing = ["strace", "-o", "/dev/null", "-e", "trace=perf_event_open", "-e", "inject=perf_event_open:error=ENOSYS"]
    result = ctl.json("measure", *HOST, "--duration", "50ms", "--spike", "1us", "--strict", prefix=refusing)
    assert (result["conditions"]["tracing"], result["conditions"]["stacks"]) == (True, False)
    assert any("without stacks" in warning and "CONFIG_PERF_EVENTS" in warning for warning in result["warnings"])
    assert all(spike["causes"] and not spike["causes"][0].get("stack") for spike in result["spikes"])


@pytest.mark.threaded
def test_there_is_no_guard_until_a_reload_asks_for_spikes(ctl, daemon):
    def stacks_after(spike):
        (ctl.folder / "a.toml").write_text(f'spike = "{spike}"\n')
        subprocess.run([BC635D, "--reload"], env=ctl.env, capture_output=True, check=True)
        wait_for_more_samples(running, 60)
        return ctl.json("histogram")["conditions"].get("stacks")

    (ctl.folder / "a.toml").write_text("")
    running = daemon(*HOST, "--config", "a.toml")
    maps = Path(f"/proc/{running.process.pid}/maps")
    assert "perf_event" not in maps.read_text()
    assert [stacks_after(spike) for spike in ("1us", "off", "5us")] == [True, None, True]
    assert maps.read_text().count("perf_event") == 1
