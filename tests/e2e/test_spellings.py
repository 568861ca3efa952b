"""Values as people type them: in flags, in the daemon's file and on its socket."""
import subprocess

import pytest
from programs import BC635D, CPUS, ROOT

RESULT = ROOT / "tests/fixtures/result-v1.json"


def test_flags(ctl):
    run = ctl.json("measure", "--source", "HOST", "--cpus", "All", "--period", "1MS", "--duration", "0sec20msec",
                   "--idle-limit", 0, "--spike", "OFF", "--label", "-m", prefix=["taskset", "-c", str(CPUS[0])])
    assert (run["source"], run["conditions"]["period_ns"], run["duration_ns"]) == ("host", 1_000_000, 20_000_000)
    assert {series["cpu"] for series in run["series"]} >= set(CPUS)


def test_limits(ctl):
    gate = ctl.json("check", RESULT, "--limit", "P99=1min,MAX=1h30m,Avg=1 SEC", "--series", "USER", status=1)
    assert [limit["figure"] for limit in gate["limits"]] == ["p99", "max", "mean"]


@pytest.mark.parametrize("typed, meant", [("p0.99", "p99"), ("P.999", "p99.9"), ("p0.5", "p50")])
def test_a_fraction_is_no_percentile(ctl, typed, meant):
    assert ctl("check", RESULT, "--limit", f"{typed}=1s", status=2).stderr.endswith(f"write {meant}\n")


def test_the_file_and_the_socket(ctl, daemon):
    (ctl.folder / "d.toml").write_text("""
        source = "Host"
        cpus = "all"
        period = "20MSEC"
        idle_limit = 0
        priority = 0
        log_level = "INFO"
        metrics = "Off"
        history_cap = "1.5 GB"
        limits = ["P99=1min"]""")
    running = daemon("--config", "d.toml")
    assert running.request("status")["status"]["period_ns"] == 20_000_000
    assert running.request("histogram", last="1Min30sec")["ok"]


@pytest.mark.parametrize("length, status", [(107, 0), (108, 2)])
def test_chronys_socket_must_fit_an_address(ctl, length, status):
    done = subprocess.run([BC635D, "--check-config", "--source", "sim", "--chrony-sock", "/".ljust(length, "x")],
                          env=ctl.env, capture_output=True, text=True)
    assert done.returncode == status and ("too long for a socket" in done.stderr) == (status == 2)


def test_a_word_that_starts_with_h_is_no_call_for_help(ctl):
    assert "unknown flag '-h400'" in ctl("probe", "noise", "-h400", status=2).stderr
    assert "Usage" in ctl("measure", "-h").stdout
