import contextlib
import fcntl
import json
import os
import random
import resource
import select
import shutil
import signal
import time
from pathlib import Path

import pytest
from live import (HOST, event_kinds, refused_start, samples_in, saved_runs, status_of, wait_for_more_samples,
                  wait_for_samples)
from programs import CPUS, suspend, wait_for

# With these, a daemon takes no sample during a test, so a count that it reports is exact.
SILENT = (*HOST, "--period", "1h")


def checkpoint_of(ctl):
    return json.loads((ctl.state_dir / "live.json").read_text())


def stopped_run(ctl, daemon, *flags):
    running = daemon(*HOST, *flags)
    wait_for_samples(running)
    running.stop()
    return checkpoint_of(ctl)


def holds_all_of(later, earlier):
    """But for a stall of 50 ms or more, which may have been in progress, and so have grown."""
    counts = {low: count for low, _, count in later["series"][0]["buckets"]}
    return all(counts.get(low, 0) >= count for low, _, count in earlier["series"][0]["buckets"] if low < 49e6)


def test_a_restart_continues_the_run(ctl, daemon):
    before = stopped_run(ctl, daemon, "--label", "slot 2")
    wait_for_samples(daemon(*HOST), samples_in(before) + 1)
    after = ctl.json("histogram")
    assert holds_all_of(after, before)
    assert (after["started"], after["label"]) == (before["started"], "slot 2")
    assert "daemon_restart" in event_kinds(after)
    assert ctl.json("list") == []


@pytest.mark.parametrize("changed", ["period_ns", "kernel", "cpus"])
def test_a_restart_under_other_conditions_leaves_two_runs_to_compare(ctl, daemon, changed):
    if changed == "cpus" and len(CPUS) < 2:
        pytest.skip("needs a second CPU")
    before = stopped_run(ctl, daemon)
    if changed == "kernel":
        before["conditions"]["kernel"] = "2.4.0"
        (ctl.state_dir / "live.json").write_text(json.dumps(before))
    running = daemon(*HOST, *{"period_ns": ["--period", "2ms"], "cpus": ["--cpus", CPUS[0]]}.get(changed, []))
    [saved] = saved_runs(ctl)
    running.await_log(f"saved the last run as {saved['name']}, because {changed} changed")
    assert ctl.json("show", saved["name"])["series"] == before["series"]
    wait_for_samples(running)
    assert changed in json.dumps(ctl.json("compare", saved["name"], "live")["comparisons"][0]["differences"])


@pytest.mark.optimised
def test_after_each_of_50_kills_the_restart_has_all_of_the_last_checkpoint(ctl, daemon):
    moments = random.Random(635)
    flags = (*HOST, "--checkpoint", "10ms")
    last = stopped_run(ctl, daemon)
    first_count = samples_in(last)
    for _ in range(50):
        running = daemon(*flags)
        assert holds_all_of(running.request("histogram")["result"], last)
        promised = status_of(running)["checkpoint"]["count"]
        time.sleep(moments.uniform(0, 0.05))
        running.kill()
        if moments.random() < 0.3:
            starting = daemon(*flags, wait=False)
            time.sleep(moments.uniform(0, 0.02))
            starting.kill()
        assert holds_all_of(checkpoint_of(ctl), last)
        last = checkpoint_of(ctl)
        assert samples_in(last) >= promised
    assert samples_in(last) > first_count
    daemon(*flags).stop()
    assert sorted(os.listdir(ctl.state_dir)) == ["history.db", "history.db-shm", "history.db-wal", "live.json",
                                                 "state.lock"]


@pytest.mark.threaded
def test_reset_keeps_what_it_replaces_and_shows_at_once(ctl, daemon):
    running = daemon(*HOST)
    wait_for_samples(running)
    with running.connect() as connection, connection.makefile("rb") as replies:
        connection.sendall(b'{"cmd":"histogram"}\n{"cmd":"reset"}\n{"cmd":"histogram"}\n{"cmd":"status"}\n')
        before, reset, after, status = (json.loads(replies.readline()) for _ in range(4))
    kept = ctl.json("show", reset["saved_as"])
    assert holds_all_of(kept, before["result"])
    assert kept["duration_ns"] + after["result"]["duration_ns"] <= status["status"]["uptime_ns"]
    assert "The old one is saved as run-" in ctl("reset").stdout


def test_a_reset_outlives_a_kill_and_an_empty_run_is_not_kept(ctl, daemon):
    before = stopped_run(ctl, daemon)
    before["conditions"]["period_ns"] = 3600 * 10**9
    (ctl.state_dir / "live.json").write_text(json.dumps(before))
    running = daemon(*SILENT)
    assert status_of(running)["count"] >= samples_in(before)
    name = ctl.json("reset")["saved_as"]
    running.kill()
    assert status_of(daemon(*SILENT))["count"] == 0
    assert ctl.json("reset") == {"saved_as": None}
    assert [run["name"] for run in ctl.json("list")] == [name]


def test_save_never_overwrites_unasked(ctl, daemon):
    running = daemon(*HOST, "--label", "by the window")
    counted = wait_for_samples(running)
    ctl("save", "slot-2")
    path = ctl.state_dir / "runs/slot-2.json"
    first = path.read_text()
    assert samples_in(json.loads(first)) >= counted
    assert "--force" in ctl("save", "slot-2", status=2).stderr
    assert running.request("save", name="slot-2")["error"]["code"] == "exists"
    assert path.read_text() == first
    ctl("save", "slot-2", "--force")
    assert path.read_text() != first
    [row] = ctl("list").stdout.splitlines()[1:]
    assert row.startswith("slot-2 ") and row.endswith("by the window")


def test_a_name_cannot_leave_the_state_folder(ctl, daemon):
    running = daemon(*HOST)
    files = set(ctl.folder.rglob("*"))
    for name in ["../live", "../../out", str(ctl.folder / "out"), "a/b", "..", ".hidden", "", "-", "a\0b", "a\nb",
                 "a b", "live", "x" * 101]:
        for cmd, more in (("save", {"force": True}), ("load", {})):
            error = running.request(cmd, name=name, **more)["error"]
            assert error["code"] == "bad_request" and "cannot name a run" in error["message"]
    assert set(ctl.folder.rglob("*")) == files
    assert running.request("load", name="none")["error"]["code"] == "not_found"
    assert running.request("save", name="x" * 100)["ok"]


def test_a_damaged_saved_run_does_not_hide_the_others(ctl, daemon):
    running = daemon(*HOST)
    ctl("save", "good")
    (ctl.state_dir / "runs/bad.json").write_text("{")
    done = ctl("list")
    assert "good" in done.stdout and "cannot read the run bad" in done.stderr
    assert "bad.json" in running.request("load", name="bad")["error"]["message"]


def test_a_damaged_checkpoint_is_set_aside_and_reported_and_never_overwritten(ctl, daemon):
    whole = json.dumps(stopped_run(ctl, daemon))
    damages = [whole[:len(whole) // 2], "", "\0" * 4096, whole.replace('"count": ', '"count": 9'),
               whole.replace('"version": 1', '"version": 0')]
    for number, damaged in enumerate(damages, 1):
        (ctl.state_dir / "live.json").write_text(damaged)
        running = daemon(*HOST)
        assert f"live.json.damaged-{number}" in ctl("status").stdout
        assert "the checkpoint was damaged" in running.log
        running.stop()
    assert [path.read_text() for path in sorted(ctl.state_dir.glob("*.damaged-*"))] == damages


def test_a_state_folder_that_is_removed_is_made_again_and_locked(ctl, daemon):
    running = daemon(*HOST)
    count = wait_for_samples(running)
    ctl.state_dir.rename(ctl.folder / "gone")
    wait_for((ctl.state_dir / "live.json").exists, "a checkpoint")
    assert samples_in(checkpoint_of(ctl)) >= count
    assert f"(pid {running.process.pid})" in refused_start(ctl, *HOST, "--run-dir", "other", status=3)


def test_a_removed_lock_does_not_save_the_live_run_a_second_time(ctl, daemon):
    running = daemon(*HOST)
    wait_for(lambda: ctl.json("histogram")["series"][0]["count"] > 0, "samples")
    running.stop()
    daemon(*HOST)
    (ctl.state_dir / "state.lock").unlink()
    wait_for((ctl.state_dir / "state.lock").exists, "the lock")
    ctl("save", "mine")
    assert [run["name"] for run in ctl.json("list")] == ["mine"]


def test_a_daemon_that_took_the_removed_folder_first_loses_nothing(ctl, daemon):
    first = daemon(*HOST, "--label", "first")
    suspend(first.process)
    shutil.rmtree(ctl.state_dir)
    second = daemon(*HOST, "--label", "second", "--run-dir", "other", wait=False)
    second.socket_path = ctl.folder / "other/control.sock"
    second.wait_until_ready()
    count = wait_for_samples(second)
    first.process.send_signal(signal.SIGCONT)
    wait_for(lambda: "another bc635d" in (status_of(first)["checkpoint"]["error"] or ""), "the first to give way")
    assert not first.request("save", name="a")["ok"] and checkpoint_of(ctl)["label"] == "second"
    second.stop()
    wait_for(lambda: not status_of(first)["checkpoint"]["error"], "the first to take the folder back")
    [saved] = saved_runs(ctl)
    assert (saved["label"], checkpoint_of(ctl)["label"]) == ("second", "first") and saved["count"] >= count


def test_nothing_waits_for_a_list_that_is_held_up(ctl, daemon):
    """A lease makes whoever opens the file wait until it is given up."""
    (ctl.folder / "a.toml").write_text('source = "sim"\nperiod = "2ms"')
    running = daemon("--config", "a.toml")
    ctl("save", "slow")
    handler = signal.signal(signal.SIGIO, lambda *_: None)
    with running.connect() as lister:
        with (ctl.state_dir / "runs/slow.json").open() as leased:
            fcntl.fcntl(leased, fcntl.F_SETLEASE, fcntl.F_WRLCK)
            lister.sendall(b'{"cmd":"list"}\n')
            wait_for(lambda: fcntl.fcntl(leased, fcntl.F_GETLEASE) != fcntl.F_WRLCK, "the daemon to open the file")
            (ctl.folder / "a.toml").write_text('measurement = [{name = "a", source = "host"}]')
            assert all(running.request(cmd)["ok"] for cmd in ("reload", "reset", "status"))
            assert not select.select([lister], [], [], 0)[0]
        assert b'"slow"' in lister.recv(65536)
    signal.signal(signal.SIGIO, handler)


def test_a_newer_checkpoint_is_left_in_place_and_the_run_is_kept_beside_it(ctl, daemon):
    newer = json.dumps({"format": "bc635-result", "version": 2, "series": "in a form yet to come"})
    files = [ctl.state_dir / "live.json", ctl.state_dir / "live/unused.json"]
    files[1].parent.mkdir(parents=True)
    for file in files:
        file.write_text(newer)
    running = daemon(*HOST)
    started = status_of(running)["started"]
    for said in (ctl("status").stdout, running.log):
        assert "live.json' is from a newer bc635, and is left in place" in said and "damaged" not in said
    running.stop()
    assert ctl.json("show", ctl.state_dir / "live.json.v1")["started"] == started

    running = daemon(*HOST)
    assert status_of(running)["started"] == started
    ctl("reset")
    running.stop()
    assert [file.read_text() for file in files] == [newer, newer]


class SmallDisk:
    complaint = "No space left on device"

    def __init__(self, request):
        self.prefix = request.getfixturevalue("small_disk")

    @contextlib.contextmanager
    def full(self, running, state):
        # A checkpoint that was under way gives back its predecessor's space, so fill until one has failed.
        def fill():
            with contextlib.suppress(OSError), (state / "filler").open("ab") as filler:
                filler.write(bytes(2 << 20))
            return status_of(running)["checkpoint"]["error"]
        wait_for(fill, "a checkpoint to fail")
        yield
        (state / "filler").unlink()


class FileSizeLimit:
    complaint = "File too large"

    def __init__(self, request):
        self.prefix = []

    @contextlib.contextmanager
    def full(self, running, state):
        before = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.prlimit(running.process.pid, resource.RLIMIT_FSIZE, (1000, before[1]))
        wait_for(lambda: status_of(running)["checkpoint"]["error"], "a checkpoint to fail")
        yield
        resource.prlimit(running.process.pid, resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("kind", [SmallDisk, FileSizeLimit])
def test_a_full_disk_costs_no_samples_and_no_earlier_file(ctl, daemon, request, kind):
    disk = kind(request)
    running = daemon(*HOST, "--checkpoint", "50ms", prefix=disk.prefix)
    state = Path(f"/proc/{running.process.pid}/root{ctl.state_dir}")
    wait_for_samples(running, 100)
    ctl("save", "early")

    def files():
        return {path: path.read_bytes() for path in [state / "live.json", *state.glob("runs/*")]}

    with disk.full(running, state):
        earlier = files()
        wait_for_more_samples(running, 300)
        before = ctl.json("histogram")
        assert disk.complaint in ctl("status").stdout
        assert disk.complaint in ctl("save", "early", "--force", status=3).stderr
        assert "nothing was reset" in ctl("reset", status=3).stderr
        assert holds_all_of(ctl.json("histogram"), before)
        assert files() == earlier
    wait_for(lambda: not status_of(running)["checkpoint"]["error"], "a checkpoint")
    assert holds_all_of(json.loads((state / "live.json").read_text()), before)


def test_a_run_that_ends_on_a_full_disk_keeps_its_checkpoint_until_it_can_be_saved(ctl, daemon):
    before = stopped_run(ctl, daemon)
    flags = (*HOST, "--period", "2ms", "--checkpoint", "20ms")
    limited = ["prlimit", "--fsize=1500:"]
    running = daemon(*flags, prefix=limited)
    assert status_of(running)["checkpoint"]["unsaved_runs"] == 1
    running.process.terminate()
    assert running.process.wait(30) == 3
    assert checkpoint_of(ctl) == before

    running = daemon(*flags, prefix=limited)
    resource.prlimit(running.process.pid, resource.RLIMIT_FSIZE, resource.getrlimit(resource.RLIMIT_FSIZE))
    [saved] = saved_runs(ctl)
    assert saved["count"] == samples_in(before)
