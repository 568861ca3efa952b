"""The daemon under a service manager, which a socket stands in for. The guest has the real one."""
import ctypes
import os
import queue
import re
import signal
import socket
import subprocess
import threading
import time

import pytest
from live import HOST, event_kinds, refused_start, samples_in, status_of, wait_for_samples
from programs import BC635D, CPUS, ROOT, samplers_of, wait_for

PTRACE_DETACH, PTRACE_SEIZE, PTRACE_INTERRUPT = 17, 0x4206, 0x4207


class Manager:
    """Reads all the time, as systemd does: the kernel holds a sender up once ten messages wait."""

    def __init__(self, ctl):
        self.socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.socket.bind(str(ctl.folder / "notify"))
        self.env = {**ctl.env, "NOTIFY_SOCKET": self.socket.getsockname(), "WATCHDOG_USEC": "200000"}
        self.messages = queue.Queue()
        self.reader = threading.Thread(target=self.read)
        self.reader.start()

    def read(self):
        while message := self.socket.recv(4096):
            self.messages.put(message.decode())

    def close(self):
        self.socket.shutdown(socket.SHUT_RD)
        self.reader.join()
        self.socket.close()

    def receive(self, timeout=30):
        return dict(line.split("=", 1) for line in self.messages.get(timeout=timeout).splitlines())

    def expect(self, key, start=""):
        deadline = time.monotonic() + 30
        while not (key in (message := self.receive()) and message[key].startswith(start)):
            assert time.monotonic() < deadline, f"no {key}={start}"
        return message


@pytest.fixture
def manager(ctl):
    one = Manager(ctl)
    yield one
    one.close()


def test_it_says_when_it_is_ready_reloading_and_stopping(ctl, daemon, manager):
    config = ctl.folder / "a.toml"
    config.write_text('period = "1h"')
    running = daemon("--config", config, "--source", "host", "--cpus", CPUS[-1], env=manager.env, wait=False)
    assert manager.receive() == {"READY": "1", "STATUS": f"measuring on host, every 1h, on CPU {CPUS[-1]}"}
    assert status_of(running)["count"] == 0
    manager.expect("WATCHDOG", "1")

    for text, outcome in (('period = "2ms"', "every 2ms"), ("period = 5", "the old settings stay")):
        config.write_text(text)
        began_us = time.monotonic_ns() // 1000
        running.process.send_signal(signal.SIGHUP)
        assert began_us <= int(manager.expect("RELOADING", "1")["MONOTONIC_USEC"]) <= time.monotonic_ns() // 1000
        assert outcome in manager.expect("READY", "1")["STATUS"]
    running.process.terminate()
    manager.expect("STOPPING", "1")
    assert running.process.wait(30) == 0


def test_another_processs_watchdog_is_not_fed(daemon, manager):
    daemon(*HOST, env={**manager.env, "WATCHDOG_USEC": "4000", "WATCHDOG_PID": "1"})
    manager.expect("READY")
    with pytest.raises(queue.Empty):
        manager.receive(0.1)


@pytest.mark.optimised
def test_a_hung_sampler_starves_the_watchdog_and_its_samples_are_kept(ctl, daemon, manager):
    running = daemon(*HOST, env=manager.env)
    wait_for_samples(running)
    [sampler] = samplers_of(running.process)
    libc = ctypes.CDLL(None, use_errno=True)
    if libc.ptrace(PTRACE_SEIZE, sampler, None, None) != 0:
        pytest.skip(f"a thread cannot be traced here: {os.strerror(ctypes.get_errno())}")
    try:
        assert libc.ptrace(PTRACE_INTERRUPT, sampler, None, None) == 0
        os.waitpid(sampler, 0x40000000)  # __WALL
        manager.expect("STATUS", "stalled")
        with pytest.raises(queue.Empty):
            manager.receive(0.3)
        status = status_of(running)
        assert status["state"] == "stalled" and any("overdue" in warning for warning in status["warnings"])

        # The unit's watchdog signal. The stop cannot end while the sampler hangs.
        running.process.terminate()
        checkpoint = ctl.state_dir / "live.json"
        wait_for(lambda: samples_in(ctl.json("show", checkpoint)) == status["count"], "a checkpoint of every sample")
        assert "sampler_stalled" in event_kinds(ctl.json("show", checkpoint))
    finally:
        libc.ptrace(PTRACE_DETACH, sampler, None, None)
    assert running.process.wait(30) == 0


def test_an_interface_that_is_not_there_at_boot_is_waited_for(daemon, manager, network):
    network.ip("link delete dev tx")
    running = daemon(*HOST, "--capture", "rx", env=manager.env, prefix=network.prefix)
    manager.expect("READY")
    assert "capture rx: there is no interface 'rx'; waiting for it" in status_of(running)["warnings"]
    assert running.request("reload")["ok"]
    network.add_pair()
    wait_for(lambda: status_of(running)["captures"]["rx"]["state"] == "capturing", "the capture to begin")
    network.send(5)
    wait_for(lambda: status_of(running)["captures"]["rx"]["written"] == 5, "the packets")


def test_starts_that_fail_leave_the_stored_run_alone(ctl, daemon):
    running = daemon(*HOST)
    wait_for_samples(running)
    running.stop()
    before = (ctl.state_dir / "live.json").read_bytes()
    (ctl.run_dir / "control.sock").touch()
    for flags in (HOST, ("--source", "sim", "--period", "2ms")):
        assert "not a socket" in refused_start(ctl, *flags, status=3)
    assert (ctl.state_dir / "live.json").read_bytes() == before and not list(ctl.state_dir.glob("runs/*"))


def test_lines_carry_their_priority_only_to_the_journal(ctl):
    def log_of(journal):
        path = ctl.folder / f"{journal}.log"
        with path.open("a") as log:
            file = os.fstat(log.fileno())
            env = {**ctl.env, "JOURNAL_STREAM": f"{file.st_dev}:{file.st_ino + (0 if journal else 1)}"}
            command = [BC635D, *map(str, HOST), "--log-level", "debug"]
            with subprocess.Popen(command, env=env, stderr=log) as first:
                try:
                    wait_for(lambda: "answers on" in path.read_text(), "the start")
                    # A second one finds the folders taken.
                    assert subprocess.run(command, env=env, stderr=log, timeout=60).returncode == 3
                finally:
                    first.terminate()
        return path.read_text()

    log = log_of(True)
    for line in ("<6>measuring on host", "<7>wrote a checkpoint", "<3>bc635d: "):
        assert re.search(f"^{line}", log, re.M), log
    log = log_of(False)
    assert "Z info: measuring on host" in log and not re.search("^<", log, re.M)


@pytest.mark.optimised
def test_the_units_exposure_is_at_most_3():
    done = subprocess.run(["systemd-analyze", "security", "--offline=true", ROOT / "conf/bc635d.service"],
                          capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stderr
    assert float(re.search(r"exposure level for bc635d.service: ([\d.]+)", done.stdout)[1]) <= 3.0


@pytest.mark.optimised
def test_no_shipped_unit_grants_more_than_two_capabilities():
    """The lender of perf events is a step as root, and names those that it is cut down to."""
    named = {path.name: found for path in (ROOT / "conf").rglob("*")
             if path.is_file() and (found := set(re.findall(r"CAP_\w+", path.read_text())))}
    assert named.pop("bc635d-perf.service") == {"CAP_SYS_ADMIN", "CAP_PERFMON", "CAP_SYSLOG"}
    assert set().union(*named.values()) == {"CAP_SYS_NICE", "CAP_NET_RAW"}
