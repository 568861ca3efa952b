import fcntl
import json
import os
import pty
import re
import select
import signal
import struct
import termios

import pytest
from live import HOST, samples_in, status_of, wait_for_more_samples, wait_for_samples
from programs import hold_up, wait_for

TAKE, GIVE_BACK, HOME = "\x1b[?1049h", "\x1b[?25h\x1b[?1049l", "\x1b[H"


class Terminal:
    """bc635ctl watch, with a pseudo-terminal as its controlling one."""

    def __init__(self, ctl, *flags):
        self.master, self.slave = pty.openpty()
        self.mode = termios.tcgetattr(self.slave)
        self.output = ""
        self.resize(24, 80)
        self.process = ctl.start("watch", *flags, stdin=self.slave, stdout=self.slave, stderr=self.slave,
                                 env={**ctl.env, "TERM": "xterm"}, start_new_session=True,
                                 preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))

    def resize(self, rows, columns):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def read(self):
        while select.select([self.master], [], [], 0)[0]:
            self.output += os.read(self.master, 65536).decode()
        return self.output

    def wait_for_screen(self, holds):
        def screen():
            frames = self.read().split(HOME)[1:]
            text = re.sub(r"\x1b\[[?0-9]*[a-zA-Z]", "", frames[-1]) if frames else ""
            return text if text and holds(text) else None
        return wait_for(screen, "the screen")

    def wait_until_restored(self):
        wait_for(lambda: GIVE_BACK in self.read().rsplit(TAKE)[-1], "the screen to be given back")
        wait_for(lambda: termios.tcgetattr(self.slave) == self.mode, "the keyboard to be given back")


@pytest.fixture
def terminal(ctl):
    opened = []

    def start(*flags):
        opened.append(Terminal(ctl, *flags))
        return opened[-1]

    yield start
    for one in opened:
        one.process.kill()
        one.process.wait()
        os.close(one.master)
        os.close(one.slave)


def test_the_view_survives_a_daemon_restart(daemon, terminal):
    first = daemon("--source", "sim", "--period", "10ms", "--label", "first")
    view = terminal("--interval", "50ms")
    view.wait_for_screen(lambda text: all(words in text for words in ("card", "missed", "p99.9", "<=", "#", "model")))
    first.stop()
    view.wait_for_screen(lambda text: "STALE" in text and "first" in text)
    daemon(*HOST, "--label", "second")
    view.wait_for_screen(lambda text: "STALE" not in text and "second" in text)
    os.write(view.master, b"q")
    view.wait_until_restored()
    assert view.process.wait(30) == 0


@pytest.mark.parametrize("ending", ["\x03", signal.SIGTERM])
def test_a_resize_redraws_at_once_and_every_way_out_restores_the_terminal(daemon, terminal, ending):
    wait_for_samples(daemon(*HOST))
    view = terminal("--interval", "1h")
    view.wait_for_screen(lambda text: max(map(len, text.splitlines())) > 30)
    view.resize(6, 30)
    view.wait_for_screen(lambda text: max(map(len, text.splitlines())) == 30 and len(text.splitlines()) <= 6)
    os.write(view.master, b"\x1a")
    view.wait_until_restored()
    wait_for(lambda: os.waitid(os.P_PID, view.process.pid, os.WSTOPPED | os.WNOHANG), "Ctrl-Z to stop it")
    view.process.send_signal(signal.SIGCONT)
    wait_for(lambda: view.read().count(TAKE) == 2, "the screen to be taken again")
    assert termios.tcgetattr(view.slave) != view.mode
    if isinstance(ending, str):
        os.write(view.master, ending.encode())
    else:
        view.process.send_signal(ending)
    view.wait_until_restored()
    assert view.process.wait(30) == 0


def test_off_a_terminal_each_update_is_a_line(ctl, daemon):
    assert "no daemon" in ctl("watch", status=3).stderr
    wait_for_samples(daemon(*HOST))
    lines = ctl("watch", "--interval", "50ms", "--count", "3").stdout.splitlines()
    assert len(lines) == 3
    assert all(re.fullmatch(r"\S+Z measuring; latency:user count [^\x1b]* p99 [^\x1b]*", line) for line in lines)
    text = ctl("watch", "--interval", "50ms", "--count", "2", "--last", "1m", "--json").stdout
    first, second = map(json.loads, text.splitlines())
    assert first["status"]["state"] == "measuring" and first["result"]["conditions"]["window_ns"] == 60e9
    assert 0 < samples_in(first["result"]) <= samples_in(second["result"])


@pytest.mark.threaded
def test_a_window_leaves_out_an_older_stall_and_says_what_it_covers(ctl, daemon):
    running = daemon(*HOST, "--label", "bench")
    wait_for_samples(running)
    hold_up(running.process, 0.5)
    wait_for_more_samples(running)
    assert status_of(running)["missed"] > 300
    stall = running.request("histogram")["result"]["series"][0]["max_at"]
    wait_for(lambda: running.request("histogram", last="1s")["result"]["series"][0]["max_at"] != stall, "it to pass")
    recent, day = ctl.json("histogram", "--last", "1s"), ctl.json("histogram", "--last", "24h")
    assert 0.75e9 <= recent["duration_ns"] < day["duration_ns"]
    assert (day["label"], day["source"], day["series"][0]["missed"] > 300) == ("bench", "host", True)
    assert any("this covers" in warning for warning in day["warnings"])
    assert not any("this covers" in warning for warning in recent["warnings"])
    ctl("reset")
    assert ctl.json("histogram", "--last", "24h")["duration_ns"] <= ctl.json("histogram")["duration_ns"]


def test_a_bad_window_is_refused(ctl, daemon):
    running = daemon(*HOST)
    for last in ("999999d", "0s", "5", 300, ""):
        assert running.request("histogram", last=last)["error"]["code"] == "bad_request"
    assert "no recent windows" in running.request("histogram", last="1m", interface="lo")["error"]["message"]
    assert "--last" in ctl("histogram", "--last", "1m", "--interface", "lo", status=2).stderr
    assert "--last" in ctl("histogram", "--last", "10ms", status=2).stderr
