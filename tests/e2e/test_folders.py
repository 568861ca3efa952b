"""A folder of runs as a RESULT."""
import re
import shutil
import tarfile

import pytest
from programs import ROOT
from results import series, write_result


def write_side(folder, microseconds, minutes=range(60)):
    for number, (us, minute) in enumerate(zip(microseconds, minutes)):
        write_result(folder / f"{number}.json", series(us), started=f"2026-01-31T09:{minute:02}:00Z",
                     duration_ns=10**10)


@pytest.fixture
def sides(ctl):
    write_side(ctl.folder / "old", [100, 104, 98, 101, 103, 99, 102])
    write_side(ctl.folder / "new", [130, 128, 133, 127, 131, 129, 135], range(30, 60))


def judged(ctl, *arguments):
    [entry] = ctl.json("compare", *arguments)["comparisons"]
    return entry["verdict"], entry["evidence"]


def test_runs_are_paired_only_if_they_alternate(ctl, sides):
    assert judged(ctl, "old", "new/") == ("worse", {"rounds": [7, 7], "paired": False})
    assert judged(ctl, "old/0.json", "new/0.json") == ("inconclusive", {"rounds": [1, 1], "paired": False})
    assert judged(ctl, "old", "./old")[0] == "same"
    drifting = [100, 300, 150, 500, 200, 120, 400]
    write_side(ctl.folder / "a", drifting, range(0, 60, 2))
    write_side(ctl.folder / "b", [us * 8 // 10 for us in drifting], range(1, 60, 2))
    write_side(ctl.folder / "later", [us * 8 // 10 for us in drifting], range(30, 60))
    assert judged(ctl, "a", "b") == ("better", {"rounds": [7, 7], "paired": True})
    assert judged(ctl, "a", "later")[0] == "inconclusive"
    assert re.search(r"^p50 +200us +160us +-20% +-20 to -20% .* better$", ctl("compare", "a", "b").stdout, re.M)


def test_hidden_files_old_files_and_copies_are_no_evidence(ctl, sides):
    old = ctl.folder / "old"
    for name in (".hidden.json", "3.json.old", "3.json~"):
        write_result(old / name, series(900))
    shutil.copy(old / "1.json", old / "1 (copy).json")
    write_result(old / "earlier.json", series(98, 5000), started="2026-01-31T09:02:00Z", duration_ns=5 * 10**9)
    ctl("report", "old", "--output", "old/report.html")
    assert judged(ctl, "old", "new")[1]["rounds"] == [7, 7]
    shown = ctl.json("show", "old")
    assert (shown["series"][0]["count"], shown["series"][0]["max_ns"]) == (70_000, 104_000)
    assert ["is a copy of" in warning for warning in shown["warnings"]] == [True, True]


def test_a_run_in_several_formats_is_one_round_and_other_runs_line_up_with_it(ctl):
    (ctl.folder / "runs").mkdir()
    with tarfile.open(ROOT / "tests/fixtures/identical-runs.tar.xz") as recorded:
        recorded.extract("all-01.json", ctl.folder / "runs")
    for form in ("text", "cyclictest", "csv"):
        (ctl.folder / f"runs/a.{form}").write_text(ctl("show", "runs/all-01.json", "--format", form).stdout)
    assert re.findall(r"^runs/\S+", ctl("show", "runs").stdout, re.M) == ["runs/all-01.json"]
    (ctl.folder / "runs/list.txt").write_text("5us\n6us\n7us\n")
    ctl("check", "runs", "--limit", "max=1s")
    assert ctl.json("compare", "runs", "runs/")["comparisons"][0]["verdict"] == "same"


def test_any_format_serves_and_columns_stay_apart(ctl):
    (ctl.folder / "runs").mkdir()
    for us in (5, 6):
        (ctl.folder / f"runs/{us}.txt").write_text(
            f"# Histogram\n{us:06} 000009 000000\n000070 000000 000009\n# Max Latencies: {us:05} 00070\n"
            "# Histogram Overflows: 00000 00000\n")
    assert [one["count"] for one in ctl.json("show", "runs")["series"]] == [18, 18]
    assert re.search(r"^runs/6.txt +18 ", ctl("show", "runs").stdout, re.M)


def test_check_holds_every_round_to_the_limit(ctl, sides):
    ctl("check", "old", "--limit", "p50=104us")
    assert ctl.json("check", "old", "--limit", "p50=103us", status=1)["worst"]["result"] == "old/1.json"
    write_result(ctl.folder / "old/other-cpu.json", series(7, cpu=1))
    assert ctl.json("check", "old", "--limit", "p50=104us", status=1)["verdict"] == "unproven"


def test_a_partial_result_can_fail_and_cannot_pass(ctl, sides):
    write_result(ctl.folder / "old/cut.json", series(105), complete=False)
    for arguments in (("check", "old/cut.json", "--limit", "max=1ms"), ("check", "old", "--limit", "max=1ms"),
                      ("compare", "new", "old", "--max-regression", "p99=10%"),
                      ("compare", "old/cut.json", "old/0.json", "--max-regression", "p99=10%")):
        assert re.search("^unproven: .*--allow-partial", ctl(*arguments, status=1).stdout, re.M)
        ctl(*arguments, "--allow-partial")
    assert ctl.json("check", "old/cut.json", "--limit", "max=1us", status=1)["verdict"] == "fail"


def test_a_round_of_another_period_withholds_the_verdict(ctl, sides):
    write_result(ctl.folder / "new/odd.json", series(132), conditions={"period_ns": 100_000})
    [entry] = ctl.json("compare", "old", "new")["comparisons"]
    assert entry["verdict"] == "inconclusive" and "period" in entry["reason"]
    assert entry["candidate_result"]["warnings"] == ["its rounds differ in period_ns"]


def test_a_folder_without_usable_runs_is_refused(ctl, sides):
    assert "name a folder in it, such as './new'" in ctl("show", ".", status=2).stderr
    (ctl.folder / "old/7.json").write_text('{"format": "bc635-res')
    assert "old/7.json" in ctl("check", "old", "--limit", "max=1s", status=2).stderr


def test_the_report_draws_each_round(ctl, sides):
    ctl("report", "old/", "new", "--output", "rounds.html")
    page = (ctl.folder / "rounds.html").read_text()
    heights = [float(y) for y in re.findall(r'<circle class="mark round" cx="[^"]*" cy="([^"]*)"', page)]
    assert len(heights) == 2 * 7 * 4 and len(set(heights)) == 14
    assert max(heights[28:]) < min(heights[:28])
    assert "new against old" in page and "7 and 7 runs" in page and 'id="changes"' in page
