import ctypes
import os
import re
import subprocess
import time

import pytest
from live import HOST, status_of
from programs import BUILD, ROOT, wait_for

AHEAD = ("--source", "sim", "--sim-offset", "1000s")
LOCKED, STALE = 0, 3


def holds_truth(ctl, offset_ns, *flags, **options):
    before = time.time_ns()
    found = ctl.json("time", *flags, **options)
    assert before - found["error_ns"] <= found["unix_ns"] - offset_ns <= time.time_ns() + found["error_ns"]
    return found


@pytest.mark.threaded
@pytest.mark.parametrize("flags", [(), ("--portable-clock",)])
def test_the_page_gives_the_cards_time(ctl, daemon, flags):
    running = daemon(*AHEAD, "--period", "10ms", *flags)
    wait_for(lambda: status_of(running)["clock"]["error_ns"] < 100_000, "the rate to be known")
    found = holds_truth(ctl, 1000 * 10**9)
    assert (found["source"], found["status"], found["utc_error_ns"]) == ("simulated", "locked", None)
    assert found["host_offset_ns"] == pytest.approx(1000e9, abs=1e6)
    assert re.search(r"a simulated card\n(.*\n)+ahead of the host +(1000\.000|999\.999)", ctl("time").stdout)
    if flags:
        assert status_of(running)["clock"]["counter"] == "portable"


def test_with_no_card_it_is_the_hosts_time_and_a_stopped_daemon_leaves_it_stale(ctl, daemon):
    running = daemon(*HOST)
    assert holds_truth(ctl, 0)["source"] == "host"
    assert "no card is in use" in ctl("time").stdout
    (ctl.run_dir / "clock").unlink()
    wait_for((ctl.run_dir / "clock").exists, "a new page")
    running.stop()
    assert holds_truth(ctl, 0, status=3)["status"] == "stale"


def test_without_a_daemon(ctl):
    assert "start bc635d" in ctl("time", status=3).stderr
    assert "go with --source" in ctl("time", "--sim-offset", "1s", status=2).stderr
    assert holds_truth(ctl, -5 * 10**9, "--source", "sim", "--sim-offset=-5s")["source"] == "simulated"
    assert holds_truth(ctl, 0, "--source", "host")["source"] == "host"


@pytest.mark.parametrize("content", [b"", b"bc635clk", b"x" * 4096], ids=["empty", "short", "foreign"])
def test_a_file_that_is_no_page_is_named(ctl, content):
    ctl.run_dir.mkdir()
    (ctl.run_dir / "clock").write_bytes(content)
    assert "is no clock page" in ctl("time", status=3).stderr


class Time(ctypes.Structure):
    _fields_ = [("unix_ns", ctypes.c_int64), ("error_ns", ctypes.c_uint64), ("utc_error_ns", ctypes.c_uint64),
                ("step_count", ctypes.c_uint32), ("status", ctypes.c_uint8), ("source", ctypes.c_uint8),
                ("leap", ctypes.c_int8), ("reserved", ctypes.c_uint8 * 33)]


@pytest.mark.optimised
def test_an_open_clock_outlives_a_killed_daemon_and_finds_the_next(ctl, daemon):
    library, clock = ctypes.CDLL(str(BUILD / "lib/libbc635.so")), ctypes.c_void_p()

    def now():
        found = Time()
        assert library.bc635_clock_now(clock, ctypes.byref(found)) == 0
        return found

    running = daemon(*AHEAD)
    assert library.bc635_clock_open(os.fsencode(ctl.run_dir), ctypes.byref(clock)) == 0
    first = now()
    assert (first.status, first.source) == (LOCKED, 2)
    running.kill()
    wait_for(lambda: now().status == STALE, "a stale status")
    assert now().error_ns > first.error_ns
    daemon("--source", "sim")
    wait_for(lambda: now().status == LOCKED, "the new daemon")
    assert now().step_count != first.step_count
    assert now().unix_ns == pytest.approx(time.time_ns(), abs=10e9)
    library.bc635_clock_close(clock)


@pytest.mark.optimised
def test_the_manuals_example_is_plain_c_and_works(ctl, daemon):
    source = re.search(r"```c\n(.*?)```", (ROOT / "docs/clock.md").read_text(), re.DOTALL)[1]
    libraries = BUILD.resolve() / "lib"
    subprocess.run(["cc", "-std=c99", "-pedantic", "-Wall", "-Werror", "-xc", "-", f"-I{ROOT}/include",
                    f"-L{libraries}", "-lbc635", f"-Wl,-rpath,{libraries}", "-o", ctl.folder / "now"],
                   input=source, text=True, check=True)
    daemon(*AHEAD)
    words = subprocess.check_output([ctl.folder / "now"], env=ctl.env, text=True).split()
    assert int(words[0]) - time.time_ns() == pytest.approx(1000e9, abs=10e9)
    assert words[-1] == "locked"
