import json
import re
import subprocess
import time

import planted
import pytest
from live import HOST, wait_for_samples
from planted import PLANTED_CPU, plant, unix_ns
from programs import UNPRIVILEGED
from starving import starved
from tracing import in_tracefs, mounting

ON_PLANTED_CPU = ("--source", "host", "--cpus", PLANTED_CPU)
traced = pytest.mark.usefixtures("tracefs")


def owners_in(spike, name):
    return " ".join(cause.get("owner") or "" for cause in spike["causes"] if cause["name"] == name)


def assert_nine_in_ten(spikes, is_named):
    missed = [spike for spike in spikes if not is_named(spike)]
    print(f"{len(spikes) - len(missed)} of {len(spikes)} are named")
    assert len(spikes) >= 20 and len(missed) <= 0.1 * len(spikes), (len(spikes), len(missed), json.dumps(missed[:3]))


@traced
@pytest.mark.optimised
@pytest.mark.alone
def test_the_task_that_armed_thousands_of_timers_is_their_owner(ctl, daemon):
    wait_for_samples(daemon(*ON_PLANTED_CPU, "--period", "200us", "--spike", "200us"))
    timers = plant("timers", 50)
    owner = re.compile(rf"timerfd_tmrproc \d+ times, armed by planted-timers \[{timers.pid}\]")
    assert_nine_in_ten(timers.caused(ctl.json("histogram")["spikes"]),
                       lambda spike: owner.search(owners_in(spike, "local timer")))


@traced
@pytest.mark.optimised
@pytest.mark.alone
def test_the_task_that_unmaps_on_another_cpu_is_the_sender(daemon):
    command = planted.command("unmap", 200)
    running = daemon(*ON_PLANTED_CPU, "--period", "100us", "--spike", "1us")
    wait_for_samples(running)
    spikes, senders = {}, {}
    for _ in range(10):
        with open(running.log_path.with_name("planted.json"), "w+") as log:
            with subprocess.Popen(command, stdout=log) as process:
                # These spikes are small, so they are kept only while they are among the latest.
                while process.poll() is None:
                    time.sleep(0.01)
                    spikes.update({spike["time"]: spike for spike in running.request("spikes")["spikes"]["spikes"]})
            log.seek(0)
            unmap = planted.Planted(**json.load(log))
        for spike in unmap.caused_by_ipi(list(spikes.values())):
            senders[spike["time"]] = f"planted-unmap [{unmap.pid}] on CPU {command[-1]}"
        if len(senders) >= 20:
            break
    if len(senders) < 20 <= len(spikes):
        pytest.skip("shootdowns are too short here to tell from the planted task's own log which alarms they delayed")
    assert_nine_in_ten([spikes[moment] for moment in senders],
                       lambda spike: senders[spike["time"]] in owners_in(spike, "function call IPI"))


@traced
@pytest.mark.optimised
@pytest.mark.alone
def test_stop_at_ends_the_run_and_saves_a_trace_that_holds_the_planted_task(ctl):
    (ctl.folder / "bc635-trace-1.dat").write_text("the user's")
    # Longer than any stall of a hypervisor.
    with ctl.start("measure", *HOST, "--duration", "1m", "--stop-at", "700ms", "--json") as run:
        assert "measuring" in run.stderr.readline()
        with starved():
            time.sleep(0.75)
        result = json.loads(run.communicate()[0])
    assert run.returncode == 1 and result["complete"] is False
    spike, = result["spikes"]
    assert spike["latency_ns"] == result["series"][0]["max_ns"] > 700_000_000
    accounted_ns = (result["series"][0]["count"] + result["series"][0]["missed"]) * 1_000_000
    assert abs(result["duration_ns"] - accounted_ns) < 200_000_000
    assert (ctl.folder / "bc635-trace-1.dat").read_text() == "the user's"
    saved = ctl.folder / "bc635-trace-2.dat"
    assert f"trace-cmd report {saved}" in result["warnings"][-1] and saved.stat().st_mode & 0o777 == 0o600

    report = subprocess.run(["trace-cmd", "report", "--cpu", str(PLANTED_CPU), saved], capture_output=True, text=True,
                            check=True).stdout.splitlines()
    switches = [line for line in report if " sched_switch:" in line]
    assert any(f":{spike['causes'][0]['pid']} [0]" in line for line in switches), switches[-5:]
    # It stopped with that sample, before the sampler left the CPU.
    assert f"==> bc635/{PLANTED_CPU}:" in switches[-1]
    assert any("function=hrtimer_wakeup" in line for line in report)


def test_stop_at_without_rights_still_stops_and_a_run_below_it_is_whole(ctl):
    hidden = [*(mounting("tmpfs") if in_tracefs("true").returncode == 0 else []), *UNPRIVILEGED]
    result = ctl.json("measure", *HOST, "--duration", "1m", "--spike", "1s", "--stop-at", "1us", prefix=hidden,
                      status=1)
    assert len(result["spikes"]) == 1 and result["complete"] is False
    assert "no trace was saved" in result["warnings"][-1]
    assert ctl.json("measure", *HOST, "--duration", "20ms", "--stop-at", "1h")["complete"] is True
    assert not list(ctl.folder.glob("*.dat"))
    assert "--spike" in ctl("measure", "--trace-mark", status=2).stderr
    marking = ctl.json("measure", *HOST, "--duration", "20ms", "--spike", "1h", "--trace-mark", prefix=hidden)
    assert any("--trace-mark" in warning for warning in marking["warnings"])


@traced
def test_trace_mark_writes_each_spike_to_the_top_level_trace(ctl):
    if in_tracefs("cat tracing_on").stdout != "1\n":
        pytest.skip("the top-level trace is off")
    result = ctl.json("measure", *HOST, "--duration", "10ms", "--spike", "1us", "--trace-mark")
    marks = in_tracefs("cat trace").stdout
    assert result["spikes"]
    for spike in result["spikes"]:
        assert (f"bc635 spike: cpu={spike['cpu']} stage=user latency_ns={spike['latency_ns']} "
                f"unix_ns={unix_ns(spike['time'])} ") in marks


@traced
@pytest.mark.optimised
@pytest.mark.parametrize("options", ["rw", "ro"])
def test_marks_that_cannot_be_written_get_a_warning_and_leave_the_causes(ctl, options):
    # Like a trace that is off, /dev/full can be opened and takes nothing.
    (ctl.folder / "marker").touch()
    marker = "/dev/full" if options == "rw" else ctl.folder / "marker"
    cover = f'mount --bind -o {options} {marker} /sys/kernel/tracing/trace_marker && exec "$@"'
    result = ctl.json("measure", *HOST, "--duration", "10ms", "--spike", "1us", "--trace-mark",
                      prefix=[*mounting("tracefs"), "sh", "-c", cover, "sh"])
    warning, = (warning for warning in result["warnings"] if "--trace-mark" in warning)
    assert ("tracing_on" if options == "rw" else "trace_marker") in warning
    assert result["conditions"]["tracing"] is True and all(spike["causes"] for spike in result["spikes"])


@traced
@pytest.mark.optimised
def test_in_a_pid_namespace_nothing_is_blamed_and_a_warning_names_the_fix(ctl):
    result = ctl.json("measure", *HOST, "--duration", "10ms", "--spike", "1us",
                      prefix=["unshare", "--pid", "--fork", "--mount-proc"])
    assert result["conditions"]["tracing"] is False and result["conditions"]["stacks"] is False
    assert any("--pid=host" in warning for warning in result["warnings"])
    assert result["spikes"] and not any(spike.get("causes") for spike in result["spikes"])
