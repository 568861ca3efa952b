"""An application's own loop, through the shared library."""
import errno
import json
import os
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import pytest
from live import saved_runs, status_of
from metrics import prometheus_program, scrape
from planted import PLANTED_CPU, plant
from programs import BUILD, CPUS, suspend, wait_for
from results import series, write_result

EXAMPLE = BUILD / "tests/control_loop"
QUIET = ("--source", "host", "--period", "100ms", "--cpus", CPUS[0], "--priority", 0)
MILLISECOND = 10**6
# With this period, a program that waits for its next order does not hang.
HOUR = 3600 * 10**9


@pytest.fixture
def program(ctl):
    """Starts a scripted_loop, and gives a function that sends it an order and returns its answer."""
    started = []

    def start(*arguments, **options):
        process = subprocess.Popen(arguments or [BUILD / "tests/scripted_loop"], stdin=subprocess.PIPE,
                                   stdout=subprocess.PIPE, text=True, cwd=ctl.folder, **{"env": ctl.env, **options})
        started.append(process)

        def order(*words):
            print(*words, file=process.stdin, flush=True)
            return int(process.stdout.readline())

        order.process = process
        order.kill = lambda: (process.kill(), process.wait())
        return order

    yield start
    for process in started:
        process.kill()
        process.communicate()


def looping(program, name, cycles, period=HOUR, output=""):
    app = program()
    assert app("open", name, period, output) == 0
    app("cycles", cycles, 20_000)
    return app


def live(ctl, name):
    return ctl.json("histogram", "--measurement", name)


def counts(result):
    return [(series["count"], series["missed"]) for series in result["series"]]


def await_state(running, name, state):
    wait_for(lambda: running.request("status", measurement=name).get("status", {}).get("state") == state, state)


def test_without_a_daemon_the_example_writes_a_whole_result(ctl):
    subprocess.run([EXAMPLE, "200", "60", "run.json"], env=ctl.env, cwd=ctl.folder, check=True)
    result = ctl.json("show", "run.json")
    latency, runtime = result["series"]
    assert [(one["name"], one["stage"]) for one in result["series"]] == [("latency", "user"), ("runtime", "unknown")]
    assert counts(result) == [(200, 0)] * 2 and result["complete"]
    assert latency["max_ns"] >= 59 * MILLISECOND and runtime["max_ns"] >= 60 * MILLISECOND
    assert result["figures"]["deadline_misses"] >= 59
    assert sum(slot[1] for slot in latency["timeline"]["slots"]) == 200
    ctl("check", "run.json", "--limit", "max=50ms", status=1)
    assert os.listdir(ctl.folder) == ["run.json"]


def test_bad_options_are_refused_at_the_start(ctl, program):
    app = program()
    for name, period in (("live", HOUR), ("../x", HOUR), ("x" * 101, HOUR), ("x", 0), ("x", -1), ("x", 25 * HOUR)):
        assert app("open", name, period) == -errno.EINVAL
    assert app("open", "x", HOUR, "missing/run.json") == -errno.ENOENT
    assert app("open", "x", HOUR, ".") == -errno.EISDIR
    assert (app("cycles", 3, 0), app("close")) == (3, 0)
    failed = subprocess.run([EXAMPLE, "1", "0", "missing/run.json"], env=ctl.env, capture_output=True, text=True)
    assert failed.returncode == 2 and "missing/run.json" in failed.stderr


@pytest.mark.optimised
def test_the_two_calls_make_no_system_call_and_fault_no_page(ctl, program):
    app = looping(program, "quiet", 0, output="run.json")
    assert app("sealed", 100_000) == 0
    assert app("close") == 0
    assert counts(ctl.json("show", "run.json")) == [(100_000, 0)] * 2


def test_a_run_has_every_sample_through_late_and_restarted_daemons_and_a_crash(ctl, daemon, program):
    app = looping(program, "servo", 50_000)
    running = daemon(*QUIET)
    await_state(running, "servo", "measuring")
    running.stop()
    app("cycles", 20_000, 0)
    running = daemon(*QUIET)
    await_state(running, "servo", "measuring")
    app("fork")
    app("cycles", 7, 0)
    app.kill()
    await_state(running, "servo", "gone")
    assert looping(program, "servo", 3)("close") == 0
    running.stop()

    running = daemon(*QUIET)
    result = live(ctl, "servo")
    assert counts(result) == counts(ctl.json("show", "history:servo:..")) == [(70_010, 0)] * 2
    ctl("check", "live:servo", "--limit", "max=1m")
    assert "servo" not in ctl("status", "--check", status=None).stderr
    assert [one["state"] for one in status_of(running)["measurements"]] == ["measuring", "closed"]
    assert "70,010" in ctl("watch", "--measurement", "servo", "--count", 1).stdout

    # Another period is another run.
    assert looping(program, "servo", 5, period=2 * HOUR)("close") == 0
    assert counts(live(ctl, "servo")) == [(5, 0)] * 2
    assert [run["count"] for run in saved_runs(ctl)] == [70_010]


def test_what_a_killed_daemon_had_not_stored_is_stated_as_lost(ctl, daemon, program):
    running = daemon(*QUIET)
    app, other = looping(program, "servo", 0), looping(program, "other", 0)
    wait_for(lambda: (ctl.state_dir / "loops/other.json").exists(), "the checkpoints")
    running.request("save", name="after-the-checkpoints")
    app("cycles", 100, 0)
    wait_for(lambda: counts(live(ctl, "servo"))[0] == (100, 0), "the samples")
    running.kill()
    app("cycles", 30, 0)
    assert other("close") == 0
    running = daemon(*QUIET)
    await_state(running, "servo", "measuring")
    assert counts(live(ctl, "servo")) == [(30, 100)] * 2
    assert looping(program, "other", 1)("close") == 0
    for name in ("servo", "other"):
        assert ctl.json("check", f"live:{name}", "--limit", "max=1m", status=None)["verdict"] == "unproven"


def test_a_hang_shows_everywhere_while_it_lasts_and_still_after_a_kill(ctl, daemon, program):
    running = daemon(*QUIET, "--metrics", "127.0.0.1:0")
    app = looping(program, "servo", 0, period=MILLISECOND)
    app("woke")
    await_state(running, "servo", "stalled")
    ctl("check", "live:servo", "--limit", "p99=100ms", status=1)
    assert "incident of servo: stall" in ctl("status", "--check", status=1).stderr
    page = scrape(running)
    assert page.total("latency_max_seconds", measurement="servo") >= 0.25
    assert (page.total("loop_open"), page.total("measuring", measurement="servo")) == (1, 0)
    app.kill()
    await_state(running, "servo", "gone")
    count, missed = counts(live(ctl, "servo"))[0]
    assert count == 1 and missed >= 250
    assert ctl.json("check", "live:servo", "--limit", "max=1m", status=None)["verdict"] == "unproven"


def test_a_hang_that_ends_in_close_does_not_vanish(ctl, daemon, program):
    running = daemon(*QUIET)
    working = looping(program, "working", 0, period=MILLISECOND, output="working.json")
    working("woke")
    idle = looping(program, "idle", 1, period=MILLISECOND, output="idle.json")
    for name, app in (("working", working), ("idle", idle)):
        await_state(running, name, "stalled")
        assert app("close") == 0
        await_state(running, name, "closed")
    for run in ("live:working", "working.json"):
        assert ctl.json("check", run, "--series", "latency", "--limit", "max=200ms", status=1)["verdict"] == "fail"
    for run in ("live:idle", "idle.json"):
        assert "closed long after" in " ".join(ctl.json("show", run)["warnings"])


@pytest.mark.alone
def test_a_planted_stall_has_its_full_length_its_cause_and_an_incident(ctl, daemon, tracefs):
    running = daemon(*QUIET, "--spike", "100ms", "--limit", "max=150ms", "--metrics", "127.0.0.1:0")
    # Pinned, since a CPU is traced only from some time after the loop is first seen on it.
    subprocess.run(["taskset", "-c", str(PLANTED_CPU), EXAMPLE, "400", "200", "run.json"], env=ctl.env, cwd=ctl.folder,
                   check=True)
    result, own = live(ctl, "control"), ctl.json("show", "run.json")
    for key in ("count", "buckets", "min_ns", "max_ns"):
        assert [one[key] for one in result["series"]] == [one[key] for one in own["series"]]
    assert result["figures"] == own["figures"]
    assert result["series"][0]["max_ns"] >= 199 * MILLISECOND
    assert ("control_loop", "the loop's own work") in [
        (cause["name"], cause.get("owner")) for spike in result["spikes"] for cause in spike["causes"]]
    page = scrape(running)
    assert page.total("samples_total", measurement="control") == page.total("loop_runtime_seconds_count") == 400
    assert page.total("loop_deadline_misses_total") == own["figures"]["deadline_misses"]
    assert page.values("measuring", measurement="control") == []
    subprocess.run([prometheus_program("promtool"), "check", "metrics"], input=page.text, text=True, check=True)
    running.stop()
    [incident] = [one for one in ctl.json("history", "--measurement", "control")["incidents"]
                  if (one["measurement"], one["kind"]) == ("control", "limit")]
    assert incident["max_ns"] == result["series"][0]["max_ns"] and incident["details"]["spikes"]


@pytest.mark.optimised
@pytest.mark.alone
def test_a_task_that_takes_the_loops_cpu_is_named(ctl, daemon, tracefs, realtime):
    running = daemon(*QUIET, "--spike", "2ms")
    placed = ["chrt", "-f", "50", "taskset", "-c", str(PLANTED_CPU)]
    with subprocess.Popen([*placed, EXAMPLE, "60000"], env=ctl.env) as example:
        try:
            await_state(running, "control", "measuring")
            spin = plant("spin", 40)
        finally:
            example.kill()
    caused = spin.caused(live(ctl, "control")["spikes"])
    named = [spike for spike in caused if spike["causes"][0]["name"] == spin.name]
    assert len(caused) >= 15 and len(named) >= 0.9 * len(caused), [spike for spike in caused if spike not in named]


@pytest.mark.parametrize("byte", [0, 0x5a, 0xff])
def test_scribbling_harms_only_its_own_loop(ctl, daemon, program, byte):
    running = daemon(*QUIET)
    good, bad = looping(program, "good", 10), looping(program, "bad", 10, output="bad.json")
    wait_for(lambda: counts(live(ctl, "bad")) == [(10, 0)] * 2, "the samples")
    assert bad("truncate") == -errno.EPERM
    assert bad("scribble", byte) > 0
    bad("cycles", 50_000, 0)
    await_state(running, "bad", "damaged")
    ctl("status", "--check", status=1)
    assert (bad("close"), good("cycles", 5, 0), good("close")) == (0, 5, 0)
    assert counts(live(ctl, "good")) == [(15, 0)] * 2
    assert not live(ctl, "bad")["complete"]
    assert sum(counts(ctl.json("show", "bad.json"))[0]) == 50_010
    assert ctl.json("show", "history:bad:..")["series"][0]["count"] == 10


def test_a_name_has_one_holder_also_across_a_reload(ctl, daemon, program):
    config = ctl.folder / "bc635d.toml"
    config.write_text('[[measurement]]\nname = "timer"\n')
    running = daemon(*QUIET, "--config", config)
    first, second = looping(program, "servo", 4), program()
    assert (second("open", "servo", HOUR), second("open", "timer", HOUR)) == (-errno.EBUSY, -errno.EEXIST)
    assert "'timer' of pid" in status_of(running)["warnings"][-1]

    config.write_text('[[measurement]]\nname = "servo"\n')
    assert "has a loop of that name open" in json.dumps(running.request("reload"))
    config.write_text('[[measurement]]\nname = "other"\n')
    assert running.request("reload")["ok"]
    assert (first("cycles", 2, 0), first("close")) == (2, 0)
    config.write_text('[[measurement]]\nname = "servo"\n')
    assert running.request("reload")["ok"]
    assert live(ctl, "servo")["source"] == "host"
    assert wait_for(lambda: [run["count"] for run in ctl.json("list") if run["source"] == "loop"], "its run") == [6]


@pytest.mark.optimised
@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as other users")
def test_another_user_needs_the_group_and_cannot_take_a_name(ctl, daemon, program):
    daemon(*QUIET)
    for file in (BUILD / "tests/scripted_loop", BUILD / "lib/libbc635.so.0"):
        shutil.copy(file, ctl.folder)
    ctl.folder.chmod(0o777)
    ctl.run_dir.chmod(0o755)

    def other_user(*groups):
        return program(ctl.folder / "scripted_loop", user=65534, group=65534, extra_groups=groups,
                       env={**ctl.env, "LD_LIBRARY_PATH": str(ctl.folder)})

    outsider, member = other_user(), other_user(os.getegid())
    assert outsider("open", "x", HOUR) == -errno.EACCES
    assert (outsider("open", "x", HOUR, "x.json"), outsider("close")) == (0, 0)
    assert "join the group" in ctl.json("show", "x.json")["warnings"][0]
    assert looping(program, "servo", 4)("close") == 0
    assert member("open", "servo", HOUR) == -errno.EPERM
    ctl("reset", "--measurement", "servo")
    assert (member("open", "servo", HOUR), member("cycles", 2, 0), member("close")) == (0, 2, 0)
    result = live(ctl, "servo")
    assert (counts(result)[0], result["conditions"]["uid"]) == ((2, 0), 65534)


@pytest.mark.optimised
def test_floods_of_loops_and_of_nonsense_meet_the_limits(ctl, daemon, program):
    running = daemon(*QUIET)
    descriptors = Path(f"/proc/{running.process.pid}/fd")
    before = len(os.listdir(descriptors))
    for size in range(200):
        with socket.socket(socket.AF_UNIX) as caller, open(os.devnull) as file:
            caller.settimeout(30)
            caller.connect(str(ctl.run_dir / "loops.sock"))
            socket.send_fds(caller, [b"\xff" * (size + 1)], [file.fileno()] * (size % 4))
            assert int.from_bytes(caller.recv(4), "little") == errno.EPROTO
    wait_for(lambda: len(os.listdir(descriptors)) <= before, "the descriptors to be closed")

    app = program()
    assert [app("open", f"loop-{number}", HOUR) for number in range(33)] == [0] * 32 + [-errno.ENOSPC]
    app.kill()
    names = [f"{number:0100}" for number in range(34)]
    app = program()
    for name in names:
        assert (app("open", name, HOUR), app("cycles", 1, 0), app("close")) == (0, 1, 0)
    assert sorted(run["label"] for run in saved_runs(ctl, 2)) == names[:2]
    assert counts(live(ctl, names[2])) == [(1, 0)] * 2


def test_a_frozen_daemon_holds_no_loop_up(ctl, daemon, program):
    running = daemon(*QUIET)
    app = looping(program, "servo", 1)
    suspend(running.process)
    assert (app("cycles", 40_000, 0), app("close")) == (40_000, 0)
    running.process.send_signal(signal.SIGCONT)
    await_state(running, "servo", "closed")
    assert counts(live(ctl, "servo")) == [(40_001, 0)] * 2


def test_a_stall_in_skipped_cycles_counts_against_a_verdict(ctl):
    skipped = {"missed": 1, "missed_buckets": [[50 * MILLISECOND, 51 * MILLISECOND, 1]]}
    for number in range(8):
        write_result(ctl.folder / f"before/{number}.json", series(100 + number), source="loop")
        write_result(ctl.folder / f"after/{number}.json", series(50 + number, **skipped), source="loop")
    assert ctl.json("compare", "before", "after")["comparisons"][0]["verdict"] == "mixed"
    assert "latest missed" in ctl("show", "after/0.json").stdout


def test_due_times_in_the_future_are_no_improvement(ctl):
    early = series(0, early=10_000, min_ns=-900_000, max_ns=-900_000, mean_ns=-900_000, buckets=[[-900_000, 0, 10_000]])
    write_result(ctl.folder / "before.json", series(5000), source="loop")
    write_result(ctl.folder / "after.json", early, source="loop")
    assert "before they were due" in ctl("compare", "before.json", "after.json").stdout
