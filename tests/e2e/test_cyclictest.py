"""`bc635ctl cyclictest`, beside the installed cyclictest."""
import csv
import json
import os
import pty
import random
import re
import shutil
import signal
import subprocess

import pytest
from programs import BUILD, CPUS, UNPRIVILEGED, hold_up, sleeps_of, threads_of, wait_for

OURS = BUILD / "bin/bc635-cyclictest"
FIRST, LAST = CPUS[0], CPUS[-1]
LINE = re.compile(r"T: ?(\d+) \( *(\d+)\) P: ?(\d+) I:(\d+) C: *(\d+) Min: *(\d+) Act: *(\d+) Avg: *(\d+) Max: *(\d+)")

# Only the lengths, the numbers of CPUs and the values of shell variables are ours. -b and --tracemark are left out,
# since cyclictest may mount debugfs for them.
PUBLISHED = {
    "OSADL's latency plot": "-l1500 -m -Sp90 -i200 -h400 -q",
    "a copy of it that adds -v": "-l1500 -v -m -Sp90 -i200 -h400 -q",
    "bluewish/realtime-utils": "-l 300 -m -S -p99 -h 400",
    "spyroot/dpdk-pktgen-k8s-cycling-bench": "-t3 -p99 -i1000 -l300 -h 1000 --histfile=table.txt",
    "Linaro/test-definitions": "-q -p 98 -i 1000 -t 2 -a all -D 1 -m --json=log.json",
    "redhat-nfvpe/container-perf-tools":
        f"-q -D 1 -p 1 -t 1 -a {LAST} -h 30 -i 1000 --mainaffinity {FIRST} -m",
    "the Linux Foundation's wiki": "--mlockall --smp --priority=80 --interval=200 --distance=0 -l1500",
    "a kernel bug report": "-a -t -m -p 80 -i 250 -d 0 -l1200",
    "a board's test guide": "-p 98 -t5 -m -l 300",
    "a robot's set-up guide":
        f"--mlockall --priority=99 --affinity={FIRST},{LAST} --threads=2 --interval=200 --loops=1500",
}
OTHERS = ["-ql300 -t3 --priospread --policy rr -N -c1 -A 100",
          f"-ql300 -H50 -t2 -a{LAST} --laptop --mainaffinity={FIRST}"]


def measuring_threads(process):
    return [thread for thread in threads_of(process) if thread != process.pid]


def watch_threads(program, flags, folder, wanted):
    """The policy, priority and CPUs of each thread of a run without an end, once that many are measuring."""
    endless = [*(flag for flag in flags if not flag.startswith("--output")), "-l0", "-D60"]
    with subprocess.Popen([program, *endless], cwd=folder, stdout=subprocess.DEVNULL) as process:
        def have_slept():
            threads = measuring_threads(process)
            return len(threads) >= wanted and min(map(sleeps_of, threads)) > 20
        try:
            wait_for(have_slept, "the threads to measure")
            return [(os.sched_getscheduler(one), os.sched_getparam(one).sched_priority, os.sched_getaffinity(one))
                    for one in measuring_threads(process)]
        finally:
            process.terminate()


def layout(text):
    """Without what differs from run to run: the figures, the refreshes before the last, and the lines of -v."""
    text = re.sub(r"(?s)policy:.*(?=policy:)", "", text)
    text = re.sub(r"loadavg:.*", "loadavg:", text)
    text = re.sub(r"(?m)^(# Thread \d+:).*", r"\1", text)
    text = re.sub(r"(?m)(^[ \d]{8}:[ \d]{8}:[ \d]{8}\n)+", "samples\n", text)
    text = LINE.sub(lambda line: "T:{} P:{} I:{}".format(*line.group(1, 3, 4)), text)
    figure = re.compile(r"(?<=[ \t])\d{5,}")
    return [figure.sub("N", re.sub(r"(?<=Ids:) .*", "", line)) for line in text.split("\n")]


def outcome(program, flags, folder):
    folder.mkdir()
    done = subprocess.run([program, *flags, "--json=log.json"], cwd=folder, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stderr
    log = json.loads((folder / "log.json").read_text())
    threads = list(log["thread"].values())
    return {"text": layout(done.stdout),
            "files": {path.name: layout(path.read_text()) for path in folder.glob("*.txt")},
            "keys": [list(log), list(log["thread"]), list(threads[0]), log["sysinfo"], log["resolution_in_ns"]],
            "cpus": [(thread["cpu"], thread["node"]) for thread in threads],
            "threads": watch_threads(program, flags, folder, len(threads))}, [thread["cycles"] for thread in threads]


def check_counts(command, run, ours, theirs):
    """Stalls take from the counts, so each thread's samples and skipped intervals are held against the run's length."""
    assert ours == [one["count"] for one in run["series"]]
    due = [(one["count"] + one["missed"], one["period_ns"]) for one in run["series"]]
    if "-D" in command:
        for (alarms, period), their_count in zip(due, theirs):
            assert alarms == -(-10**9 // period) and 0 < their_count <= alarms + 1
    else:
        assert max(ours) == max(theirs)
        pause = 250e6
        for count, (alarms, period) in zip(ours, due):
            assert 0 < count and alarms * period < run["duration_ns"] + pause
            assert count == max(theirs) or alarms * period > max(theirs) * due[0][1] - pause


@pytest.mark.optimised
@pytest.mark.parametrize("command", [*PUBLISHED.values(), *OTHERS], ids=[*PUBLISHED, "spread", "sum"])
def test_a_command_line_gives_what_cyclictest_gives(tmp_path, realtime, command):
    if not shutil.which("cyclictest") or "V 2.40" not in subprocess.getoutput("cyclictest --help"):
        pytest.skip("cyclictest 2.4 is not installed")
    theirs, their_counts = outcome("cyclictest", command.split(), tmp_path / "theirs")
    ours, our_counts = outcome(OURS, [*command.split(), "--output=run.json"], tmp_path / "ours")
    assert ours == theirs
    run = json.loads((tmp_path / "ours/run.json").read_text())
    check_counts(command, run, our_counts, their_counts)


def lines_of(text):
    return [tuple(map(int, line)) for line in LINE.findall(text)]


def saved(ctl, *flags, name="run.json", **options):
    done = ctl("cyclictest", *flags, "--output", name, **options)
    return done, ctl.json("show", name)


def test_each_series_says_how_its_thread_ran(ctl, realtime):
    done, run = saved(ctl, "-q", "-D", "300ms", "-t3", "-a", LAST, "-p1", "--priospread", "-i2000", "-d1500")
    assert [(one["thread"], one["cpu"], one["period_ns"], one["policy"], one["priority"], one["count"] + one["missed"])
            for one in run["series"]] == [(0, LAST, 2_000_000, "fifo", 1, 150), (1, LAST, 3_500_000, "other", 0, 86),
                                          (2, LAST, 5_000_000, "other", 0, 60)]
    assert [(line[4], line[5], line[8]) for line in lines_of(done.stdout)] == [
        (one["count"], one["min_ns"] // 1000, one["max_ns"] // 1000) for one in run["series"]]
    assert run["complete"] and [run["conditions"][key] for key in ("period_ns", "priority", "memory_locked")] == [
        None, None, False]
    text = ctl("show", "run.json").stdout
    assert re.search(r"^period +- +2ms +3.5ms +5ms\npriority +- +fifo 1 +other 0 +other 0$", text, re.M)
    assert ctl.json("show", "-", input=text)["series"][0]["count"] == sum(one["count"] for one in run["series"])
    judged = ctl.json("check", "run.json", "--limit", "max=1m")["limits"][0]["series"]
    assert {one["thread"]: one["max_ns"] for one in judged} == {one["thread"]: one["max_ns"] for one in run["series"]}
    ctl("report", "run.json", "--output", "run.html")
    assert f"T2 on CPU {LAST}" in (ctl.folder / "run.html").read_text()


def test_unpinned_threads_have_no_cpu_and_other_periods_get_no_verdict(ctl):
    _, run = saved(ctl, "-qD50ms", "-t2", "--unpinned", "--policy=batch")
    assert [(one["cpu"], one["policy"]) for one in run["series"]] == [(None, "batch")] * 2
    assert "T1 unpinned" in ctl("show", "run.json").stdout
    assert watch_threads(OURS, ["-q", "--unpinned"], ctl.folder, 1) == [(os.SCHED_OTHER, 0, set(CPUS))]
    for distance, is_alike in ((500, True), (0, False), (700, False)):
        saved(ctl, "-qD50ms", "-t2", "--unpinned", f"-d{distance}", name="other.json")
        assert ("--force" not in ctl("compare", "run.json", "other.json").stdout) == is_alike


@pytest.mark.threaded
@pytest.mark.parametrize("unit, flags", [(1000, ["-H150"]), (1, ["-N", "-h", "100000"])])
def test_the_samples_the_table_and_the_files_agree_and_are_read_back(ctl, unit, flags):
    done, run = saved(ctl, "-vq", "-t2", "-l100", *flags, "--json", "log.json", "--histfile", "table.txt")
    rows = int(flags[-1].removeprefix("-H"))
    table = (ctl.folder / "table.txt").read_text()
    for number, thread in enumerate(json.loads((ctl.folder / "log.json").read_text())["thread"].values()):
        values = [int(value) for value in re.findall(rf"^ +{number}: *\d+: *(\d+)$", done.stdout, re.M)]
        assert thread["histogram"] == {str(value): values.count(value) for value in values if value < rows}
        assert thread["avg"] == pytest.approx(sum(values) / len(values), abs=0.01)
        cycles = "".join(f" {cycle:05}" for cycle, value in enumerate(values) if value >= rows)
        assert f"# Thread {number}:{cycles}\n" in table
    assert table.startswith("# cyclictest -N\n") == done.stdout.startswith("# cyclictest -N\n") == (unit == 1)
    for name in ("log.json", "table.txt"):
        assert [(one["count"], one["max_ns"] // unit) for one in ctl.json("show", name)["series"]] == [
            (one["count"], one["max_ns"] // unit) for one in run["series"]]


def test_exports_keep_the_periods(ctl):
    # With -l, the first thread could end the run before the second had a sample.
    saved(ctl, "-qD5ms", "-t2", "-i200")
    saved(ctl, "-qD5ms", "-t2", "-i1000", name="slow.json")
    rows = csv.DictReader(ctl("show", "run.json", "--format=csv").stdout.splitlines())
    assert {(row["series"], float(row["period_ns"])) for row in rows} == {("1", 200e3), ("2", 700e3)}
    for form in ("csv", "cyclictest"):
        for name in ("run", "slow"):
            (ctl.folder / f"{name}.{form}").write_text(ctl("show", f"{name}.json", "--format", form).stdout)
        assert "differ in period" in ctl("compare", f"run.{form}", f"slow.{form}").stdout
        assert "differ in period" not in ctl("compare", "run.json", f"run.{form}").stdout


def test_threads_that_share_a_cpu_are_compared_one_by_one(ctl):
    _, run = saved(ctl, "-ql20", "-t2", "-d0", "-a", LAST)
    first, second = (one["max_ns"] for one in run["series"])
    run["series"] = [{**one, "thread": 1 - one["thread"]} for one in reversed(run["series"])]
    (ctl.folder / "swapped.json").write_text(json.dumps(run))

    def judged(*flags):
        done = ctl("compare", "run.json", "swapped.json", "--max-regression=max=1m", "--json", *flags, status=None)
        return [(one.get("thread"), one["max_ns"]) for one in json.loads(done.stdout)["gate"]["limits"][0]["series"]]
    assert sorted(judged()) == [(0, second), (1, first)]
    assert judged("--series=T0") == [(None, second)] and judged("--series=t1") == [(None, first)]
    [checked] = ctl.json("check", "swapped.json", "--series=T1", "--limit=max=1m")["limits"][0]["series"]
    assert checked["max_ns"] == first
    saved(ctl, "-ql20", "-a", LAST, name="alone.json")
    assert "differ in threads on one CPU" in ctl("compare", "run.json", "alone.json").stdout


def test_sigusr1_prints_the_figures_and_the_run_goes_on(ctl):
    with ctl.start("cyclictest", "-q", "-D60", "-t2", "--json=log.json") as process:
        try:
            wait_for(lambda: len(measuring_threads(process)) >= 2, "the threads to start")
            process.send_signal(signal.SIGUSR1)
            next(line for line in process.stderr if line == "# cyclictest current status:\n")
            assert [lines_of(process.stderr.readline())[0][0] for _ in range(2)] == [0, 1]
        finally:
            process.terminate()
        assert len(lines_of(process.stdout.read())) == 2 and process.wait(30) == 0
    assert json.loads((ctl.folder / "log.json").read_text())["num_threads"] == 2


@pytest.mark.optimised
def test_ordinary_threads_keep_their_timer_slack(ctl):
    slack = ["sh", "-c", 'echo 70000 > /proc/self/timerslack_ns && exec "$@"', "sh"]
    _, run = saved(ctl, "-ql2", prefix=[*slack, "strace", "-f", "-o", "calls", "-e", "trace=prctl"])
    assert run["conditions"]["timer_slack_ns"] == 70000
    # Only a privileged process may read another's slack. 0 restores the inherited one.
    assert re.findall(r"PR_SET_TIMERSLACK, (\d+)", (ctl.folder / "calls").read_text())[-1] == "0"


def test_the_result_lasts_until_its_last_alarm(ctl):
    _, run = saved(ctl, "-q", "-D", "20ms", "-i200000")
    assert run["complete"] and run["series"][0]["count"] == 1 and run["duration_ns"] == 200e6


@pytest.mark.parametrize("end", ["-D60", "-l1", "-l0"])
def test_a_break_is_told_by_the_text_the_json_and_the_exit_status(ctl, end):
    done, run = saved(ctl, "-q", "-N", "-b1", end, "--json=log.json", status=1)
    (line,) = lines_of(done.stdout)
    assert line[4] == 1 and done.stdout.endswith(f"# Break thread: {line[1]}\n# Break value: {line[8]}\n")
    assert json.loads((ctl.folder / "log.json").read_text())["return_code"] == 1
    assert not run["complete"]


@pytest.mark.optimised
def test_threads_that_share_a_cpu_have_their_spikes_explained(ctl, tracefs):
    with ctl.start("cyclictest", "-vD60", "-t2", "-a", LAST, "--spike-causes=50ms", "--output=run.json") as process:
        next(line for line in process.stdout if re.match(r" +1: +20:", line))
        hold_up(process, 0.2)
        wait_for(lambda: (ctl.folder / "run.json").exists(), "the result to be saved")
        process.send_signal(signal.SIGINT)
        assert "skipped" in process.communicate(timeout=30)[1]
    run = ctl.json("show", "run.json")
    assert not run["complete"] and run["conditions"]["tracing"]
    stalls = [spike for spike in run["spikes"] if spike["latency_ns"] > 150e6]
    assert len(stalls) >= 2 and all(spike["cpu"] == LAST and spike["causes"] for spike in stalls)


def test_only_a_terminal_gets_cursor_codes(ctl):
    assert "\033" not in ctl("cyclictest", "-l100").stdout
    ours, theirs = pty.openpty()
    with open(ours, "rb", buffering=0) as terminal, ctl.start("cyclictest", "-D60", "-t2", stdout=theirs) as process:
        seen = b""
        try:
            while b"\033[4Apolicy: other/other" not in seen:
                assert len(seen) < 100_000
                seen += terminal.read(4096)
        finally:
            process.kill()
            os.close(theirs)


@pytest.mark.optimised
@pytest.mark.parametrize("flags", [["-A", "300"], ["--secaligned=300"]])
def test_aligned_threads_sleep_until_the_times_asked_for(ctl, flags):
    ctl("cyclictest", "-q", "-l2", "-t2", "-d0", "-i50000", *flags,
        prefix=["strace", "-f", "-o", "calls", "-e", "trace=clock_nanosleep"])
    calls = re.findall(r"^(\d+) .*TIMER_ABSTIME.*tv_nsec=(\d+)", (ctl.folder / "calls").read_text(), re.M)
    first, second = (phase for _, phase in sorted({(int(thread), int(ns) % 50_000_000) for thread, ns in calls}))
    assert (second - first) % 50_000_000 == 300_000 if "-A" in flags else first == second == 300_000


def test_a_denied_priority_is_shown_as_granted(ctl):
    done = ctl("cyclictest", "-ql5", "-p90", prefix=["prlimit", "--rtprio=0", *UNPRIVILEGED])
    assert lines_of(done.stdout)[0][2] == 0 and "priority 90 was denied" in done.stderr


@pytest.mark.parametrize("flags, words", [
    ("-qr", "-r,--relative: this flag"), ("--spike=5", "--spike: this flag"), ("--smp -qZ", "unknown flag '-Z'"),
    ("--numa", "unknown flag '--numa'"), ("--hist=4", "--histogram or --histofall"), ("-h", "needs a value"),
    ("--quiet=1", "takes no value"), ("-i 1ms", "--interval: '1ms'"), ("-q 5", "unexpected argument '5'"),
    ("-a 8000", "offline"), ("-A --secaligned", "give one"), ("-h9 --histfile=no/such", "no/such"),
    ("-t64 -h1000000", "fewer rows"), ("--json=x --output=./x", "--output and --json both"),
    ("-h9 --json=x --histfile=x", "--json and --histfile both")])
def test_what_cannot_work_is_refused_by_name(ctl, flags, words):
    done = ctl("cyclictest", "-l1", *flags.split(), status=2)
    assert words in done.stderr and done.stdout == ""


@pytest.mark.optimised
def test_any_words_give_the_help_or_a_refusal(ctl):
    words = ["-a", "-t", "-A", "--", "-", "", "!", "+", "!!0", "+9", "0", "-1", "--sec", "--t", "-qSa", "--json=", "-D",
             "9" * 20, "--=", "-:", "-+", "-\xe9", "--policy", "1e9"]
    choose = random.Random(14)
    for _ in range(60):
        done = ctl("cyclictest", "--help", *choose.choices(words, k=2), status=None)
        assert (done.returncode, bool(done.stdout), bool(done.stderr)) in ((0, True, False), (2, False, True))


@pytest.mark.parametrize("flags", ["-m -S -p90 -i200 -h400 -q -D10", "-h 400", "--duration 1s --smp", "--interval=200"])
def test_measure_points_here(ctl, flags):
    done = ctl("measure", *flags.split(), status=2)
    assert "bc635ctl cyclictest" in done.stderr and done.stdout == ""
