"""The daemon's history: by time, across stops and crashes, and on a bad disk."""
import contextlib
import json
import random
import sqlite3
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timezone
from pathlib import Path

import pytest
from live import HOST, besides_stalls, samples_in, status_of, wait_for_more_samples, wait_for_samples
from programs import CPUS, UNPRIVILEGED, Ctl, Daemon, hold_up, wait_for
from starving import STARVED_CPU, starved


def rfc3339(seconds):
    return datetime.fromtimestamp(seconds, timezone.utc).isoformat()


def seconds_of(text):
    return datetime.fromisoformat(text).timestamp()


def buckets_of(result):
    return Counter({(low, high): count for series in result["series"] for low, high, count in series["buckets"]})


def history_of(running, **members):
    return running.request("history", **members)["history"]


@pytest.mark.threaded
def test_spans_hold_what_was_live_and_read_the_same_without_a_daemon(ctl, daemon):
    running = daemon(*HOST, "--label", "before")
    first = int(time.time()) + 1
    time.sleep(max(first + 1.1 - time.time(), 0))
    status_of(running)  # That ends the slice before, if the daemon is late for it.
    hold_up(running.process, 0.7)  # Longer than the machine's own stalls, which would join its incident.
    time.sleep(max(first + 3.1 - time.time(), 0))
    start, middle, end = (rfc3339(first + n) for n in (0, 1, 3))
    early, late, both = (ctl.json("histogram", "--from", a, "--to", b)
                         for a, b in ((start, middle), (middle, end), (start, end)))
    assert buckets_of(early) + buckets_of(late) == buckets_of(both)
    assert late["series"][0]["max_ns"] > 690e6 and both["label"] == "before" and both["figures"]["gaps"] == []
    assert running.request("histogram", **{"from": start, "to": end})["result"] == both
    assert running.request("spikes", to=end)["spikes"]["count"] == ctl.json("spikes", "--to", end)["count"] == 0
    ctl("check", f"history:{start}..{end}", "--limit", "max=100ms", status=1)
    ctl("check", "history:..", "--limit", "max=1h")
    assert "unproven" in ctl("check", "history:-1h..", "--limit", "max=1h", status=1).stdout.lower()
    verdict = ctl.json("compare", f"history:{start}..{middle}", f"history:{middle}..{end}")["comparisons"][0]
    assert verdict["evidence"]["rounds"] == [1, 1]

    running.stop()
    assert ctl.json("show", f"history:{start}..{end}") == both
    whole = ctl.json("histogram", "--last", "400d")
    assert buckets_of(whole) == buckets_of(json.loads((ctl.state_dir / "live.json").read_text()))
    assert [gap["reason"] for gap in whole["figures"]["gaps"]] == ["not_recorded", "stop"] and not whole["complete"]


def test_a_restart_and_a_reload_are_gaps_and_a_window_reaches_across(ctl, daemon):
    first = daemon(*HOST, "--label", "old")
    wait_for_samples(first, 300)
    first.stop()
    stopped = time.time()
    config = ctl.folder / "bc635d.toml"
    config.write_text('period = "1ms"\n')
    running = daemon("--config", config, "--source", "host", "--cpus", CPUS[-1], "--label", "new")
    window = ctl.json("histogram", "--last", "1h")
    assert samples_in(window) >= 300 and not window["complete"]
    assert any("label changed" in warning for warning in window["warnings"])
    config.write_text('period = "2ms"\n')
    assert running.request("reload")["ok"]
    history = history_of(running)
    assert [gap["reason"] for gap in history["gaps"]] == ["stop", "reload_pause"]
    assert besides_stalls(history["incidents"]) == []
    assert seconds_of(history["gaps"][0]["start"]) < stopped < seconds_of(history["gaps"][0]["end"])
    assert ctl.json("histogram", "--to", rfc3339(stopped))["label"] == "old"


def test_each_measurement_has_its_own(ctl, daemon):
    config = ctl.folder / "bc635d.toml"
    config.write_text('[[measurement]]\nname = "b"\nlabel = "first"\n[[measurement]]\nname = "a"\nlabel = "second"\n')
    running = daemon("--config", config, *HOST)
    for _ in ("through the daemon", "from the file"):
        assert ctl.json("show", "history:..")["label"] == "first"
        assert ctl.json("show", f"history:a:{rfc3339(0)}..")["label"] == "second"
        assert ctl.json("histogram", "--from", "-1h", "--measurement", "a")["label"] == "second"
        assert "no measurement named 'c'" in ctl("show", "history:c:..", status=2).stderr
        running.stop()


@pytest.mark.optimised
def test_50_kills_each_show_as_a_crash_and_cost_under_10_seconds(ctl):
    def live_and_die(index):
        own = Ctl(ctl.folder / str(index))
        own.folder.mkdir()
        chance = random.Random(index)
        kills = []
        for life in range(11):
            running = Daemon(own, "--source", "host", "--period", "10ms", "--cpus", CPUS[-1])
            try:
                running.wait_until_ready()
                history = history_of(running) if life == 10 else None
                assert ("did not stop cleanly" in running.log) == (life > 0)
                # A query makes it write, so that some kills come in the midst of that.
                with running.connect() as connection:
                    connection.sendall(b'{"cmd":"history"}\n')
                    time.sleep(chance.uniform(0.1, 0.3))
            finally:
                running.kill()
            kills.append(time.time())
        with contextlib.closing(sqlite3.connect(own.state_dir / "history.db")) as database:
            assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        crashes = [one for one in history["incidents"] if one["kind"] == "crash"]
        assert len(crashes) == len(history["gaps"]) == 10
        for killed, crash, gap in zip(kills, crashes, history["gaps"]):
            assert gap["reason"] == "crash" and gap["start"] == crash["start"]
            assert killed - 10 < seconds_of(gap["start"]) < killed < seconds_of(gap["end"])

    with ThreadPoolExecutor(5) as pool:
        list(pool.map(live_and_die, range(5)))


@pytest.mark.optimised
def test_it_writes_unasked_within_10_seconds(ctl, daemon):
    daemon(*HOST)
    ready = time.time()
    elsewhere = {**ctl.env, "BC635_RUN_DIR": str(ctl.folder / "none")}

    def written():
        time.sleep(0.3)
        result = ctl.json("show", "history:..", env=elsewhere)
        return result if samples_in(result) > 1000 else None
    assert seconds_of(wait_for(written, "a write")["figures"]["to"]) < ready + 10


@pytest.mark.alone
def test_a_stall_in_progress_outlives_a_kill(ctl, daemon):
    running = daemon("--source", "host", "--period", "1ms", "--cpus", STARVED_CPU)
    wait_for_samples(running)
    elsewhere = {**ctl.env, "BC635_RUN_DIR": str(ctl.folder / "none")}

    def longest(**options):
        return max(series["max_ns"] or 0 for series in ctl.json("show", "history:..", **options)["series"])
    with starved():
        wait_for(lambda: longest(env=elsewhere) > 300e6, "the stall to be written")
        running.process.kill()
    running.kill()
    daemon(*HOST)
    assert longest() > 300e6


@pytest.mark.optimised
def test_a_span_that_ends_in_a_stall_passes_no_gate(ctl, daemon):
    running = daemon("--source", "sim", "--period", "10ms", "--priority", 0, "--sim-event", "delay=3s@1500ms")
    wait_for(lambda: (running.request("histogram")["result"]["series"][0]["max_ns"] or 0) > 1.2e9, "the stall")
    during = datetime.now(timezone.utc).isoformat()
    assert running.request("histogram", **{"from": "-1h"})["result"]["series"][0]["max_ns"] > 1e9
    wait_for(lambda: running.request("histogram")["result"]["series"][0]["max_ns"] >= 2.9e9, "its end")
    time.sleep(1.2)
    assert "widen the span" in ctl("check", f"history:..{during}", "--limit", "max=2500ms", status=1).stderr
    assert ctl.json("history", "--from", "2100-01-01", "--to", "2100-01-02")["incidents"] == []


def test_a_full_disk_stops_no_measuring_and_loses_nothing(ctl, daemon, small_disk):
    running = daemon(*HOST, prefix=small_disk)
    filler = Path(f"/proc/{running.process.pid}/root{ctl.state_dir}/filler")
    wait_for_samples(running, 100)
    before = history_of(running)["result"]

    def fill():
        with contextlib.suppress(OSError), filler.open("ab") as file:
            file.write(bytes(2 << 20))
        assert samples_in(history_of(running)["result"]) >= samples_in(before)
        return status_of(running)["history"]["error"]
    assert "full" in wait_for(fill, "a write to fail")
    count = wait_for_more_samples(running, 300)
    filler.unlink()
    after = history_of(running)
    assert samples_in(after["result"]) >= count and after["gaps"] == []
    assert "cannot write the history" in running.log
    running.await_log("being written again")


@pytest.mark.parametrize("start", [0, 2048])
def test_a_damaged_file_is_kept_and_a_new_one_begins(ctl, daemon, start):
    daemon(*HOST).stop()
    path = ctl.state_dir / "history.db"
    damaged = path.read_bytes()[:start].ljust(path.stat().st_size, b"x")
    path.write_bytes(damaged)
    assert "damaged" in ctl("show", "history:..", status=3).stderr
    running = daemon(*HOST)
    wait_for(lambda: samples_in(history_of(running)["result"]) > 0, "new samples")
    assert [kept.read_bytes() for kept in ctl.state_dir.glob("history.db.damaged-*[0-9]")] == [damaged]
    assert "is damaged" in running.log and "is damaged" in ctl("status").stdout


def test_a_newer_schema_is_left_alone(ctl, daemon):
    daemon(*HOST).stop()
    path = ctl.state_dir / "history.db"
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 2")
    newer = path.read_bytes()
    running = daemon(*HOST)
    wait_for_more_samples(running, 50)
    assert "schema 2" in ctl("histogram", "--from", "-1h", status=3).stderr
    assert samples_in(ctl.json("histogram", "--last", "1h")) > 0
    running.stop()
    assert "left alone" in running.log and "damaged" not in running.log
    assert path.read_bytes() == newer and not list(ctl.state_dir.glob("*damaged*"))


def test_a_reader_needs_the_daemon_or_the_right_to_read(ctl, daemon):
    running = daemon(*HOST)
    wait_for_samples(running)
    closed = ctl.folder / "closed"
    closed.mkdir(0)
    outsider = {"env": {**ctl.env, "BC635_STATE_DIR": str(closed)}, "prefix": UNPRIVILEGED}
    assert samples_in(ctl.json("show", "history:..", **outsider)) >= 20
    running.stop()
    assert "Permission denied" in ctl("show", "history:..", status=3, **outsider).stderr
    closed.chmod(0o700)
    for path in [*ctl.state_dir.iterdir(), ctl.state_dir]:
        path.chmod(0o555)
    try:
        assert samples_in(ctl.json("show", "history:..", prefix=UNPRIVILEGED)) >= 20
    finally:
        ctl.state_dir.chmod(0o755)


def test_bad_spans_are_refused(ctl, daemon):
    running = daemon(*HOST)
    for flags, complaint in [(["--from", "yesterday"], "not a time"), (["--from", "-1h", "--to", "-2h"], "after its"),
                             (["--last", "1h", "--to", "-2h"], "not both")]:
        assert complaint in ctl("histogram", *flags, status=2).stderr
    assert "history:FROM..TO" in ctl("show", "history:-2h", status=2).stderr
    for members in ({"from": 5}, {"to": "soon"}, {"columns": 10**6}, {"days": "yes"}, {"last": "1s", "to": "-1h"}):
        assert running.request("history", **members)["error"]["code"] == "bad_request"
