"""Files that commands write: kept current, kept as FILE.old, and with one writer."""
import json
import os
import resource
import signal
import subprocess

import pytest
from programs import UNPRIVILEGED, suspend, wait_for

MEASURE = ("measure", "--source", "host")
BRIEF = (*MEASURE, "--duration", "10ms")
PRECIOUS = "precious"
AS_ROOT = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")


@pytest.fixture
def start(ctl):
    """Starts a command and waits for its first line. It is killed after the test."""
    started = []

    def start_one(*arguments, **options):
        started.append(ctl.start(*arguments, **options))
        if started[-1].stderr:
            started[-1].stderr.readline()
        return started[-1]

    yield start_one
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture
def old(ctl):
    path = ctl.folder / "run.json"
    path.write_text(PRECIOUS)
    return path


def saved(path, longer_than=0):
    def current():
        text = path.read_text() if path.exists() else PRECIOUS
        return text != PRECIOUS and (result := json.loads(text))["duration_ns"] > longer_than and result
    return wait_for(current, f"a result in {path.name}")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def mode(path):
    return path.stat().st_mode & 0o777


def test_a_killed_run_leaves_its_latest_result_and_the_file_from_before_it(ctl, start, old):
    old.chmod(0o604)
    process = start(*MEASURE, "--duration", "1m", "--output", old)
    first = saved(old)
    later = saved(old, first["duration_ns"])
    process.kill()
    assert later["series"][0]["count"] > first["series"][0]["count"] > 0
    assert ctl.json("show", old)["complete"] is False
    assert (ctl.folder / "run.json.old").read_text() == PRECIOUS and mode(old) == 0o604
    assert sorted(path.name for path in ctl.folder.glob("[!.]*")) == ["run.json", "run.json.old"]


@pytest.mark.parametrize("probe, figure", [
    (["noise", "--no-trace"], "observed_ns"),
    (["cache", "--source", "host", "--evict", "1M"], "cold_penalty_ns"),
    (["switch"], "switch_ns"),
    (["timers", "--timers", "4"], "sleeper_overruns"),
])
def test_a_probe_keeps_its_file_current_and_says_that_it_was_cut_short(ctl, start, probe, figure):
    process = start("probe", *probe, "--priority", "0", "--duration", "1m", "--output", "run.json", "--json")
    interim = saved(ctl.folder / "run.json")
    assert (interim["kind"], interim["complete"]) == (probe[0], False)
    wait_for(lambda: saved(ctl.folder / "run.json")["figures"][figure] is not None, "its figure")
    process.send_signal(signal.SIGINT)
    final = json.loads(process.communicate()[0])
    assert final == saved(ctl.folder / "run.json") and final["complete"] is False
    assert len(set(final["warnings"])) == len(final["warnings"])
    assert list(contents(ctl.folder)) == ["run.json"]


@pytest.mark.parametrize("command", [MEASURE, ("probe", "switch", "--priority", "0")])
def test_closed_pipes_cost_no_run(ctl, start, command):
    reading, writing = os.pipe()
    os.close(reading)
    process = start(*command, "--duration", "100ms", "--output", "run.json", stdout=writing, stderr=writing)
    os.close(writing)
    assert process.wait(30) == 3
    assert saved(ctl.folder / "run.json")["complete"] is True


def test_closed_streams_do_not_print_into_the_file(ctl):
    ctl(*BRIEF, "--output", "run.json", prefix=["sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh"], status=None)
    assert ctl.json("show", "run.json")["series"][0]["count"] > 0


def test_a_load_still_dies_of_a_closed_pipe(ctl, start):
    start(*MEASURE, "--load", "{ yes; echo $? > status; } | true")
    status = ctl.folder / "status"
    assert int(wait_for(lambda: status.exists() and status.read_text(), "the load")) == 128 + signal.SIGPIPE


def test_a_failed_save_warns_and_the_run_goes_on(ctl, start, old):
    def limit(size, pid=0):
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))
    process = start(*MEASURE, "--duration", "15s", "--output", old, preexec_fn=lambda: limit(100))
    assert any("the run goes on" in line and "run.json" in line for line in process.stderr)
    assert old.read_text() == PRECIOUS
    limit(resource.RLIM_INFINITY, process.pid)
    process.terminate()
    assert process.wait(30) == 0 and saved(old)["series"][0]["count"] > 0
    assert (ctl.folder / "run.json.old").read_text() == PRECIOUS


@pytest.mark.parametrize("command", [MEASURE, ("probe", "noise")])
def test_a_run_that_cannot_start_changes_nothing(ctl, old, command):
    (ctl.folder / "run.json.old").write_text("older")
    before = contents(ctl.folder)
    ctl(*command, "--cpus", "8000", "--output", old, status=2)
    assert contents(ctl.folder) == before


@pytest.mark.parametrize("command", [MEASURE, ("probe", "noise")])
@pytest.mark.parametrize("setup, name, words", [
    ("true", "x" * 300, "File name too long"),
    ("true", "/proc/self/run.json", "cannot write"),
    ("ln -s missing/run.json link", "link", "No such file"),
    ("ln -s link link", "link", "Too many levels"),
    ("mkdir shut; touch shut/a; chmod 555 shut; ln -s shut/a link", "link", "Permission denied"),
    ("mkfifo -m 400 pipe", "pipe", "Permission denied"),
    ("touch a; mkdir a.old", "a", "cannot keep the old file"),
    pytest.param("mkdir -m 1777 tmp; touch tmp/a; chown -R 1 tmp", "tmp/a", "not permitted", marks=AS_ROOT),
], ids=["long", "proc", "dangling", "loop", "shut", "pipe", "old", "sticky"])
def test_a_file_that_could_not_be_written_is_refused_before_the_run(ctl, command, setup, name, words):
    subprocess.run(setup, shell=True, cwd=ctl.folder, check=True)
    done = ctl(*command, "--duration", "100ms", "--output", name, status=None, prefix=UNPRIVILEGED)
    subprocess.run(["chmod", "-R", "u+w", ctl.folder], check=True)
    assert done.returncode in (2, 3) and words in done.stderr and done.stdout == ""


@pytest.mark.optimised
def test_a_pipe_gets_one_result(ctl):
    text = ctl(*MEASURE, "--duration", "2100ms", "--output", "/dev/stdout").stdout
    assert text.count('"series"') == 1 and json.JSONDecoder().raw_decode(text)[0]["complete"] is True


@pytest.mark.parametrize("command", [BRIEF, ("probe", "switch", "--duration", "100ms"), ("report", "input.json")])
def test_the_file_behind_a_link_is_replaced_and_kept_with_its_mode_and_owner(ctl, command):
    ctl(*BRIEF, "--output", "input.json")
    target, kept, link = (ctl.folder / name for name in ("target", "target.old", "link.html"))
    target.write_text(PRECIOUS)
    kept.write_text("older")
    target.chmod(0o660)
    owner = (1, 2) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    os.chown(target, *owner)
    link.symlink_to("target")
    ctl(*command, "--output", link)
    assert link.is_symlink() and kept.read_text() == PRECIOUS != target.read_text()
    assert (mode(target), mode(kept), target.stat().st_uid, target.stat().st_gid) == (0o660, 0o660, *owner)
    assert sorted(contents(ctl.folder)) == ["input.json", "link.html", "target", "target.old"]


def test_a_second_writer_is_refused_by_any_name(ctl, start):
    ctl(*BRIEF, "--output", "input.json")
    (ctl.folder / "link.svg").symlink_to("run.svg")
    (ctl.folder / "here").symlink_to(".")
    first = start(*MEASURE, "--output", "run.svg")

    def refused(*command):
        done = ctl(*command, status=3)
        return f"(pid {first.pid}) is writing" in done.stderr and done.stdout == ""
    assert refused(*BRIEF, "--output", "link.svg")
    assert refused("probe", "noise", "--duration", "100ms", "--output", ctl.folder / "here/./run.svg")
    saved(ctl.folder / "run.svg")
    suspend(first)
    os.link(ctl.folder / "run.svg", ctl.folder / "hard.svg")
    assert refused("report", "input.json", "--output", "run.svg")
    assert refused("report", "input.json", "--output", "hard.svg")
    assert not list(ctl.folder.glob("*.old"))


@pytest.mark.parametrize("owner", [None, pytest.param(1, marks=AS_ROOT)])
def test_the_lock_ends_with_a_killed_run_although_its_load_lingers(ctl, start, owner):
    process = start(*MEASURE, "--output", "run.json", "--load", "trap '' TERM; touch ready; sleep 30")
    wait_for((ctl.folder / "ready").exists, "the load")
    process.kill()
    process.wait()
    [lock] = ctl.folder.glob(".bc635-lock*")
    if owner:
        os.chown(lock, owner, owner)
    ctl(*BRIEF, "--output", "run.json", prefix=UNPRIVILEGED)
    assert not lock.exists()


def test_a_saved_run_that_is_replaced_is_kept_but_not_listed(ctl, daemon):
    daemon("--source", "host")
    ctl("save", "one")
    path = ctl.state_dir / "runs/one.json"
    path.chmod(0o600)
    first = path.read_bytes()
    ctl("save", "one", "--force")
    assert contents(path.parent) == {"one.json": path.read_bytes(), "one.json.old": first} and mode(path) == 0o600
    assert [run["name"] for run in ctl.json("list")] == ["one"]
