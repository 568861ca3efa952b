import errno
import os
import re
import select
import signal
import socket
import stat
import struct
import subprocess
import sys
import time

import pytest
from live import refused_start, status_of
from programs import BUILD, CPUS, ROOT, UNPRIVILEGED, may_use_realtime, threads_of, wait_for
from timers import MS, Timers, hold

GENTLE = ("--source", "host", "--period", "100ms", "--cpus", CPUS[-1])
HOUR = 3_600_000 * MS
loads_the_library = pytest.mark.optimised


def figures(running):
    return status_of(running)["timers"]


def error_of(call, *arguments):
    with pytest.raises(OSError) as caught:
        call(*arguments)
    return errno.errorcode[caught.value.errno]


@loads_the_library
def test_the_descriptor_is_readable_while_a_timer_is_due(ctl, daemon):
    daemon(*GENTLE)
    timers = Timers(ctl.run_dir, 4)
    distant = timers.add_at(time.monotonic_ns() + HOUR)
    assert timers.wait(20 * MS) == [] and not select.select([timers], [], [], 0)[0]
    due = time.monotonic_ns() + 30 * MS
    first, cancelled, second = (timers.add_at(due) for _ in range(3))
    assert error_of(timers.add_at, due) == "ENOSPC"
    assert select.select([timers], [], [], 30)[0] and time.monotonic_ns() >= due
    timers.cancel(cancelled)
    for timer in (first, second):
        assert select.select([timers], [], [], 30)[0]
        assert [(one.id, one.due_ns, one.overruns) for one in timers.wait(most=1)] == [(timer, due, 0)]
    assert not select.select([timers], [], [], 0)[0]
    assert error_of(timers.cancel, first) == "ENOENT"
    timers.cancel(distant)


@loads_the_library
def test_ten_thousand_timers_and_none_lost(ctl, daemon):
    running = daemon(*GENTLE)
    found = hold(ctl.run_dir, 10_000, periods=4)
    assert (found["lost"], found["early"], found["out of step"]) == (0, 0, 0)
    assert figures(running)["served"] > 20 * figures(running)["kernel_wakeups"] > 0
    wait_for(lambda: figures(running)["active"] == figures(running)["reserved"] == 0, "the timers to go")


@loads_the_library
def test_a_stalled_client_costs_nothing_and_then_learns_its_overruns(ctl, daemon):
    running = daemon(*GENTLE)
    stalled, other = Timers(ctl.run_dir, 1), Timers(ctl.run_dir, 1)
    start = time.monotonic_ns()
    stalled.add_at(start, MS)
    wait_for(lambda: figures(running)["stalled"] == 1, "the stall to be noticed")
    wakeups = figures(running)["kernel_wakeups"]
    other.add_at(time.monotonic_ns() + 200 * MS)
    assert len(other.wait()) == 1
    assert figures(running)["kernel_wakeups"] <= wakeups + 1

    before = time.monotonic_ns()
    [wakeup] = stalled.wait()
    assert wakeup.due_ns == start
    assert (before - start) // MS <= wakeup.overruns <= (time.monotonic_ns() - start) // MS
    assert stalled.wait()[0].due_ns == start + (wakeup.overruns + 1) * MS
    wait_for(lambda: figures(running)["overruns"] >= 199, "the service to count them too")


@loads_the_library
@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_clients_learn_that_the_daemon_has_gone(ctl, daemon, ending):
    assert error_of(Timers, ctl.run_dir, 1) == "ENOENT"
    running = daemon(*GENTLE)
    timers = Timers(ctl.run_dir, 2)
    timers.add_at(time.monotonic_ns() + HOUR)
    getattr(running, ending)()
    assert select.select([timers], [], [], 30)[0]
    assert error_of(timers.wait, -1) == error_of(timers.add_at, 0) == "EPIPE"
    assert error_of(Timers, ctl.run_dir, 1) == "ENOENT"
    daemon(*GENTLE)
    timers = Timers(ctl.run_dir, 1)
    assert timers.add_at(0) == timers.wait()[0].id


@loads_the_library
def test_the_limits(ctl, daemon):
    running = daemon(*GENTLE, prefix=["prlimit", "--nofile=652"])
    assert error_of(Timers, ctl.run_dir, 0) == error_of(Timers, ctl.run_dir, 16_385) == "EINVAL"
    sets = [Timers(ctl.run_dir, 16_384), Timers(ctl.run_dir, 16_383)]
    for timing in [(-1, 0, 0), (2**63 - 1, 0, 0), (0, MS - 1, 0), (0, -MS, 0), (0, MS, MS), (0, 0, -1), (0, 0, 2**62)]:
        assert error_of(sets[0].add_at, *timing) == "EINVAL"
    assert error_of(Timers, ctl.run_dir, 2) == "EDQUOT"
    sets.append(Timers(ctl.run_dir, 1))
    sets[0].close()
    wait_for(lambda: figures(running)["sets"] == 2, "the set to be closed")
    sets.append(Timers(ctl.run_dir, 1))
    assert error_of(Timers, ctl.run_dir, 1) == "EDQUOT"
    wait_for(lambda: figures(running)["refused"] == 2, "both refusals to be counted")
    assert figures(running)["set_limit"] == 12


@pytest.mark.threaded
def test_a_killed_client_leaves_nothing_and_a_later_version_is_told(ctl, daemon):
    running = daemon(*GENTLE)
    path = ctl.run_dir / "timers.sock"
    assert stat.S_IMODE(path.stat().st_mode) == 0o660
    with socket.socket(socket.AF_UNIX) as later:
        later.connect(str(path))
        later.sendall(struct.pack("II", 2, 1))
        assert struct.unpack("Iiq", later.recv(16))[:2] == (1, errno.EPROTO)
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(str(path))
        connection.sendall(struct.pack("IIQQqqq", 1, 5, 1, 7, 0, MS, 0))
        holder = subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE,
                                  pass_fds=[connection.fileno()])
    with holder:
        wait_for(lambda: figures(running)["stalled"] == 1, "the timer to run")
        assert re.search(r"^timers\n  sets +1\n(.*\n)*  active +1\n  reserved +5\n", ctl("status").stdout, re.MULTILINE)
        holder.send_signal(signal.SIGKILL)
    wait_for(lambda: not any(figures(running)[key] for key in ("sets", "stalled", "active", "reserved")), "it to go")
    running.stop()
    assert not path.exists()


def test_the_priority_is_granted_or_the_denial_is_told(ctl, daemon):
    denied = ["prlimit", "--rtprio=0", *UNPRIVILEGED]
    running = daemon(*GENTLE, "--timer-priority", 5, prefix=denied)
    assert figures(running)["priority"] == 0
    assert any("denied to the timer service" in warning for warning in status_of(running)["warnings"])
    running.stop()
    assert "0 to 99" in refused_start(ctl, "--timer-priority", 100, status=2)
    running = daemon(*GENTLE, "--timer-priority", 5)
    threads = threads_of(running.process)
    at_five = [thread for thread in threads if os.sched_getparam(thread).sched_priority == 5]
    assert len(at_five) == (figures(running)["priority"] == 5) >= may_use_realtime()


@loads_the_library
@pytest.mark.parametrize("language, compiler", [("c", ["cc", "-std=c99", "-xc"]),
                                                ("cpp", ["c++", "-std=c++20", "-xc++"])])
def test_the_manuals_examples_work(ctl, daemon, language, compiler):
    source = re.search(rf"```{language}\n(.*?)```", (ROOT / "docs/timers.md").read_text(), re.DOTALL)[1]
    libraries = BUILD.resolve() / "lib"
    subprocess.run([*compiler, "-pedantic", "-Wall", "-Werror", "-", f"-I{ROOT}/include", f"-L{libraries}", "-lbc635",
                    f"-Wl,-rpath,{libraries}", "-o", ctl.folder / "tick"], input=source, text=True, check=True)
    alone = subprocess.run([ctl.folder / "tick"], env=ctl.env, capture_output=True, text=True)
    assert alone.returncode == 1 and ("start bc635d" if language == "cpp" else "No such file") in alone.stderr
    daemon(*GENTLE)
    assert subprocess.check_output([ctl.folder / "tick"], env=ctl.env, text=True, timeout=30).count("tick") == 3
