"""The files that people have: other tools' summaries, tables of samples, logs, and compressed files."""
import csv
import gzip
import json
import lzma
import re
import subprocess

import pytest
from programs import ROOT

INPUTS = ROOT / "tests/fixtures/inputs"
CAPTURED = ROOT / "tests/fixtures/captured"
EXPECTED = list(csv.DictReader((INPUTS / "EXPECTED.tsv").read_text().splitlines(), delimiter="\t"))
SUMMARY, UNCOUNTED = INPUTS / "cyclictest-summary.txt", INPUTS / "xenomai-latency.txt"
PACKERS = {"gz": gzip.compress, "xz": lzma.compress,
           "zst": lambda data: subprocess.run(["zstd"], input=data, capture_output=True, check=True).stdout}


def figures(result):
    return [(one["count"], one["min_ns"], one["max_ns"]) for one in result["series"]]


def verdicts(gate):
    return [limit["verdict"] for limit in gate["limits"]]


@pytest.mark.parametrize("row", EXPECTED, ids=lambda row: row["file"])
def test_each_kind_of_file(ctl, row):
    if row["outcome"] == "refuse":
        for flags in ([], ["--unit", "ns"]):
            assert re.search(r"line \d", ctl("show", INPUTS / row["file"], *flags, status=2).stderr)
        return
    counts, minima, maxima = zip(*figures(ctl.json("show", INPUTS / row["file"])))
    found = [len(counts), "-" if None in counts else sum(counts), "-" if None in minima else min(minima), max(maxima)]
    assert list(map(str, found)) == [row[key] for key in ("series", "count", "min_ns", "max_ns")]


@pytest.mark.parametrize("name, unit", [("cyclictest-live.txt", 1000), ("cyclictest-quiet.txt", 1000),
                                        ("cyclictest-nanoseconds.txt", 1), ("signaltest.txt", 1000)])
def test_the_summaries_that_the_programs_printed(ctl, name, unit):
    lines = re.findall(r"T: *(\d+) .*C: *(\d+) Min: *(\d+) .*Max: *(\d+)", (CAPTURED / name).read_text())
    last = {thread: (int(count), int(least) * unit, int(most) * unit) for thread, count, least, most in lines}
    assert figures(ctl.json("show", CAPTURED / name)) == list(last.values()) and len(last) == 2


@pytest.mark.parametrize("name, unit", [("cyclictest-histogram", 1000), ("cyclictest-histogram-nanoseconds", 1),
                                        ("cyclictest-verbose-histogram", 1000), ("oslat", 1000)])
def test_the_tables_that_the_programs_printed_agree_with_their_json(ctl, name, unit):
    threads = json.loads((CAPTURED / f"{name}.json").read_text())["thread"].values()
    stated = [(one.get("cycles", sum(one["histogram"].values())), one["min"] * unit, one["max"] * unit)
              for one in threads]
    for ending in ("txt", "json"):
        assert figures(ctl.json("show", CAPTURED / f"{name}.{ending}")) == stated


def test_the_samples_that_cyclictest_printed(ctl):
    rows = re.findall(r"^ *(\d+): *\d+: *(\d+)$", (CAPTURED / "cyclictest-verbose.txt").read_text(), re.M)
    threads = [[int(us) * 1000 for thread, us in rows if thread == wanted] for wanted in "01"]
    assert figures(ctl.json("show", CAPTURED / "cyclictest-verbose.txt")) == [
        (len(samples), min(samples), max(samples)) for samples in threads]


@pytest.mark.parametrize("path, holding, failing", [(SUMMARY, "max=112us,mean=4us", "max=111us,mean=3us"),
                                                    (UNCOUNTED, "max=15us,mean=1.3us", "max=14us,mean=1.2us")])
def test_a_summary_is_judged_by_its_maximum_and_mean_alone(ctl, path, holding, failing):
    (ctl.folder / "saved.json").write_text(ctl("show", path, "--json").stdout)
    for file in (path, "saved.json"):
        assert verdicts(ctl.json("check", file, "--limit", holding)) == ["pass", "pass"]
        gate = ctl.json("check", file, "--limit", failing + ",p99=1s,p50=1ns,missed=0", status=1)
        assert verdicts(gate) == ["fail", "fail", "unproven", "unproven", "unproven"]


def test_an_unknown_count_is_never_shown_as_a_number(ctl):
    for output in (["--json"], ["--format", "csv"], []):
        [one] = ctl.json("show", "-", input=ctl("show", UNCOUNTED, *output).stdout)["series"]
        assert (one["count"], one["min_ns"], one["max_ns"], one["buckets"]) == (None, -207, 14875, [])
    assert "no table to write" in ctl("show", UNCOUNTED, "--format", "cyclictest", status=2).stderr
    ctl("report", UNCOUNTED, "--output", "alone.html")
    ctl("report", UNCOUNTED, SUMMARY, "--output", "both.html")
    assert "14.875" in (ctl.folder / "alone.html").read_text() and "14.875" in (ctl.folder / "both.html").read_text()


def test_overruns_are_missed_alarms_of_an_unknown_whole(ctl):
    text = "RTH|--lat min|--lat avg|--lat max|-overrun|--lat best|--lat worst\nRTD| 4.1| 9.2| 21.3| 12| 4.1| 21.3\n"
    for output in (["--json"], ["--format", "csv"], []):
        saved = ctl("show", "-", *output, input=text).stdout
        gate = ctl.json("check", "-", "--limit", "missed=11,missed=12,missed=1%", input=saved, status=1)
        assert verdicts(gate) == ["fail", "pass", "unproven"] and "12 of 12" not in saved


def rttest_summary(mean, most):
    return f"Latency (time after deadline was missed):\n- Min: 900 ns\n- Max: {most} ns\n- Mean: {mean} ns\n"


def test_summaries_are_compared_alone_and_as_rounds(ctl):
    for side, mean in (("before", 2000), ("after", 6000)):
        (ctl.folder / side).mkdir()
        for index in range(8):
            (ctl.folder / side / f"{index}").write_text(rttest_summary(mean + index, 50_000))
    rise = ["--max-regression", "max=0%,mean=50%,p99=50%"]
    done = ctl("compare", "before/0", "after/0", *rise, status=1)
    assert re.findall(r"^(?:max|mean|p99)=\S+ +(\w+)", done.stdout, re.M) == ["pass", "fail", "unproven"]
    assert "inconclusive" in done.stdout
    [entry] = ctl.json("compare", "before", "after")["comparisons"]
    assert (entry["verdict"], entry["evidence"]["rounds"], entry["baseline"]["count"]) == ("worse", [8, 8], None)
    assert ctl.json("compare", "before", "before")["comparisons"][0]["verdict"] == "inconclusive"


def test_pooling_with_an_unknown_count_invents_none(ctl):
    (ctl.folder / "runs").mkdir()
    (ctl.folder / "runs/summary").write_text(rttest_summary(2000, 70_000))
    (ctl.folder / "runs/samples").write_text((INPUTS / "rttest-samples.txt").read_text())
    [one] = ctl.json("show", "runs")["series"]
    assert (one["count"], one["min_ns"], one["mean_ns"], one["max_ns"]) == (None, 900, None, 70_000)
    assert ctl.json("check", "runs", "--limit", "max=65us", status=1)["worst"]["result"] == "runs/summary"


def test_hwlatdetect_without_samples_passes_down_to_its_threshold(ctl):
    start = (INPUTS / "hwlatdetect.txt").read_text().split("Max Latency")[0]
    quiet = start + "Max Latency: Below threshold\nSamples recorded: 0\nSamples exceeding threshold: 0\n"
    gate = ctl.json("check", "-", "--limit", "max=10us,max=9us", input=quiet, status=1)
    assert verdicts(gate) == ["pass", "unproven"]


@pytest.mark.parametrize("name, flags, expected", [
    ("csv-index-value-no-heading.csv", "--column 2 --unit us", (8, 9000, 47_000)),
    ("csv-index-value-no-heading.csv", "--decimal comma --unit us", (8, 120, 7100)),
    ("list-dotted-thousands.txt", "--decimal comma", (6, 950, 104_377)),
    ("list-dotted-thousands.txt", "--decimal point", (6, 8, 950)),
    ("csv-two-latencies.csv", "--column IRQ_latency", (6, 870, 2610)),
    ("csv-two-latencies.csv", "--column 3", (6, 3080, 15_200)),
])
def test_the_flag_that_a_refusal_names_settles_it(ctl, name, flags, expected):
    if "two" not in name:
        assert flags.split()[0] in ctl("show", INPUTS / name, status=2).stderr
    assert figures(ctl.json("show", INPUTS / name, *flags.split())) == [expected]


@pytest.mark.parametrize("ending", PACKERS)
def test_compressed_files_pipes_and_folders(ctl, ending):
    text = SUMMARY.read_bytes()
    path = ctl.folder / "runs" / f"{SUMMARY.name}.{ending}"
    path.parent.mkdir()
    path.write_bytes(PACKERS[ending](text[:100]) + PACKERS[ending](text[100:]))
    plain = ctl.json("show", SUMMARY)
    assert ctl.json("show", path) == ctl.json("show", "runs") == plain
    with path.open("rb") as pipe:
        assert ctl.json("show", "-", stdin=pipe)["series"] == plain["series"]


@pytest.mark.parametrize("ending", PACKERS)
def test_a_damaged_compressed_list_is_not_read_in_part(ctl, ending):
    packed = PACKERS[ending]("".join(f"{number * 7919 % 10007}us\n" for number in range(40_000)).encode())
    checksum = {"gz": -6, "xz": -30, "zst": -2}[ending]
    for damaged in (packed[:len(packed) * 3 // 4], packed[:-1],
                    packed[:checksum] + bytes([packed[checksum] ^ 1]) + packed[checksum + 1:]):
        (ctl.folder / "list").write_bytes(damaged)
        assert "damaged or cut short" in ctl("show", "list", status=2).stderr


@pytest.mark.optimised
def test_what_a_file_expands_to_has_a_limit(ctl):
    (ctl.folder / "large").write_bytes(PACKERS["zst"](b"x" * (1 << 20)) * 513)
    assert "limit of 512 MiB" in ctl("show", "large", status=2).stderr


@pytest.mark.optimised
def test_a_list_needs_no_memory_of_its_size_and_a_lack_of_memory_is_named(ctl):
    cap = ["prlimit", f"--as={64 << 20}"]
    line = "12" + " " * 97 + "\n"
    assert figures(ctl.json("show", "-", "--unit", "us", input=line * 800_000, prefix=cap)) == [(800_000, 12e3, 12e3)]
    rows = "".join(f"{row:06}{' 000001' * 64}\n" for row in range(45_000))
    footer = "".join(f"# {label}:{' 00000' * 64}\n" for label in ("Max Latencies", "Histogram Overflows"))
    assert "not enough memory" in ctl("show", "-", input=f"# Histogram\n{rows}{footer}", prefix=cap, status=3).stderr
