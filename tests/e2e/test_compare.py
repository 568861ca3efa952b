import re
import shlex
import tarfile

import pytest
from programs import CPUS, ROOT
from results import NON_SHARED, SHARED, series, write_result


@pytest.fixture
def card(tmp_path):
    return write_result(tmp_path / "card.json", series(4, stage="irq"), series(30))


def outcomes(ctl, *arguments):
    return [(entry["baseline"]["stage"], entry["candidate"]["stage"], entry["verdict"])
            for entry in ctl.json("compare", *arguments)["comparisons"]]


def test_the_2001_experiment(ctl):
    report = ctl.json("compare", NON_SHARED, SHARED)
    assert (report["format"], report["version"]) == ("bc635-comparison", 1)
    [entry] = report["comparisons"]
    assert (entry["name"], entry["stage"], entry["verdict"]) == ("latency", "unknown", "worse")
    assert entry["differences"] == []
    assert entry["baseline"]["percentiles_ns"]["p50"] == [6000, 7000]
    assert entry["candidate"]["percentiles_ns"]["p50"] == [11000, 12000]
    assert entry["shifts"]["p50"] == {"shift_ns": [4000, 6000], "finding": "worse"}

    text = ctl("compare", NON_SHARED, SHARED).stdout
    assert re.search(r"^p50 +6-7us +11-12us +\+4 to \+6us +worse$", text, re.M)
    assert re.search(r"^ *11us +12us +518 +#+ +187,835 +#+$", text, re.M)
    assert text.splitlines()[-1].startswith("verdict: worse")


def test_each_result_is_compared_with_the_first(ctl):
    assert [verdict for *_, verdict in outcomes(ctl, SHARED, NON_SHARED, SHARED)] == ["better", "same"]


def test_sides_that_share_no_cpu_are_pooled_and_differences_listed(ctl, tmp_path):
    alone = write_result(tmp_path / "a.json", series(7), series(7, cpu=1), conditions={"irq": {"shared_with": []}})
    shared = write_result(tmp_path / "b.json", series(12, cpu=3), conditions={"irq": {"shared_with": ["eth1"]}})
    [entry] = ctl.json("compare", alone, shared)["comparisons"]
    assert (entry["baseline"]["count"], entry["baseline"]["cpu"], entry["verdict"]) == (20_000, None, "worse")
    assert entry["differences"] == [{"name": "irq.shared_with", "baseline": [], "candidate": ["eth1"]}]
    assert re.search(r"^irq shared with +none +eth1$", ctl("compare", alone, shared).stdout, re.M)


@pytest.mark.parametrize("stage, members, name", [
    ("user", {"conditions": {"period_ns": 100_000}}, "period_ns"),
    ("user", {"simulated": True}, "simulated"),
    ("irq", {}, "stage"),
])
def test_unlike_runs_get_a_verdict_only_by_force(ctl, tmp_path, stage, members, name):
    paths = (write_result(tmp_path / "a.json", series(7)),
             write_result(tmp_path / "b.json", series(70, stage=stage), **members))
    [entry] = ctl.json("compare", *paths)["comparisons"]
    assert (entry["verdict"], [difference["name"] for difference in entry["differences"]]) == ("inconclusive", [name])
    assert outcomes(ctl, *paths, "--force") == [("user", stage, "worse")]
    assert ("SIMULATED" in ctl("compare", *paths).stdout) == (name == "simulated")


def test_stages_pair_with_their_twin_or_else_the_latest(ctl, tmp_path, card):
    host = write_result(tmp_path / "host.json", series(60))
    assert outcomes(ctl, card, card) == [("irq", "irq", "same"), ("user", "user", "same")]
    assert outcomes(ctl, card, host) == [("user", "user", "worse"), ("irq", "user", "inconclusive")]
    assert outcomes(ctl, NON_SHARED, card) == [("unknown", "user", "worse"), ("unknown", "irq", "better")]


def test_series_picks_from_every_result_or_from_each(ctl, card):
    assert outcomes(ctl, card, card, "--series", "irq") == [("irq", "irq", "same")]
    assert outcomes(ctl, SHARED, card, "--series", "latency,latency:irq") == [("unknown", "irq", "better")]


def test_two_series_of_one_result(ctl, tmp_path):
    probe = write_result(tmp_path / "cache.json", series(3, name="warm"), series(6, name="cold"))
    assert outcomes(ctl, probe, "--series", "warm", "--series", "cold") == [("user", "user", "worse")]
    assert "no series pair up" in ctl("compare", probe, SHARED, status=2).stderr
    cpus = write_result(tmp_path / "cpus.json", series(9), series(5, cpu=1))
    report = ctl.json("compare", "-", "-", "--series", "cpu0,cpu1", input=cpus.read_text())
    assert report["comparisons"][0]["verdict"] == "better"


def test_bad_usage_names_the_fix(ctl, card):
    assert "give two results" in ctl("compare", card, status=2).stderr
    assert "latency:irq, latency:user" in ctl("compare", card, card, "--series", "thread", status=2).stderr
    assert "once for each result" in ctl("compare", card, card, card, "--series", "irq,user", status=2).stderr


@pytest.mark.optimised
def test_identical_runs_seldom_get_a_verdict(ctl):
    with tarfile.open(ROOT / "tests/fixtures/identical-runs.tar.xz") as recorded:
        recorded.extractall(ctl.folder)
    verdicts = []
    for group in ("1ms", "100us", "sim", "all"):
        runs = sorted(ctl.folder.glob(f"{group}-*.json"))
        verdicts += [verdict for first in range(len(runs) - 1) for *_, verdict in outcomes(ctl, *runs[first:])]
    assert len(verdicts) == 264
    assert verdicts.count("inconclusive") >= 0.95 * 264


def test_one_run_a_side_names_the_experiment_that_would_settle_it(ctl):
    for name, priority in (("a", 0), ("b", 1)):
        write_result(ctl.folder / name, series(20 + priority),
                     conditions={"period_ns": 100_000, "cpus": str(CPUS[-1]), "load": f"sleep 6{priority}"})
    text = ctl("compare", "a", "b").stdout
    assert re.search(r"^p99 +20us +21us +\+1us ", text, re.M) and "verdict: inconclusive" in text
    [command] = re.findall(r"^to settle it: bc635ctl (.*)", text, re.M)
    assert command == (f"experiment --rounds 10 --duration 250ms --source host --period 100us --cpus {CPUS[-1]} "
                       "--case before --load 'sleep 60' --case after --load 'sleep 61'")
    ctl(*shlex.split(command), "--rounds", 1)
    assert "cannot tell a change from chance" in ctl("compare", "a", "b", "--max-regression", "p99=10%").stdout


def test_long_cyclictest_files_whose_far_tails_differ_twentyfold(ctl):
    for name, tail in (("a", 15), ("b", 300)):
        counts = {4: 1_500_000, 5: 497_000, tail: 3000}
        rows = "".join(f"{us:06} {counts.get(us, 0):06}\n" for us in range(400))
        (ctl.folder / name).write_text(f"# Histogram\n{rows}# Total: 002000000\n# Min Latencies: 00004\n"
                                       f"# Max Latencies: {tail:05}\n# Histogram Overflows: 00000\n")
    assert outcomes(ctl, "a", "b") == [("user", "user", "worse")]


def test_what_the_candidate_lacks_is_never_a_pass(ctl):
    idle = {"stage": "user", "cpu": 1, "count": 0, "buckets": []}
    write_result(ctl.folder / "all", series(20), series(20, cpu=1), series(9, name="runtime"))
    write_result(ctl.folder / "no-cpu", series(5), series(9, name="runtime"))
    write_result(ctl.folder / "idle-cpu", series(5), idle | {"name": "latency"}, series(9, name="runtime"))
    write_result(ctl.folder / "no-series", series(5), series(5, cpu=1))
    for name, verdicts, words in (("no-cpu", ["inconclusive", "same"], "on CPU 1"),
                                  ("idle-cpu", ["inconclusive", "same"], "on CPU 1"),
                                  ("no-series", ["better", "inconclusive"], "in this series")):
        report = ctl.json("compare", "all", name, "--max-regression", "p99=10%", status=1)
        assert [entry["verdict"] for entry in report["comparisons"]] == verdicts
        assert report["gate"]["verdict"] == "unproven" and words in report["gate"]["worst"]["reason"]


def test_one_bad_cpu_among_128_is_named(ctl):
    write_result(ctl.folder / "a", *(series(7, cpu=cpu) for cpu in range(128)))
    write_result(ctl.folder / "b", *(series(70 if cpu == 93 else 7, cpu=cpu) for cpu in range(128)))
    report = ctl.json("compare", "a", "b", "--max-regression", "p99=10%", status=1)
    [entry] = report["comparisons"]
    assert (entry["verdict"], entry["worst_cpu"], report["gate"]["worst"]["cpu"]) == ("worse", 93, 93)
    assert "worst: CPU 93" in ctl("compare", "a", "b").stdout


def test_missed_alarms_are_left_out_against_a_tool_that_does_not_count_them(ctl):
    write_result(ctl.folder / "ours", series(5, missed=5000, missed_buckets=[[4000, 4100, 5000]]))
    table = "5us <= 10000 < 6us\n"
    [entry] = ctl.json("compare", "-", "ours", input=table)["comparisons"]
    assert entry["missed_left_out"] and entry["candidate"]["missed"] == 5000
    text = ctl("compare", "-", "ours", input=table).stdout
    assert "left out of both sides" in text and re.search(r"^missed +- +-$", text, re.M)
