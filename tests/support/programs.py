"""Runs the shipped programs for the tests and the benchmarks."""
from __future__ import annotations

import contextlib
import functools
import json
import os
import re
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("BC635_BUILD", ROOT / "build"))
BC635CTL = BUILD / "bin/bc635ctl"
BC635D = BUILD / "bin/bc635d"
CPUS = sorted(os.sched_getaffinity(0))
# Root without its capabilities is refused as an ordinary user is, and can still read the build.
UNPRIVILEGED = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []

T = TypeVar("T")


def wait_for(condition: Callable[[], T], what: str, timeout: float = 30) -> T:
    """Polls until the condition gives something true, and returns that."""
    deadline = time.monotonic() + timeout
    while not (outcome := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what}")
        time.sleep(0.02)
    return outcome


def first_usable(attempt: Callable[[], T], is_usable: Callable[[T], object], what: str, attempts: int = 6) -> T:
    """For a run so short that a stall of the machine can leave it with nothing to judge.

    `is_usable` asks only for that evidence. What the test asserts of it is never tried again.
    """
    for _ in range(attempts):
        if is_usable(outcome := attempt()):
            return outcome
    raise AssertionError(f"none of {attempts} attempts had {what}; the last gave {outcome}")


@functools.cache
def may_use_realtime() -> bool:
    return subprocess.run(["chrt", "-f", "99", "true"], capture_output=True).returncode == 0


def thread_facts(process: subprocess.Popen[Any]) -> dict[int, tuple[str, str]]:
    """The name and state of each thread. One that has been joined may still be listed, and is left out."""
    exiting = 4
    facts = {}
    for thread in map(int, os.listdir(f"/proc/{process.pid}/task")):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            name, _, rest = Path(f"/proc/{process.pid}/task/{thread}/stat").read_text().rpartition(") ")
            if not int(rest.split()[6]) & exiting:
                facts[thread] = name.partition("(")[2], rest[0]
    return facts


def threads_of(process: subprocess.Popen[Any], name: str = ".*") -> dict[int, str]:
    """The names of those whose name matches, by their IDs."""
    return {thread: own for thread, (own, _) in sorted(thread_facts(process).items()) if re.fullmatch(name, own)}


def samplers_of(process: subprocess.Popen[Any]) -> dict[int, str]:
    return threads_of(process, r"bc635/\d+")


def sleeps_of(thread: int) -> int:
    return int(Path(f"/proc/{thread}/status").read_text().split("\nvoluntary_ctxt_switches:")[1].split()[0])


def wait_for_alarms(process: subprocess.Popen[Any], count: int = 20) -> None:
    """Until each sampler has slept that many times more, by the kernel's count."""
    before = {thread: sleeps_of(thread) for thread in wait_for(lambda: samplers_of(process), "a sampler")}
    wait_for(lambda: all(sleeps_of(thread) > sleeps + count for thread, sleeps in before.items()), "alarms")


def suspend(process: subprocess.Popen[Any]) -> None:
    """SIGSTOP stops no thread until it has got a CPU to take it."""
    process.send_signal(signal.SIGSTOP)
    wait_for(lambda: {state for _, state in thread_facts(process).values()} == {"T"}, "it to stop")


def hold_up(process: subprocess.Popen[Any], seconds: float) -> None:
    """Stops the process for at least that long, which a sampler in it sees as one spike."""
    suspend(process)
    time.sleep(seconds)
    process.send_signal(signal.SIGCONT)


class Ctl:
    """bc635ctl, with folders of its own so that it never meets a daemon that the test did not start."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.run_dir = folder / "run"
        self.state_dir = folder / "state"
        self.env: dict[str, str] = {**os.environ, "BC635_RUN_DIR": str(self.run_dir),
                                    "BC635_STATE_DIR": str(self.state_dir)}

    def __call__(self, *arguments: object, status: int | None = 0, prefix: Sequence[str] = (),
                 **options: Any) -> subprocess.CompletedProcess[str]:
        """Runs it to its end, and checks the exit status unless that is None."""
        options = {"env": self.env, "cwd": self.folder, "timeout": 120, **options}
        done = subprocess.run([*prefix, BC635CTL, *map(str, arguments)], capture_output=True, text=True, **options)
        assert status in (None, done.returncode), f"exit status {done.returncode}\n{done.stdout}\n{done.stderr}"
        return done

    def json(self, *arguments: object, **options: Any) -> Any:
        return json.loads(self(*arguments, "--json", **options).stdout)

    def start(self, *arguments: object, **options: Any) -> subprocess.Popen[str]:
        options = {"env": self.env, "cwd": self.folder, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        return subprocess.Popen([BC635CTL, *map(str, arguments)], text=True, **options)


class Daemon:
    """A bc635d in the folders of a Ctl."""

    def __init__(self, ctl: Ctl, *flags: object, prefix: Sequence[str] = (), **options: Any) -> None:
        self.socket_path = ctl.run_dir / "control.sock"
        self.log_path = ctl.folder / f"bc635d-{time.monotonic_ns()}.log"
        options = {"env": ctl.env, "cwd": ctl.folder, **options}
        with self.log_path.open("w") as log:
            self.process = subprocess.Popen([*prefix, BC635D, *map(str, flags)], stdout=log, stderr=log, **options)

    @property
    def log(self) -> str:
        """All that it has logged so far, for which the thread that writes the log must have gone back to sleep."""
        def written() -> bool:
            return self.process.returncode is not None or not any(
                name == "bc635-log" and state in "RD" for name, state in thread_facts(self.process).values())
        wait_for(written, "the log to be written")
        return self.log_path.read_text(errors="replace")

    def await_log(self, text: str) -> None:
        """For a line that a worker logs only after its work shows elsewhere."""
        try:
            wait_for(lambda: text in self.log, f"the log to say {text!r}")
        except TimeoutError as error:
            raise TimeoutError(f"{error}\n{self.log}") from None

    def connect(self) -> socket.socket:
        connection = socket.socket(socket.AF_UNIX)
        try:
            connection.connect(str(self.socket_path))
        except OSError:
            connection.close()
            raise
        connection.settimeout(30)
        return connection

    def request(self, cmd: str, **members: object) -> Any:
        with self.connect() as connection, connection.makefile("rb") as replies:
            connection.sendall(json.dumps({"cmd": cmd, **members}).encode() + b"\n")
            try:
                return json.loads(replies.readline())
            except TimeoutError:
                raise TimeoutError(f"no reply to {cmd}\n{self.threads()}\n{self.log_path.read_text()}") from None

    def threads(self) -> str:
        """Where each thread is, as far as this user may see."""
        script = "for t in /proc/$0/task/*; do cut -d ' ' -f 1-3,14,15,39-41 $t/stat; cat $t/syscall $t/stack; done"
        return subprocess.run(["sh", "-c", script, str(self.process.pid)], capture_output=True, text=True).stdout

    def wait_until_ready(self) -> None:
        def answers() -> bool:
            assert self.process.poll() is None, f"bc635d ended with {self.process.returncode}\n{self.log}"
            try:
                return bool(self.request("status")["ok"])
            except (OSError, ValueError):
                return False
        wait_for(answers, "bc635d to answer")

    def stop(self) -> None:
        """Ends it as systemd would, and checks that it ends cleanly, which includes the sanitizers' verdict."""
        self.process.send_signal(signal.SIGCONT)
        self.process.terminate()
        try:
            assert self.process.wait(30) == 0, self.log
        finally:
            self.kill()

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()
