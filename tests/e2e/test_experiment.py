import json
import signal

import pytest
from programs import CPUS, wait_for

QUICK = ("experiment", "--source", "host", "--cpus", CPUS[-1], "--priority", 0, "--duration", "20ms", "--settle", "0ms",
         "--output", "out")


def rounds_in(ctl, case):
    return [json.loads(path.read_text()) for path in sorted((ctl.folder / "out" / case).iterdir())]


@pytest.mark.threaded
def test_cases_alternate_and_compare_gives_the_same_answer(ctl):
    done = ctl(*QUICK, "--setup", "echo a >>order; echo noise", "--case", "a",
               "--case", "b", "--setup", "echo b >>order", "--load", "sleep 60", "--label", "second", "--json",
               "--rounds", 8, "--case", "c", "--setup", "echo c >>order", "--duration", "30ms", "--source", "sim")
    report = json.loads(done.stdout)
    assert report == ctl.json("compare", "out/a", "out/b", "out/c")
    assert [entry["evidence"] for entry in report["comparisons"]] == [{"rounds": [8, 8], "paired": True}] * 2
    assert {"load", "setup"} <= {difference["name"] for difference in report["comparisons"][0]["differences"]}
    changes = report["comparisons"][0]["changes"]
    assert [change["figure"][:4] for change in changes] == ["p50", "p99", "over", "miss", "max"]
    assert "round 8 of 8" in done.stderr and "noise" in done.stderr

    order = "".join((ctl.folder / "order").read_text().split())
    assert all(sorted(order[i:i + 3]) == list("abc") and order[i:i + 3] == order[i + 3:i + 6][::-1]
               for i in range(0, 24, 6))
    assert sorted(path.name for path in (ctl.folder / "out/a").iterdir()) == [f"00{n}.json" for n in range(1, 9)]
    for case, label, source, due in (("a", "a", "host", 20), ("b", "second", "host", 20), ("c", "c", "sim", 30)):
        for one in rounds_in(ctl, case):
            assert (one["label"], one["source"], "load" in one["conditions"]) == (label, source, case == "b")
            assert one["series"][0]["count"] + one["series"][0]["missed"] == due


def test_too_few_rounds_are_said_before_the_run_and_prove_no_bound(ctl):
    done = ctl(*QUICK, "--case", "a", "--case", "b", "--rounds", 2, "--max-regression", "p50=1m", status=1)
    assert done.stderr.index("fewer than 7 rounds") < done.stderr.index("round 1 of 2")
    assert "unproven" in done.stdout


def test_an_earlier_experiment_is_left_alone(ctl):
    ctl(*QUICK, "--rounds", 1, "--case", "a", "--case", "b")
    before = rounds_in(ctl, "a")
    for names in (("a", "b"), ("c", "d")):
        assert "earlier experiment" in ctl(*QUICK, "--case", names[0], "--case", names[1], status=2).stderr
    assert rounds_in(ctl, "a") == before


@pytest.mark.parametrize("flags, words, kept", [
    (("--setup", "echo >>runs; [ $(wc -l <runs) -lt 3 ] || exit 9"), "case b, round 3: --setup", 2),
    (("--load", "exit 9", "--duration", "20s"), "case b, round 1: the load ended early", 0)])
def test_a_failing_setup_or_load_stops_it_with_the_cause(ctl, flags, words, kept):
    done = ctl(*QUICK, "--case", "a", "--case", "b", *flags, status=3)
    assert words in done.stderr and "exit status 9" in done.stderr and done.stdout == ""
    assert len(rounds_in(ctl, "a")) == len(rounds_in(ctl, "b")) == kept


def test_ctrl_c_keeps_and_judges_the_whole_rounds(ctl):
    hang = "echo >>runs; [ $(wc -l <runs) -lt 4 ] || { touch hung; exec sleep 60; }"
    process = ctl.start(*QUICK, "--json", "--case", "a", "--case", "b", "--setup", hang)
    wait_for((ctl.folder / "hung").exists, "the fourth round")
    assert "another experiment" in ctl(*QUICK, "--case", "c", "--case", "d", status=2).stderr
    process.send_signal(signal.SIGINT)
    out, _ = process.communicate(timeout=30)
    assert process.returncode == 0 and json.loads(out)["comparisons"][0]["evidence"]["rounds"] == [3, 3]
    assert "--allow-partial" in ctl("check", "out/a", "--limit", "max=1m", status=1).stdout


def test_what_cannot_be_judged_is_said_after_the_first_round(ctl):
    assert "no series matches" in ctl(*QUICK, "--series", "irq", "--case", "a", "--case", "b", status=2).stderr
    assert len(rounds_in(ctl, "a")) == 1
    errors = ctl(*QUICK, "--output", "other", "--rounds", 2, "--case", "a", "--case", "b", "--period", "2ms").stderr
    assert errors.index("differ in period") < errors.index("round 2 of 2")


@pytest.mark.parametrize("flags, words", [
    (("--case", "a"), "two cases"), (("--case", "a", "--case", "a"), "two cases called"),
    (("--case", "a", "--case", "../b"), "cannot name a folder"), (("--rounds", "0"), "1 to 999"),
    (("--case", "a", "--case", "b", "--output", "/dev/null/x"), "cannot make the folder")])
def test_bad_usage_names_the_cause(ctl, flags, words):
    assert words in ctl(*QUICK, *flags, status=2).stderr
    assert not (ctl.folder / "out").exists()
