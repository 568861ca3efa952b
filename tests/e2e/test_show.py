import json
import re

import pytest
from programs import UNPRIVILEGED, wait_for
from results import NON_SHARED, SHARED, VERSION_1, series, write_result


def rows(text):
    return [tuple(map(int, row)) for row in re.findall(r"^ *(\d+)us <= +(\d+) < +(\d+)us", text, re.M)]


def cells(text, name):
    return next(re.split(r"  +", line)[1:] for line in text.splitlines() if line.startswith(name + "  "))


@pytest.mark.parametrize("flags", [[], ["--buckets", "classic"], ["--buckets", "1us"]])
@pytest.mark.parametrize("table", [NON_SHARED, SHARED])
def test_a_2001_table_is_printed_row_for_row(ctl, table, flags):
    assert rows(ctl("show", table, *flags).stdout) == rows(table.read_text()) != []


def test_a_table_states_no_more_than_it_knows(ctl):
    result = ctl.json("show", NON_SHARED)
    [one] = result["series"]
    assert (result["source"], result["simulated"], result["label"]) == ("import", None, "mamakos-2001-non-shared")
    assert (one["name"], one["stage"], one["count"]) == ("latency", "unknown", 1_078_882)
    assert one["min_ns"] is one["max_ns"] is one["mean_ns"] is None
    text = ctl("show", NON_SHARED).stdout
    assert [cells(text, name) for name in ("p50", "maximum", "missed")] == [["6-7us"], ["100-250us"], ["-"]]


def test_log_rows(ctl, tmp_path):
    path = write_result(tmp_path / "run.json", series(7, 3), series(9, 4, cpu=1), series(31, 5, cpu=2))
    assert rows(ctl("show", path, "--buckets", "log").stdout) == [(5, 7, 10), (20, 5, 50)]


def test_the_header_tells_all_that_qualifies_the_figures(ctl):
    text = ctl("show", VERSION_1).stdout
    for words in ("slot 2", "SIMULATED", "period 1s", "irq shared with eth1", "warning: real-time priority was denied",
                  "event: 2026-01-31T09:00:06Z clock step of -2ms", "stalls missed 1 of 7 alarms",
                  "2 of 7 alarms were missed with unknown latency", "1 of 7 alarms came before",
                  "worst: 1500ms on CPU 1 at 2026-01-31T09:00:04.500000000Z"):
        assert words in text
    assert cells(text, "p50") == ["7.1-7.2us"] and "with missed" not in text
    assert ctl.json("show", "-", input=text)["simulated"] is True


def test_overflows_are_lower_bounds(ctl):
    text = ctl("show", "-", input="5us <= 98 < 6us\n100us <= 2 < inf\n").stdout
    assert cells(text, "p99") == cells(text, "maximum") == [">=100us"]
    assert "2 of 100 samples overflowed" in text


def test_two_cpus_get_columns_and_two_stages_get_histograms(ctl, tmp_path):
    cpus = ctl("show", write_result(tmp_path / "cpus.json", series(7), series(9, cpu=1))).stdout
    assert cells(cpus, "maximum") == ["9us", "7us", "9us"]
    stages = ctl("show", write_result(tmp_path / "stages.json", series(3, stage="irq"), series(9))).stdout
    assert cells(stages, "count") == ["10,000", "10,000"]
    assert re.search(r"^latency:irq .*\n *3us <= .*\n\nlatency:user .*\n *9us <= ", stages, re.M)


def test_a_large_machine_lists_its_worst_cpus(ctl, tmp_path):
    cpus = [series(90 if cpu == 41 else 5 + cpu % 9, cpu=cpu) for cpu in range(64)]
    path = write_result(tmp_path / "run.json", *cpus)
    text = ctl("show", path).stdout
    listed = re.findall(r"^CPU (\d+)", text, re.M)
    assert (len(listed), listed[0]) == (8, "41")
    assert "worst: 90us on CPU 41" in text
    assert sum(count for _, count, _ in rows(text)) == 640_000
    assert len(re.findall(r"^CPU \d+", ctl("show", path, "--every-cpu").stdout, re.M)) == 64


def test_a_files_text_cannot_drive_the_terminal(ctl, tmp_path):
    code = "\x1b[2J\x9b\r"
    path = write_result(tmp_path / "run.json", series(5, name=code, stage=code), series(6), label=code, source=code,
                        kind=code, warnings=[code], conditions={code: [code, {code: code}]},
                        events=[{"time": "2026-01-31T09:00:00Z", "kind": code}])
    for text in (ctl("show", path).stdout, ctl("compare", path, VERSION_1).stdout, ctl("compare", path, path).stdout):
        assert text.replace("\n", "").isprintable() and r"\x1b[2J" in text


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_files_from_windows(ctl, tmp_path, encoding):
    original = VERSION_1.read_text().replace("slot 2", "µ € \U0001f552")
    (tmp_path / "run").write_bytes(original.replace("\n", "\r\n").encode(encoding))
    assert ctl.json("show", tmp_path / "run") == json.loads(original) | {"complete": True}


def test_a_saved_run_is_found_without_a_daemon(ctl):
    write_result(ctl.state_dir / "runs/slot-2.json", series(7))
    assert rows(ctl("show", "slot-2").stdout) == [(7, 10_000, 8)]
    assert "nor a saved run" in ctl("show", "slot-3", status=2).stderr
    assert "bc635d" in ctl("show", "live", status=3).stderr


def test_a_closed_state_folder_is_not_taken_for_a_wrong_name(ctl):
    write_result(ctl.state_dir / "runs/slot-2.json", series(7))
    ctl.state_dir.chmod(0)
    done = ctl("show", "slot-2", status=None, prefix=UNPRIVILEGED)
    ctl.state_dir.chmod(0o700)
    assert done.returncode == 3 and "may not read" in done.stderr


def test_the_daemon_gives_its_live_result_and_its_saved_runs(ctl, daemon):
    running = daemon("--source", "host", "--period", "5ms")
    wait_for(lambda: any(one["count"] for one in ctl.json("show", "live")["series"]), "a sample")
    assert running.request("save", name="first")["ok"]
    elsewhere = ["--state-dir", ctl.folder / "elsewhere"]
    [entry] = ctl.json("compare", "first", "live", *elsewhere)["comparisons"]
    assert 0 < entry["baseline"]["count"] <= entry["candidate"]["count"]
    assert "nor a saved run" in ctl("show", "second", status=2).stderr


def test_a_result_without_samples(ctl, tmp_path):
    assert "No samples" in ctl("show", write_result(tmp_path / "run.json")).stdout


@pytest.mark.parametrize("content, words", [
    ("", "empty"),
    ("\nhello\n", "line 2: 'hello' starts no known format"),
    ('{"a": 1}', "not a result"),
    (VERSION_1.read_text()[:900], "invalid JSON"),
    (NON_SHARED.read_text() + SHARED.read_text(), "2. line 22: table"),
], ids=["empty", "prose", "other JSON", "cut short", "two tables"])
def test_bad_files_are_refused_with_the_cause(ctl, tmp_path, content, words):
    (tmp_path / "bad").write_text(content)
    done = ctl("show", tmp_path / "bad", status=2)
    assert words in done.stderr and str(tmp_path / "bad") in done.stderr and done.stdout == ""


def test_a_file_over_the_limit_is_refused(ctl, tmp_path):
    with (tmp_path / "huge").open("wb") as sparse:
        sparse.truncate((512 << 20) + 1)
    assert "limit of 512 MiB" in ctl("show", tmp_path / "huge", status=2).stderr
