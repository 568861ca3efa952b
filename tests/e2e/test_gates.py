import json
import os
import signal
from pathlib import Path

import pytest
from live import HOST
from programs import hold_up, wait_for, wait_for_alarms
from results import NON_SHARED, SHARED, series, write_result


@pytest.mark.optimised
def test_a_3_s_run_that_was_stopped_for_1_s_fails(ctl):
    process = ctl.start("measure", *HOST, "--duration", "3s", "--output", "run.json")
    assert "measuring host" in process.stderr.readline()
    wait_for_alarms(process)
    hold_up(process, 1)
    process.communicate()
    report = ctl.json("check", "run.json", "--limit", "p99=10ms", status=1)
    assert report["verdict"] == "fail"
    assert report["worst"]["value_ns"][0] > 800e6
    assert ctl.json("check", "run.json", "--limit", "missed=20%", status=1)["worst"]["value"] > 800
    assert "pass: every limit holds" in ctl("check", "run.json", "--limit", "p99=1m,missed=100%").stdout


def test_a_file_whose_p99_lies_in_its_overflows_does_not_pass(ctl):
    table = "5us <= 980 < 6us\n100us <= 20 < inf\n"
    text = ctl("check", "-", "--limit", "p99=10ms", input=table, status=1).stdout
    assert "unproven: p99 is >=100us" in text and "overflows" in text
    report = ctl.json("check", "-", "--limit", "p90=10ms,p99=10ms,p99=50us", input=table, status=1)
    assert [limit["verdict"] for limit in report["limits"]] == ["pass", "unproven", "fail"]
    assert (report["verdict"], report["worst"]["value_ns"]) == ("fail", [100_000, None])


def test_cyclictests_overflows_count_against_a_limit(ctl):
    rows = "".join(f"{us:06} {980 if us == 5 else 0:06}\n" for us in range(10))
    text = (f"# Histogram\n{rows}# Total: 000000980\n# Min Latencies: 00005\n# Avg Latencies: 00400\n"
            "# Max Latencies: 25000\n# Histogram Overflows: 00020\n")
    report = ctl.json("check", "-", "--limit", "p98=6us,p99=9us,p99=10ms,p99=26ms,missed=0", input=text, status=1)
    assert [limit["verdict"] for limit in report["limits"]] == ["pass", "fail", "unproven", "pass", "unproven"]
    ctl("check", "-", "--limit", "p99=10ms", input=text, status=1)


def test_the_worst_offender_is_named_and_not_the_first(ctl):
    write_result(ctl.folder / "run.json", series(60), series(900, 10, cpu=5, max_at="2026-01-31T09:00:07Z"),
                 series(70, cpu=7), series(3, stage="irq"), label="\x1b[2J", simulated=True)
    limits = ("--limit", "max=800us", "--limit", "p99=50us")
    text = ctl("check", "run.json", *limits, status=1).stdout
    assert "fail: p99 is 900us for latency:user on CPU 5" in text and "2026-01-31T09:00:07" in text
    assert "3 of 4" in text and "simulated" in text.lower() and "\x1b" not in text
    report = ctl.json("check", "run.json", *limits, status=1)
    assert (report["format"], report["version"]) == ("bc635-check", 1)
    assert (report["worst"]["limit"], report["worst"]["cpu"]) == ("p99=50us", 5)
    assert ctl.json("check", "run.json", *limits, "--series", "irq")["worst"] is None
    some = ctl.json("check", "run.json", *limits, "--series", "cpu0,cpu7", "--series", "irq", status=1)
    assert [one["cpu"] for one in some["limits"][1]["series"]] == [7, 0, 0]


def test_the_worst_thread_of_a_file_without_cpus_is_named_by_its_column(ctl):
    text = ("# Histogram\n000005 000009 000009 000009\n# Min Latencies: 00005 00005 00005\n"
            "# Max Latencies: 00070 00340 00005\n# Histogram Overflows: 00001 00001 00000\n")
    flags = ("check", "-", "--limit", "max=50us")
    assert "max is 340us for latency:user, column 2 in" in ctl(*flags, input=text, status=1).stdout
    assert [one["column"] for one in ctl.json(*flags, input=text, status=1)["limits"][0]["series"]] == [2, 1, 3]
    assert ctl.json("check", SHARED, "--limit", "max=50us", status=1)["worst"]["column"] is None


@pytest.mark.parametrize("flags, words", [
    ((), "give a limit"), (("--limit", "p99"), "p99=50us"), (("--limit", "p99=50"), "unit"),
    (("--limit", "p999=1ms"), "p99.9"), (("--limit", "p99=10%"), "--max-regression"),
    (("--limit", "missed=-1"), "missed"), (("--limit", "max=1s", "--series", "irq"), "no series matches")])
def test_bad_usage_is_not_a_failed_check(ctl, flags, words):
    assert words in ctl("check", SHARED, *flags, status=2).stderr


def test_max_regression_sets_the_exit_status(ctl):
    for name, us, period in (("a", 100, 1000), ("b", 109, 1000), ("c", 150, 1000), ("d", 100, 2000)):
        write_result(ctl.folder / name, series(us), conditions={"period_ns": period})
    limit = ("--max-regression", "p99=10%")
    assert ctl.json("compare", "a", "b", *limit)["gate"]["verdict"] == "pass"
    worst = ctl.json("compare", "a", "b", "c", *limit, status=1)["gate"]["worst"]
    assert (worst["result"], worst["baseline_ns"], worst["allowed_ns"]) == ("c", [100_000] * 2, [110_000] * 2)
    assert ctl.json("compare", "a", "d", *limit, status=1)["gate"]["verdict"] == "unproven"
    ctl("compare", "a", "d", *limit, "--force")
    assert "\nfail: p99 is " in ctl("compare", NON_SHARED, SHARED, *limit, status=1).stdout


def noted(name, trap=""):
    """A shell that writes down its pid and then sleeps, for a bounded time."""
    return f"sh -c '{trap} echo $$ > {name}.new; mv {name}.new {name}.pid; exec sleep 60'"


def pids_of(ctl, *names):
    files = [ctl.folder / f"{name}.pid" for name in names]
    wait_for(lambda: all(file.exists() for file in files), "the load to start")
    return [int(file.read_text()) for file in files]


def any_alive(pids):
    return any(Path(f"/proc/{pid}").exists() for pid in pids)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_all_of_a_load_ends_with_the_run(ctl, stop):
    load = f"echo noise; {noted('a')} & setsid {noted('b')} &"
    process = ctl.start("measure", *HOST, "--duration", "1m", "--json", "--load", load, start_new_session=True)
    pids = pids_of(ctl, "a", "b")
    assert any_alive(pids)
    os.killpg(process.pid, stop)
    out, errors = process.communicate(timeout=30)
    assert not any_alive(pids)
    assert "noise" in errors and "ended early" not in errors
    if stop == signal.SIGINT:
        assert json.loads(out)["conditions"]["load"] == load


@pytest.mark.optimised
def test_a_load_that_ignores_sigterm_is_killed(ctl):
    process = ctl.start("measure", *HOST, "--duration", "1m", "--load", noted("a", 'trap "" TERM;'))
    pids = pids_of(ctl, "a")
    process.terminate()
    process.communicate(timeout=30)
    assert process.returncode == 0 and not any_alive(pids)


@pytest.mark.threaded
def test_a_load_that_ends_early_is_a_warning(ctl):
    done = ctl("measure", *HOST, "--duration", "700ms", "--json", "--load", "exit 7")
    result = json.loads(done.stdout)
    warning, = (warning for warning in result["warnings"] if "load" in warning)
    assert "ended early" in warning and "exit status 7" in warning and done.stderr.count(warning) == 1
    assert result["conditions"]["load_ended_after_ns"] > 0


def test_a_load_lasts_for_the_duration_and_no_longer(ctl):
    result = ctl.json("measure", *HOST, "--duration", "100ms", "--load", "sleep 60", timeout=30)
    assert result["conditions"]["load"] == "sleep 60" and "load_ended_after_ns" not in result["conditions"]
    assert "once" in ctl("measure", "--load", "a", "--load", "b", status=2).stderr
    assert "shell command" in ctl("measure", "--load", " ", status=2).stderr
