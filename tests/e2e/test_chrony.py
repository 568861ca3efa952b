import os
import pwd
import socket
import struct
import subprocess
import time

import pytest
from live import HOST, status_of
from programs import wait_for
from rig.packages import unpacked

SIM = ("--source", "sim", "--period", "10ms")


@pytest.fixture
def chronyd(ctl):
    """Starts Debian's chronyd, and returns its `chronyc sources`. With -x it sets no clock, and it has no port."""
    root = unpacked("chrony")
    commands = ctl.folder / "chronyd.sock"
    started = []

    def sources():
        done = subprocess.run([root / "usr/bin/chronyc", "-h", commands, "-n", "-c", "sources"],
                              capture_output=True, text=True, timeout=30)
        assert started[0].poll() is None
        return done.stdout.strip().split(",")

    def start(refclock):
        # Given on the command line, these are its whole configuration.
        started.append(subprocess.Popen([
            root / "usr/sbin/chronyd", "-x", "-d", "-U", "-u", pwd.getpwuid(os.geteuid()).pw_name, "-t", "120",
            "port 0", "cmdport 0", f"bindcmdaddress {commands}", f"pidfile {ctl.folder}/chronyd.pid",
            f"refclock SOCK {refclock} refid CARD poll 0 filter 1 noselect"]))
        wait_for(commands.exists, "chronyd's socket")
        return sources

    yield start
    for process in started:
        process.terminate()
        process.wait(30)


@pytest.fixture
def listener(ctl):
    """Stands in for chronyd's socket."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as one:
        one.bind(str(ctl.folder / "card.sock"))
        one.settimeout(30)
        yield one


@pytest.mark.optimised
def test_chronyd_that_starts_later_reaches_the_card_with_its_offset(ctl, daemon, chronyd):
    path = ctl.folder / "card.sock"
    running = daemon(*SIM, "--sim-offset", "250ms", "--chrony-sock", path, "--allow-simulated-time")
    wait_for(lambda: status_of(running)["chrony"]["failed"], "a sample to fail")
    wait_for(lambda: f"run chronyd with 'refclock SOCK {path}'" in ctl("status").stdout, "the advice")

    sources = chronyd(path)
    wait_for(lambda: sources()[5:6] not in ([], ["0"]), "chronyd to reach the card")
    row = sources()
    assert row[2] == "CARD"
    # chronyc prints the host less the source.
    assert float(row[8]) == pytest.approx(-0.25, abs=200e-6)
    assert status_of(running)["chrony"]["sent"] > 0
    wait_for(lambda: not any("chrony" in warning for warning in status_of(running)["warnings"]), "the warning to go")


def test_samples_have_chronys_layout(daemon, listener):
    daemon(*SIM, "--sim-offset=-2s", "--chrony-sock", listener.getsockname(), "--allow-simulated-time")
    seconds, microseconds, offset, *rest = struct.unpack("qqdiiii", listener.recv(100))
    assert seconds == pytest.approx(time.time(), abs=30) and 0 <= microseconds < 10**6
    assert offset == pytest.approx(-2, abs=200e-6)
    assert rest == [0, 0, 0, 0x534F434B]


@pytest.mark.parametrize("flags, reason", [
    (SIM, "simulated"),
    ((*HOST, "--allow-simulated-time"), "no_card"),
    ((*SIM, "--allow-simulated-time", "--card", "mode=free-running"), "unlocked"),
    ((*SIM, "--allow-simulated-time", "--card", "daylight-saving=on"), "local_time"),
])
def test_withheld_samples_are_counted_and_explained(ctl, daemon, listener, flags, reason):
    running = daemon(*flags, "--chrony-sock", listener.getsockname())
    assert list(wait_for(lambda: status_of(running)["chrony"]["withheld"], "a sample to be withheld")) == [reason]
    assert "warning: chrony gets no samples" in ctl("status").stdout
    listener.setblocking(False)
    with pytest.raises(BlockingIOError):
        listener.recv(100)
