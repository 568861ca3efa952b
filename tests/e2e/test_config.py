import re
import subprocess

import pytest
from live import refused_start, status_of
from programs import BC635D, CPUS, ROOT

SHIPPED = ROOT / "conf/bc635d.toml"


def check(ctl, content, *flags, status=2):
    (ctl.folder / "a.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return refused_start(ctl, "--config", "a.toml", "--check-config", *flags, status=status)


def test_the_file_is_used_and_flags_win(ctl, daemon):
    (ctl.folder / "a.toml").write_text(f'source = "host"\nperiod = "5ms"\nlabel = "file"\ncpus = [{CPUS[0]}]\n')
    status = status_of(daemon("--period", "2ms", "--config", "a.toml"))
    assert (status["period_ns"], status["label"], status["cpus"]) == (2_000_000, "file", CPUS[:1])
    assert status["config"] == "a.toml"


def test_the_shipped_file_has_a_valid_line_for_every_flag(ctl):
    text = re.sub(r"^#(?=\w+ = )", "", SHIPPED.read_text(), flags=re.M)
    flags = set(re.findall(r"^ +(?:-\w,)?--([\w-]+)", subprocess.check_output([BC635D, "--help"], text=True), re.M))
    keys = set(re.findall(r"^(\w+) = ", text, re.M))
    actions = {"help", "version", "config", "check-config", "reload", "lend-to", "lend-perf", "take-back"}
    assert keys == {flag.replace("-", "_") for flag in flags - actions} ^ {"limit", "limits"}
    assert "a.toml is valid" in check(ctl, text, status=0)
    assert "a.toml is valid" in check(ctl, SHIPPED.read_text(), status=0)


@pytest.mark.parametrize("lines, status, words", [
    ('period = "1ms"; phase = "2ms"', 2, "less than the period"),
    ('period = "1ms"; alarm = "pps"', 2, "1PPS cannot"),
    ('source = "host"; alarm = "strobe"', 2, "needs a card"),
    ('source = "sim"; period = "976.5625us"', 2, "whole microseconds"),
    ('period = "976.5625us"', 0, "is valid"),
    ('alarm = "strobe"; phase = "500ms"', 0, "is valid"),
])
def test_checking_finds_settings_that_do_not_go_together(ctl, lines, status, words):
    assert words in check(ctl, lines.replace("; ", "\n"), status=status)


def test_checking_touches_no_folder(ctl):
    check(ctl, "", status=0)
    assert not ctl.run_dir.exists() and not ctl.state_dir.exists()


@pytest.mark.parametrize("line, complaints", [
    ('perod = "1ms"', ["unknown key 'perod'", "did you mean 'period'?"]),
    ('log-level = "info"', ["did you mean 'log_level'?"]),
    ("period = 1000", ["period:", "unit"]),
    ("period = 1ms", ["period = 1ms", "double quotes"]),
    ('period = "1ms', ["period"]),
    ('period = ["1ms"]', ["period:", "expected one value"]),
    ("priority = 100", ["priority:", "0 to 99"]),
    ('strict = "yes"', ["strict:", "true, false"]),
    ('checkpoint = "0s"', ["checkpoint:", "10ms"]),
    ('source = "host"', ["source", "redefine"]),
    ("[measure]", ["unknown section 'measure'"]),
    ('label = "a\\u0000b"', ["label:", "zero byte"]),
    ("cpus = " + "[" * 5000, ["cpus", "nested"]),
], ids=lambda value: value[:20] if isinstance(value, str) else "")
def test_a_mistake_names_its_file_line_and_key(ctl, line, complaints):
    log = check(ctl, f'# A comment.\nsource = "sim"\n{line}\n')
    for complaint in ["a.toml:3: ", *complaints]:
        assert complaint in log


def test_a_mistake_under_a_flag_is_still_reported(ctl):
    assert "a.toml:1: period" in check(ctl, "period = 5", "--period", "1ms")


def test_a_file_from_windows_is_read_or_its_encoding_is_named(ctl):
    text = 'period = "100µs"\r\npriority = 1\r\n'
    assert "is valid" in check(ctl, text.encode("utf-8-sig"), status=0)
    assert "UTF-16" in check(ctl, text.encode("utf-16"))
    assert "CR alone" in check(ctl, text.replace("\n", ""))


def test_a_file_that_is_missing_or_too_large_is_refused(ctl):
    assert "'none.toml': No such file" in refused_start(ctl, "--config", "none.toml", status=2)
    assert "limit of 64 KiB" in check(ctl, "#" * 70_000)


def test_a_key_with_thousands_of_parts_is_refused(ctl):
    assert "a.toml:1: unknown section" in check(ctl, "a." * 2000 + "a = 1")
    assert "a.toml:1: the file has more than the limit" in check(ctl, "a." * 32_000 + "a = 1")


def test_a_bad_flag_suggests_the_nearest(ctl):
    assert "did you mean --checkpoint?" in refused_start(ctl, "--chekpoint", "1s", status=2)


def test_the_log_level_filters_the_log(daemon):
    running = daemon("--source", "host", "--log-level", "debug")
    running.await_log("debug: wrote a checkpoint")
    running.stop()
    assert "info:" not in daemon("--source", "host", "--log-level", "warning").log
