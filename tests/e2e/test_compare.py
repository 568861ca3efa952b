import re

import pytest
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


def test_cpus_are_pooled_and_differences_listed(ctl, tmp_path):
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
