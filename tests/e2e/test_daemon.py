import os
import signal
import stat
import subprocess

import pytest
from live import HOST, refused_start, samples_in, status_of, wait_for_samples
from programs import BC635D, CPUS, threads_of


def test_status_and_histogram_describe_the_running_measurement(ctl, daemon):
    running = daemon(*HOST, "--label", "bench \x1b[2J")
    counted = wait_for_samples(running)
    status = ctl.json("status")
    assert (status["protocol"], status["source"], status["state"]) == (1, "host", "measuring")
    assert (status["pid"], status["cpus"], status["period_ns"]) == (running.process.pid, CPUS[-1:], 1_000_000)
    assert status["version"] == subprocess.check_output([BC635D, "--version"], text=True).split()[1]
    assert status["uptime_ns"] >= status["duration_ns"] > 0
    result = ctl.json("histogram")
    assert result["format"] == "bc635-result" and samples_in(result) >= status["count"] >= counted
    text = ctl("status").stdout
    assert "measuring on host" in text and r"bench \x1b[2J" in text
    assert "p99.9" in ctl("histogram").stdout


def test_it_is_gentle_unless_told_otherwise(ctl, daemon):
    daemon("--source", "host")
    conditions = ctl.json("histogram")["conditions"]
    assert conditions["period_ns"] == 10_000_000
    assert conditions.get("idle_limit_ns") is None


@pytest.mark.skipif(len(CPUS) < 2, reason="needs a CPU that is not measured")
def test_only_the_sampler_runs_on_the_measured_cpu(daemon):
    running = daemon(*HOST)
    on_measured = [name for thread, name in threads_of(running.process).items()
                   if CPUS[-1] in os.sched_getaffinity(thread)]
    assert on_measured == [f"bc635/{CPUS[-1]}"]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_ends_it_with_a_last_checkpoint_and_no_socket(ctl, daemon, number):
    running = daemon(*HOST, "--checkpoint", "1h")
    counted = wait_for_samples(running)
    with running.connect():
        running.process.send_signal(number)
        assert running.process.wait(30) == 0
    assert samples_in(ctl.json("show", ctl.state_dir / "live.json")) >= counted
    assert not running.socket_path.exists()


def test_a_hang_up_does_not_end_it(daemon):
    running = daemon(*HOST)
    running.process.send_signal(signal.SIGHUP)
    running.await_log("SIGHUP")
    assert status_of(running)["state"] == "measuring"


@pytest.mark.parametrize("shared, other", [("run", "state"), ("state", "run")])
def test_a_second_daemon_is_told_who_has_the_folder(ctl, daemon, shared, other):
    first = daemon(*HOST)
    log = refused_start(ctl, *HOST, f"--{other}-dir", ctl.folder / "other", status=3)
    assert f"(pid {first.process.pid}) uses the {shared} folder" in log
    assert status_of(first)["pid"] == first.process.pid


def test_a_live_socket_is_not_taken_over_when_its_lock_was_deleted(ctl, daemon):
    first = daemon(*HOST)
    (ctl.run_dir / "run.lock").unlink()
    assert "another process listens" in refused_start(ctl, *HOST, "--state-dir", ctl.folder / "other", status=3)
    assert status_of(first)["pid"] == first.process.pid


def test_a_stale_socket_is_replaced(ctl, daemon):
    daemon(*HOST).kill()
    assert (ctl.run_dir / "control.sock").is_socket()
    assert "no daemon listens" in ctl("status", status=3).stderr
    second = daemon(*HOST, umask=0)
    assert ctl.json("status")["pid"] == second.process.pid
    assert stat.S_IMODE(second.socket_path.stat().st_mode) == 0o660


def test_a_file_in_the_sockets_place_is_left_alone(ctl):
    ctl.run_dir.mkdir()
    (ctl.run_dir / "control.sock").write_text("mine")
    assert "is not a socket" in refused_start(ctl, *HOST, status=3)
    assert (ctl.run_dir / "control.sock").read_text() == "mine"


def test_a_folder_that_cannot_be_made_is_named_with_its_flag(ctl):
    ctl.state_dir.write_text("")
    log = refused_start(ctl, *HOST, status=3)
    assert str(ctl.state_dir) in log and "--state-dir" in log


def test_one_folder_with_a_long_path_serves_for_both(ctl, daemon):
    folder = ctl.folder / ("long name " * 20)
    running = daemon(*HOST, "--run-dir", folder, "--state-dir", folder, wait=False)
    running.await_log("answers on")
    assert ctl.json("status", "--run-dir", folder)["pid"] == running.process.pid


@pytest.mark.parametrize("command", [["status"], ["histogram"], ["save", "a"], ["reset"], ["list"]])
def test_without_a_daemon_a_command_says_how_to_get_one(ctl, command):
    done = ctl(*command, status=3)
    assert str(ctl.run_dir) in done.stderr and "start bc635d" in done.stderr and not done.stdout
