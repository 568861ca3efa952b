"""Processes in the guest, by way of guest_agent on its second serial port."""
from __future__ import annotations

import signal
import socket
import time
from collections.abc import Callable
from dataclasses import dataclass

# What a request may take beyond its own timeout, on an overloaded host, before the guest counts as hung.
PATIENCE_S = 120


class GuestError(Exception):
    """The rig or the guest failed, as opposed to a command in it."""


@dataclass(frozen=True)
class Done:
    returncode: int  # minus the number of the signal, if one ended it
    stdout: str
    stderr: str


class Agent:
    def __init__(self, line: socket.socket, last_words: Callable[[], str]) -> None:
        self.alive = True
        self._line = line
        self._replies = line.makefile("rb")
        self._last_words = last_words

    def close(self) -> None:
        self.alive = False
        self._replies.close()

    def receive(self, timeout: float = 0) -> tuple[str, str, str]:
        """A reply's word, and its two texts."""
        self._line.settimeout(timeout + PATIENCE_S)
        self.alive = False  # until the reply is whole: after half of one, the line is out of step
        try:
            word, *sizes = self._replies.readline().split()
            out, err = (self._replies.read(int(size)).decode(errors="replace") for size in sizes)
        except (OSError, ValueError) as error:
            raise GuestError(f"the guest does not answer ({error})\n{self._last_words()}") from None
        self.alive = True
        return word.decode(), out, err

    def request(self, verb: str, first: int = 0, second: int = 0, text: bytes = b"",
                timeout: float = 0) -> tuple[str, str, str]:
        if not self.alive:
            raise GuestError("the guest has ended")
        self._line.sendall(f"{verb} {first} {second} {len(text)}\n".encode() + text)
        word, out, err = self.receive(timeout)
        if word == "error":
            raise GuestError(f"{verb} failed in the guest: {err}")
        return word, out, err

    def set_clock(self) -> None:
        """Brings the guest's clock to the host's, which the card follows. The quickest round trip is the best."""
        def compare() -> tuple[int, int]:
            before = time.time_ns()
            shown = int(self.request("clock")[0])
            after = time.time_ns()
            return after - before, (before + after) // 2 - shown
        self.request("clock", min(compare() for _ in range(8))[1])


class Process:
    """A shell command that runs in the background, in a process group of its own."""

    def __init__(self, agent: Agent, command: str) -> None:
        self.command = command
        self.pid = int(agent.request("start", text=command.encode())[0])
        self._agent = agent
        self._done: Done | None = None
        self._so_far = ""

    def poll(self, timeout: float = 0) -> Done | None:
        """How it ended, if it does so within the time."""
        if not self._done:
            word, out, err = self._agent.request("wait", self.pid, int(timeout * 1000), timeout=timeout)
            self._so_far = out + err
            self._done = None if word == "running" else Done(int(word), out, err)
        return self._done

    @property
    def log(self) -> str:
        """Its standard output and then its standard error, so far."""
        self.poll()
        return self._so_far

    def wait(self, status: int | None = 0, timeout: float = 60) -> Done:
        """Checks the exit status, unless that is None. Kills it and raises TimeoutError if it takes too long."""
        done = self.poll(timeout)
        if not done:
            self.kill()
            raise TimeoutError(f"{self.command} took more than {timeout} s\n{self._so_far}")
        assert status in (None, done.returncode), f"{self.command}: exit status {done.returncode}\n{self._so_far}"
        return done

    def send_signal(self, number: int) -> None:
        if not self._done:
            self._agent.request("signal", self.pid, int(number))

    def stop(self, status: int | None = 0) -> Done:
        """Ends it as systemd would."""
        self.send_signal(signal.SIGTERM)
        self.send_signal(signal.SIGCONT)
        return self.wait(status)

    def kill(self) -> None:
        self.send_signal(signal.SIGKILL)
        if not self.poll(PATIENCE_S):
            raise GuestError(f"{self.command} survives SIGKILL")
