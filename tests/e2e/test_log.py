"""The daemon with a standard error that nobody reads."""
import fcntl
import os
import re

import pytest
from live import HOST
from programs import wait_for

RELOADS = 700


@pytest.fixture
def blocked(ctl, daemon):
    """A daemon that logs to a pipe which was full before it started, and the end to read that from."""
    pipe = ctl.folder / "pipe"
    os.mkfifo(pipe)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        pipe.write_bytes(b"\n" * fcntl.fcntl(reader, fcntl.F_SETPIPE_SZ, 4096))
        os.set_blocking(reader.fileno(), True)
        yield daemon(*HOST, prefix=["sh", "-c", 'exec "$@" 2>pipe', "sh"]), reader


@pytest.mark.threaded
def test_requests_are_answered_and_the_dropped_lines_are_counted_and_the_last_are_kept(blocked):
    running, reader = blocked
    for _ in range(RELOADS):
        assert running.request("reload")["ok"]
    running.process.terminate()
    wait_for(lambda: not running.socket_path.exists(), "the stop")
    log = reader.read().decode()
    assert running.process.wait(30) == 0
    dropped = sum(map(int, re.findall(r"warning: dropped (\d+) lines", log)))
    # The few lines of the start were dropped too.
    assert dropped > 0 and RELOADS <= dropped + log.count("info: reloaded") < RELOADS + 20
    assert "stopping on SIGTERM" in log and log.endswith("info: stopped\n")


def test_it_stops_with_a_checkpoint_although_its_log_is_never_read(ctl, blocked):
    blocked[0].stop()
    assert (ctl.state_dir / "live.json").exists()


def test_what_was_logged_comes_before_a_fatal_error(ctl, daemon):
    ctl.run_dir.mkdir(exist_ok=True)
    (ctl.run_dir / "control.sock").touch()
    failed = daemon(*HOST, wait=False)
    assert failed.process.wait(30) == 3
    assert "info: measuring on host" in failed.log and "is not a socket" in failed.log.splitlines()[-1]
