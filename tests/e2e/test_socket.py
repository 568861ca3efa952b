import contextlib
import json
import os
import random
import resource
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from live import HOST, saved_runs, status_of, wait_for_samples
from programs import wait_for

STATUS = b'{"cmd":"status"}\n'
NOBODY = 65534


def replies_to(running, data):
    with running.connect() as connection, connection.makefile("rb") as replies:
        connection.sendall(data)
        connection.shutdown(socket.SHUT_WR)
        return [json.loads(line) for line in replies]


def resident_mib(running):
    return int(Path(f"/proc/{running.process.pid}/statm").read_text().split()[1]) * resource.getpagesize() / 2**20


@contextlib.contextmanager
def acting_as(uid, gid):
    groups = os.getgroups()
    os.setgroups([])
    os.setegid(gid)
    os.seteuid(uid)
    try:
        yield
    finally:
        os.seteuid(0)
        os.setegid(0)
        os.setgroups(groups)


def test_requests_are_answered_in_order_also_with_crlf_or_no_last_newline(daemon):
    requests = b'{"cmd":"save","name":"a"}\n{"cmd":"status"}\r\n{"cmd":"list"}\n{"cmd":"histogram"}'
    saved, status, listed, histogram = replies_to(daemon(*HOST), requests)
    assert saved == {"ok": True}
    assert status["status"]["protocol"] == 1
    assert [run["name"] for run in listed["runs"]] == ["a"]
    assert histogram["result"]["format"] == "bc635-result"


def test_a_bad_request_gets_an_error_and_the_connection_goes_on(daemon):
    running = daemon(*HOST)
    cases = [
        (b"status", "invalid JSON"),
        (b"", "invalid JSON"),
        (b'{"cmd":"status"', "invalid JSON"),
        (b'{"cmd":"\xff\xfe"}', "invalid JSON"),
        (b'{"cmd":"status"}\0more', "zero byte"),
        (b'{"cmd":"status","cmd":"reset"}', "twice"),
        (b"[1]", '"cmd"'),
        (b'{"cmd":7}', '"cmd"'),
        (b'{"cmd":"stats"}', "did you mean 'status'?"),
        (b'{"cmd":"histogram","lats":"5m"}', "unknown member 'lats'; did you mean 'last'?"),
        (b'{"cmd":"save","name":"a","forse":true}', "did you mean 'force'?"),
        (b'{"cmd":"card_get","name":["mode"]}', "did you mean 'names'?"),
        (b'{"cmd":"reset","last":"5m"}', "unknown member 'last'"),
        (b'{"cmd":"save"}', '"name"'),
        (b'{"cmd":"load","name":[]}', '"name"'),
        (b'{"cmd":"save","name":"a","force":"no"}', '"force"'),
        (b"[" * 60_000, "nested more than 32 deep"),
        (STATUS.strip().ljust(65_537), "64 KiB"),
    ]
    for line, complaint in cases:
        refusal, after = replies_to(running, line + b"\n" + STATUS)
        assert (refusal["ok"], refusal["error"]["code"]) == (False, "bad_request"), line[:40]
        assert complaint in refusal["error"]["message"]
        assert after["ok"]
    assert replies_to(running, STATUS.strip().ljust(65_536) + b"\n")[0]["ok"]


def test_each_line_gets_one_reply_however_the_stream_is_cut(daemon):
    chance = random.Random(635)
    sizes = [chance.choice([20, 511, 512, 65_535, 65_536, 65_537, 65_538, 131_074, 200_000]) for _ in range(40)]
    stream = b"\n".join(b'{"cmd":"list"}'.ljust(size) for size in sizes)
    with daemon(*HOST).connect() as connection, connection.makefile("rb") as replies:
        while stream:
            stream = stream[connection.send(stream[:chance.choice([1, 100, 70_000])]):]
        connection.shutdown(socket.SHUT_WR)
        assert [json.loads(line)["ok"] for line in replies] == [size <= 65_536 for size in sizes]


@pytest.mark.optimised
def test_an_endless_line_is_refused_before_its_end_and_is_not_kept(daemon):
    running = daemon(*HOST)
    before = resident_mib(running)
    with running.connect() as connection, connection.makefile("rb") as replies:
        connection.sendall(b"x" * (64 << 20))
        assert "64 KiB" in json.loads(replies.readline())["error"]["message"]
        assert resident_mib(running) < before + 4


@pytest.mark.optimised
def test_clients_that_never_read_are_dropped_with_bounded_memory(daemon):
    running = daemon(*HOST)
    wait_for_samples(running, 200)
    with contextlib.ExitStack() as stack:
        idle = stack.enter_context(running.connect())
        for _ in range(100):
            stack.enter_context(running.connect()).sendall(b'{"cmd":"histogram"}\n' * 3000)

        def all_dropped():
            assert resident_mib(running) < 32
            return status_of(running)["clients"]["dropped"] == 100
        wait_for(all_dropped, "the clients to be dropped", timeout=120)
        idle.sendall(STATUS)
        assert idle.recv(10) == b'{"ok":true'


def test_clients_that_hang_up_early_leave_nothing_behind(ctl, daemon):
    running = daemon(*HOST)
    for data in [b"", b'{"cmd":"sta', b'{"cmd":"histogram"}\n' * 100, b'{"cmd":"save","name":"a"}\n'] * 10:
        with running.connect() as connection:
            connection.sendall(data)
    wait_for(lambda: status_of(running)["clients"]["connected"] == 1, "the connections to end")
    assert [run["name"] for run in saved_runs(ctl)] == ["a"]


def test_a_process_may_hold_512_connections_and_still_cannot_shut_others_out(ctl, daemon):
    running = daemon(*HOST, wait=False)
    running.await_log("answers on")
    with contextlib.ExitStack() as stack:
        for _ in range(512):
            connection = stack.enter_context(running.connect())
            connection.sendall(STATUS)
            assert connection.recv(10) == b'{"ok":true'
        refusal = json.loads(stack.enter_context(running.connect()).recv(1000))["error"]
        assert refusal["code"] == "busy" and "512" in refusal["message"]
        wait_for(lambda: ctl.json("status")["clients"]["dropped"], "a status that shows the room made for bc635ctl")
        assert ctl.json("status")["clients"]["refused"] == 1


def test_clients_leave_the_store_its_descriptors(daemon):
    running = daemon(*HOST, prefix=["prlimit", "--nofile=100"])
    with contextlib.ExitStack() as stack:
        first, *_, last = [stack.enter_context(running.connect()) for _ in range(120)]
        assert b'"busy"' in last.recv(1000)
        first.sendall(b'{"cmd":"save","name":"a"}\n')
        assert first.recv(100) == b'{"ok":true}\n'


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can connect as another user")
def test_the_sockets_group_may_read_but_not_change_and_others_cannot_connect(ctl, daemon):
    ctl.folder.chmod(0o755)
    running = daemon(*HOST, umask=0o022)
    ctl("save", "a")
    with acting_as(NOBODY, running.socket_path.stat().st_gid):
        reads = [*map(running.request, ("status", "histogram", "list")), running.request("load", name="a")]
        changes = [running.request("reset"), running.request("save", name="b")]
    assert all(reply["ok"] for reply in reads)
    assert [reply["error"]["code"] for reply in changes] == ["forbidden"] * 2
    assert os.listdir(ctl.state_dir / "runs") == ["a.json"]
    with acting_as(NOBODY, NOBODY), pytest.raises(PermissionError):
        running.connect()


@pytest.mark.threaded
def test_many_clients_read_save_and_reset_at_once(ctl, daemon):
    running = daemon(*HOST, "--checkpoint", "10ms")
    wait_for_samples(running)

    def work(number):
        kept = running.request("reset")["saved_as"]
        for _ in range(4):
            assert running.request("histogram")["result"]["format"] == "bc635-result"
            assert not replies_to(running, b"{nonsense\n")[0]["ok"]
            assert running.request("save", name=f"copy-{number}", force=True)["ok"]
            assert running.request("load", name=f"copy-{number}")["ok"]
        return [f"copy-{number}", *([kept] if kept else [])]

    with ThreadPoolExecutor(8) as pool:
        names = sum(pool.map(work, range(8)), [])
    assert len(names) > 8
    assert sorted(run["name"] for run in ctl.json("list")) == sorted(names)
