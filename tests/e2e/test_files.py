"""Other tools' files, and the formats that `show` writes."""
import csv
import io
import json
import re
import subprocess

import pytest
from programs import CPUS, ROOT
from results import VERSION_1, series, write_result

FORMATS = ROOT / "tests/fixtures/formats"
CYCLICTEST = (FORMATS / "cyclictest-2.4.txt").read_text()

# A column is (stage, cpu, minimum, maximum, buckets), in microseconds.
ROWS_0 = [(2, 3, 1500), (3, 4, 470), (6, 7, 25)]
ROWS_1 = [(3, 4, 1990), (4, 5, 9), (7, 8, 1)]
DENSE = [("user", None, 2, 140, ROWS_0 + [(10, 141, 5)]), ("user", None, 3, 7, ROWS_1)]
SPARSE = [("user", None, 2, 140, ROWS_0 + [(8, 141, 5)]), DENSE[1]]
PINNED = [("user", 2, *DENSE[0][2:]), ("user", 3, *DENSE[1][2:])]
IDLE = ("user", None, None, None, [])
CORE_2 = [(0, 1, 5 * 10**9), (2, 3, 7)]
CORE_3 = [(0, 1, 6 * 10**9), (2, 3, 4)]
OSLAT = [("gap", 2, 1, 41, CORE_2 + [(5, 42, 2)]), ("gap", 3, 1, 3, CORE_3)]
OSLAT_FINE = [("gap", 2, .02, 40.125, [(0, .25, 5 * 10**9), (.5, .75, 7), (1, 40.126, 2)]),
              ("gap", 3, .021, .61, [(0, .25, 6 * 10**9), (.5, .75, 4)])]
TIMERLAT = [("irq", 2, 0, 4, [(0, 1, 900), (1, 2, 99), (4, 5, 1)]),
            ("thread", 2, 1, 300, [(1, 2, 800), (4, 5, 198), (6, 301, 2)]),
            ("user", 2, 4, 310, [(4, 5, 990), (5, 6, 7), (6, 311, 3)])]
THREAD_ALONE = ("thread", 2, 1, 300, [(1, 2, 800), (4, 5, 198), (5, 301, 2)])

READ = {
    "cyclictest-0.28.txt": [("user", None, None, None, ROWS_0), ("user", None, None, 7, ROWS_1)],
    "cyclictest-0.72.txt": [("user", None, None, *column[3:]) for column in DENSE],
    "cyclictest-0.84.txt": DENSE,
    "cyclictest-2.4.txt": DENSE,
    "cyclictest-2.4-stdout.txt": DENSE,
    "cyclictest-2.4-histofall.txt": DENSE,
    "cyclictest-2.4-idle-thread.txt": [("user", None, 5, 123456, [(5, 123457, 12345678)]), IDLE],
    "cyclictest-2.8.txt": SPARSE,
    "cyclictest-2.8-histofall.txt": SPARSE,
    "cyclictest-2.8-histofall-1-thread.txt": [("user", None, 2, 140, ROWS_0 + [(7, 141, 5)])],
    "cyclictest-2.8-no-rows.txt": [("user", None, 50, 90, [(50, 91, 2)])],
    "cyclictest-2.4.json": PINNED,
    "cyclictest-2.4-invalid.json": [PINNED[0], IDLE],
    "cyclictest-2.8-no-histogram.json": [("user", 2, 2, 140, [(2, 141, 2000)])],
    "cyclictest-2.8-nanoseconds.json": [
        ("user", 2, .002, .14, [(.002, .003, 1500), (.003, .004, 470), (.006, .007, 25), (.01, .141, 5)])],
    "oslat-0.1.0.txt": [("gap", cpu, None, *rest) for _, cpu, _, *rest in OSLAT],
    "oslat-2.2.txt": OSLAT,
    "oslat-2.4.json": OSLAT,
    "oslat-2.4-bias.txt": [(*column[:4], [(0, 2, column[4][0][2]), *column[4][1:]]) for column in OSLAT],
    "oslat-2.6.txt": OSLAT,
    "oslat-2.8-zero-omit.txt": [("gap", 2, 0, 40, CORE_2 + [(5, 41, 2)]), ("gap", 3, 0, 2, CORE_3)],
    "oslat-2.8-width-250ns.txt": OSLAT_FINE,
    "oslat-2.8-width-250ns.json": OSLAT_FINE,
    "timerlat-irq-thread.txt": [TIMERLAT[0], THREAD_ALONE],
    "timerlat-user.txt": TIMERLAT,
    "timerlat-all-block.txt": TIMERLAT,
    "timerlat-no-header.txt": [("unknown", None, *column[2:]) for column in TIMERLAT],
    "timerlat-no-irq-idle-user.txt": [THREAD_ALONE, ("user", 2, None, None, [])],
    "timerlat-no-summary.txt": [("irq", 2, None, None, TIMERLAT[0][4]),
                                ("thread", 2, None, None, [(1, 2, 800), (4, 5, 198), (6, None, 2)]),
                                ("user", 2, None, None, [(4, 5, 990), (5, 6, 7), (6, None, 3)])],
    "timerlat-nanoseconds.txt": [("irq", 2, 99.51, 100.48, [(99.5, 100, 12), (100, 100.5, 123456789)])],
    "bc635-cyclictest.txt": TIMERLAT,
    "bc635.txt": [("irq", 1, 2.05, 2401, [(2, 3, 1500), (3, 4, 497), (2400, 2401, 1)]),
                  ("user", 1, 6.05, 2405, [(6, 7, 1500), (7, 8, 497), (2404, 2405, 1)])],
    "bc635.csv": [("irq", 1, 2.05, 2400.5, [(2, 2.1, 1500), (3.1, 3.2, 497), (2400, 2401, 1)]),
                  ("user", 1, 6.05, 2404.5, [(6, 6.1, 1500), (7.1, 7.2, 497), (2404, 2405, 1)])],
    "buckets.csv": [("unknown", None, None, None, [(2, 2.5, 1500), (2.5, 3, 470), (10, None, 5)])],
    "samples.txt": [("unknown", None, -.2, 1234.5, [(-.2, 0, 1), (2.5, 2.6, 2), (6.2, 6.3, 1), (1234, 1235, 1)])],
}
WARNED = {"cyclictest-2.4-stdout.txt": "stopped early", "cyclictest-2.8-no-histogram.json": "no histogram",
          "oslat-2.6.txt": "too high", "timerlat-no-summary.txt": "no summary", "bc635.txt": "could not be locked",
          "timerlat-no-header.txt": "microseconds were taken", "timerlat-all-block.txt": "stopped early"}
REFUSED = {"oslat-2.4-no-table.txt": "no table", "timerlat-no-index.txt": "--no-index"}


def columns(result):
    def us(ns):
        return None if ns is None else ns / 1000
    return [(one["stage"], one["cpu"], us(one["min_ns"]), us(one["max_ns"]),
             [(us(low), us(high), count) for low, high, count in one["buckets"]]) for one in result["series"]]


def footer(text, label):
    return [int(value) for value in re.search(rf"{label}:([ \t\d]*)", text)[1].split()]


@pytest.mark.parametrize("name", sorted(path.name for path in FORMATS.iterdir()))
def test_each_shape_of_file(ctl, name):
    if name in REFUSED:
        assert re.search(rf"line \d+: .*{REFUSED[name]}", ctl("show", FORMATS / name, status=2).stderr)
        return
    result = ctl.json("show", FORMATS / name)
    assert columns(result) == READ[name]
    assert {one["name"] for one in result["series"]} == {"latency"} and result["source"] == "import"
    assert [WARNED[name] in warning for warning in result["warnings"]] == [True] * (name in WARNED)


def test_overflows_count_in_the_percentiles_and_missed_alarms_are_unknown(ctl):
    first = ctl.json("show", "-", input=CYCLICTEST)["series"][0]
    assert (first["count"], first["percentiles_ns"]["p99.9"], first["missed"]) == (2000, [10_000, 140_000], None)
    [entry] = ctl.json("compare", "-", FORMATS / "bc635.txt", "--series", "user", input=CYCLICTEST)["comparisons"]
    assert (entry["baseline"]["missed"], entry["candidate"]["missed"]) == (None, 2)


@pytest.mark.parametrize("name", ["oslat-2.2.txt", "oslat-2.4.json", "oslat-2.6.txt"])
def test_a_minimum_that_was_rounded_up_does_not_raise_a_percentile(ctl, name):
    first = ctl.json("show", FORMATS / name)["series"][0]
    assert (first["min_ns"], first["percentiles_ns"]["p50"]) == (1000, [0, 1000])
    assert ctl.json("check", FORMATS / name, "--limit", "p50=500ns", status=1)["verdict"] == "unproven"


def test_cyclictests_json_gives_the_conditions(ctl):
    result = ctl.json("show", FORMATS / "cyclictest-2.4.json")
    assert (result["started"], result["duration_ns"]) == ("2026-01-12T11:52:32Z", 2 * 10**9)
    assert result["conditions"] == {"tool": "cyclictest", "host": "lab1", "kernel": "6.1.0-rt", "period_ns": 10**6}


@pytest.mark.optimised
def test_the_installed_cyclictest_agrees_with_its_own_totals(ctl):
    done = subprocess.run(["cyclictest", "-t2", "-i500", "-l300", "-H70", "--default-system", "--json=run.json"],
                          cwd=ctl.folder, capture_output=True, text=True, timeout=60)
    if "Unable to change scheduling policy" in done.stdout + done.stderr:
        pytest.skip("cyclictest refuses to run without the right to real-time priority")
    text = done.stdout
    table = ctl.json("show", "-", input=text)
    stated = zip(footer(text, "Total"), footer(text, "Overflows"), footer(text, "Min Latencies"),
                 footer(text, "Max Latencies"))
    assert [(one["count"], one["min_ns"], one["max_ns"]) for one in table["series"]] == [
        (total + over, least * 1000, most * 1000) for total, over, least, most in stated]
    assert len(table["series"]) == 2 and max(one["count"] for one in table["series"]) == 300
    threads = json.loads((ctl.folder / "run.json").read_text())["thread"].values()
    assert [(one["count"] + (one["missed"] or 0), one["min_ns"], one["max_ns"])
            for one in ctl.json("show", "run.json")["series"]] == [
        (thread["cycles"], thread["min"] * 1000, thread["max"] * 1000) for thread in threads]


@pytest.mark.optimised
def test_the_installed_oslat_agrees_with_its_own_totals(ctl):
    # oslat locks its thread's stack, and one of the usual size is beyond an ordinary user's limit.
    command = ["prlimit", "--stack=524288", "oslat", "-D1", f"-c{CPUS[-1]}", f"-C{CPUS[0]}", "--json=run.json"]
    text = subprocess.run(command, cwd=ctl.folder, capture_output=True, text=True, timeout=60, check=True).stdout
    total = sum(int(count) for count in re.findall(r"\(us\):\s+(\d+)", text))
    for result in (ctl.json("show", "-", input=text), ctl.json("show", "run.json")):
        [one] = result["series"]
        assert (one["cpu"], one["count"]) == (CPUS[-1], total) and total > 0
        assert [one["min_ns"] // 1000, one["max_ns"] // 1000] == footer(text, "Minimum") + footer(text, "Maximum")


def test_missing_rows_are_reported_and_count_as_missed(ctl):
    result = ctl.json("show", "-", input=CYCLICTEST.replace("000006 000025\t000000", "[...]"))
    assert (result["series"][0]["count"], result["series"][0]["missed"]) == (1975, 25)
    assert "hold 1,970 samples, but the stated total is 1,995" in result["warnings"][0]
    sparse = (FORMATS / "cyclictest-2.8.txt").read_text().replace("000007 000000\t000001\n", "")
    assert "column 2: the stated maximum, 7us" in ctl.json("show", "-", input=sparse)["warnings"][0]


def test_a_wrapped_list_of_overflows_is_not_taken_for_rows(ctl):
    assert columns(ctl.json("show", "-", input=CYCLICTEST.replace("00018 ", "00018\n"))) == DENSE


@pytest.mark.parametrize("name, end", [("examples/mamakos-2001-shared.txt", "\nThanks\n-- \n2.39.1\n"),
                                       ("tests/fixtures/formats/samples.txt", "\nIs that normal?\n-- \nA. Person\n")])
def test_the_end_of_a_mail_changes_nothing(ctl, name, end):
    text = (ROOT / name).read_text()
    assert ctl.json("show", "-", input=text + end) == ctl.json("show", "-", input=text)


@pytest.mark.parametrize("label", ["count:", "max:"])
def test_a_kernel_message_does_not_cost_timerlat_its_summary(ctl, label):
    text = (FORMATS / "timerlat-user.txt").read_text()
    result = ctl.json("show", "-", input=text.replace(label, f"[  812.123456] sched: RT throttling\n{label}"))
    assert (columns(result), result["warnings"]) == (TIMERLAT, [])


def test_several_runs_are_listed_and_chosen(ctl):
    (ctl.folder / "log").write_text(CYCLICTEST + (FORMATS / "oslat-2.2.txt").read_text() + CYCLICTEST[:60])
    listing = ctl("show", "log", status=2).stderr
    for words in ("--run N", "1. line 1: cyclictest, 2 series, 4,000 samples", "2. line 34: oslat", "cannot be read"):
        assert words in listing
    assert columns(ctl.json("show", "log", "--run", 2)) == OSLAT
    assert "no run 4" in ctl("show", "log", "--run", 4, status=2).stderr
    [entry] = ctl.json("compare", "log@1", "log@2")["comparisons"]
    assert (entry["baseline"]["count"], entry["candidate_result"]["label"]) == (4000, "log@2")


def test_standard_input_may_be_named_twice(ctl):
    assert ctl.json("compare", "-", "-", input=CYCLICTEST)["comparisons"][0]["candidate"]["count"] == 4000
    ctl("report", "-", "-", "--output", "twice.svg", input=CYCLICTEST)
    assert "standard input (2)" in (ctl.folder / "twice.svg").read_text()


@pytest.mark.optimised
def test_every_command_that_takes_a_result_takes_unit_and_run(ctl):
    commands = re.findall(r"^  ([a-z]+)  ", ctl("--help").stdout, re.M)
    helps = [text for command in commands if "RESULT" in (text := ctl(command, "--help").stdout)]
    assert len(helps) >= 2 and all("--unit" in text and "--run N" in text for text in helps)


def test_the_unit_is_for_files_that_state_none(ctl):
    (ctl.folder / "list").write_text("3\n5\n")
    assert "--unit" in ctl("show", "list", status=2).stderr
    assert ctl.json("show", "list", "--unit", "ms")["series"][0]["mean_ns"] == 4e6
    assert ctl.json("show", "list@ns", "--unit", "ms")["series"][0]["max_ns"] == 5
    assert ctl.json("show", "-", "--unit", "ns", input=CYCLICTEST)["series"][0]["max_ns"] == 140
    assert ctl.json("show", "-", input="$ cyclictest -q -N -h 10\n" + CYCLICTEST)["series"][0]["max_ns"] == 140
    assert columns(ctl.json("show", FORMATS / "timerlat-user.txt", "--unit", "ns")) == TIMERLAT


def test_a_unit_meant_for_another_file_does_not_scale_cyclictest_silently(ctl):
    result = ctl.json("show", "-", "--unit", "ms", input=CYCLICTEST)
    assert columns(result) == DENSE and "--unit was not applied" in result["warnings"][0]
    assert "FILE@ns" in ctl.json("show", "-", "--unit", "ns", input=CYCLICTEST)["warnings"][0]
    real = "# Histogram\n002500 000001\n# Avg Latencies: 02500\n# Max Latencies: 02500\n# Histogram Overflows: 00000\n"
    assert ctl.json("show", "-", "--unit", "ns", input=real)["warnings"] == []


@pytest.mark.parametrize("text", [
    "6,25\n2,5\n1234,5\n", '"Latency (µs)";\n"6,25";\n2,5;\n1.234,5;\n', "6.25\n# note\n.25e1\n1,234.5  # disk\n",
    "6250 ns\n2.5us\n1.2345 ms\n"])
def test_lists_of_samples(ctl, text):
    [one] = ctl.json("show", "-", "--unit", "us", input=text)["series"]
    assert (one["count"], one["min_ns"], one["max_ns"]) == (3, 2500, 1_234_500)


def test_csv_from_a_european_spreadsheet(ctl):
    heading, *rows = csv.reader((FORMATS / "bc635.csv").read_text().splitlines())
    rows = [[cell.replace(".", ",").replace("1998", "1.998") for cell in row] for row in rows]
    text = io.StringIO()
    csv.writer(text, delimiter=";").writerows(row[::-1] for row in [heading, *reversed(rows)])
    assert ctl.json("show", "-", input="sep=;\n" + text.getvalue()) == ctl.json("show", FORMATS / "bc635.csv")


@pytest.mark.parametrize("content, words", [
    (CYCLICTEST[:CYCLICTEST.index("# Total")], "line 11: the table is cut short"),
    (CYCLICTEST.replace("000470", "0004?0"), "line 5: '0004?0' is not a whole number"),
    (CYCLICTEST.replace("000470\t", "000470\n"), "line 5: the row has 1 counts"),
    (CYCLICTEST.replace("000004 ", "000003 "), "line 6: the row is repeated"),
    ("# Histogram\n000000" + " 000001" * 5000, "line 2: it has more than the limit of 4,096 columns"),
    ("> log\n> {\n>  \"format\": ?\n> }\n", "line 3: invalid JSON"),
    ("1,234\n2,100\n", "line 1: the ',' in '1,234' may be a decimal mark"),
    ("1.5\n2,5\n", "line 2: '2,5' is not a number with the decimal mark '.'"),
    ("1\n2 3\n", "line 2: '2 3' is in no known format"),
    ("1\n#N/A\n", "line 2: '#N/A' is not a sample"),
    ("1\n\nNaN\n", "line 3: 'NaN' is not a sample"),
    ("1\ntimeout\n", "line 2: 'timeout' is not a sample"),
    ("1\n\ntimeout\n2\n", "line 3: 'timeout' is not a sample"),
    ("low_us;high_us;count\n1;2;5\n2;3;1,000\n", "line 3: count: the ',' in '1,000' may be a decimal mark"),
    ("1\n1e300\n", "line 2: 1e+300 x 1us is beyond the limit"),
    ("low_us,high_us,count\n1,2,5,7\n", "line 2: the row has 4 cells"),
    ("low_us,high_us,count\n1,2,5\n1,2,5\n", "line 3: the row overlaps"),
    (b"BZh91AY&SY", "bzcat"),
    (bytes(100), "binary data"),
], ids=lambda value: str(value)[-24:])
def test_bad_files_are_refused_with_the_line(ctl, content, words):
    (ctl.folder / "bad").write_bytes(content if isinstance(content, bytes) else content.encode())
    assert words in ctl("show", "bad", "--unit", "us", status=2).stderr


def test_the_limit_of_columns_leaves_room_for_the_summary(ctl):
    text = f"# Histogram\n000001{' 000001' * 4096} 004096\n" + "".join(
        f"# {label}:{f' {value:05}' * 4096}\n"
        for label, value in (("Min Latencies", 1), ("Max Latencies", 1), ("Histogram Overflows", 0)))
    assert "all 4096 CPUs" in ctl("show", "-", input=text).stdout


def test_cyclictests_table_is_written_as_cyclictest_wrote_it(ctl):
    done = ctl("show", "-", "--format", "cyclictest", input=CYCLICTEST)
    assert CYCLICTEST[:CYCLICTEST.index("# Thread")] in done.stdout
    assert "from 10us on are written as overflows" in done.stderr


def test_cyclictests_table_says_what_it_cannot_hold(ctl):
    done = ctl("show", VERSION_1, "--format", "cyclictest")
    assert done.stdout.startswith("# SIMULATED") and "missed alarms" in done.stderr and "row 0" in done.stderr
    assert footer(done.stdout, "Total")[0] + footer(done.stdout, "Overflows")[0] == 4
    assert "--json" in ctl("show", VERSION_1, "--format", "csv", "--json", status=2).stderr
    open_ended = ctl("show", FORMATS / "buckets.csv", "--format", "cyclictest").stdout
    assert columns(ctl.json("show", "-", input=open_ended)) == [
        ("unknown", None, None, None, [(2, 3, 1970), (10, None, 5)])]


@pytest.mark.parametrize("label", ['=HYPERLINK("x";"y")', "+1", "-a, b", "@x", "'quoted", "a\u00a0b"])
def test_a_label_stays_text_in_csv(ctl, label):
    text = ctl("show", write_result(ctl.folder / "run.json", series(7), label=label), "--format", "csv").stdout
    [row] = csv.DictReader(text.splitlines())
    assert row["label"] == (label if label[0] == "a" else "'" + label)
    assert (row["low_ns"], row["high_ns"], row["count"]) == ("7000", "7100", "10000")
    again = ctl.json("show", "-", input=text)
    assert (again["label"], again["series"][0]["missed"]) == (label, 0)


def test_csv_takes_the_chosen_buckets(ctl):
    text = ctl("show", FORMATS / "cyclictest-0.28.txt", "--format", "csv", "--buckets", "log").stdout
    assert [(row["series"], row["low_ns"], row["count"]) for row in csv.DictReader(text.splitlines())] == [
        ("1", "2000", "1970"), ("1", "5000", "25"), ("2", "2000", "1999"), ("2", "5000", "1")]
