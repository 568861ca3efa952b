import json
import signal

import pytest
from programs import CPUS, UNPRIVILEGED, first_usable

CASES = ["baseline", "loaded", "slack", "served"]
FEW = ("probe", "timers", "--timers", 40, "--timer-period", "20ms")


@pytest.mark.threaded
def test_four_cases_without_a_daemon(ctl):
    result = first_usable(lambda: ctl.json(*FEW, "--duration", "1200ms", "--output", "timers.json"),
                          lambda run: all(series["count"] > 100 for series in run["series"]),
                          "a third of each case's alarms")
    assert result["kind"] == "timers"
    assert [(series["name"], series["cpu"]) for series in result["series"]] == [(case, CPUS[-1]) for case in CASES]
    figures = result["figures"]
    assert list(figures["interrupts_per_s"]) == CASES and all(figures["interrupts_per_s"].values())
    assert figures["sleeper_wakeups_per_s"]["baseline"] == 0
    for case in CASES[1:]:
        assert figures["sleeper_wakeups_per_s"][case] > 0 and figures["sleeper_lateness_min_ns"][case] >= 0
    # The service spends the tolerance, whatever else delays the sleepers.
    assert figures["sleeper_lateness_max_ns"]["served"] >= 5_000_000
    if result["conditions"]["tracing"]:
        for case in CASES:
            assert 0 < figures["interrupt_duration_mean_ns"][case] < figures["interrupt_spacing_mean_ns"][case]
    else:
        assert any("spacing and duration are unknown" in warning for warning in result["warnings"])
    assert "interrupts per s" in ctl("show", "timers.json").stdout
    ctl("check", "timers.json", "--series", "served", "--limit", "p50=1ns", status=1)


def test_the_rate_needs_neither_tracing_nor_privileges(ctl):
    result = ctl.json(*FEW, "--duration", "200ms", "--no-trace", "--cpus", ",".join(map(str, CPUS[-2:])),
                      prefix=["prlimit", "--nofile=64:1000", *UNPRIVILEGED])
    assert len(result["series"]) == 4 * len(CPUS[-2:])
    assert all(result["figures"]["interrupts_per_s"].values())
    assert result["conditions"]["tracing"] is False
    assert set(result["figures"]["interrupt_spacing_mean_ns"].values()) == {None}


def test_ctrl_c_keeps_the_result(ctl):
    with ctl.start(*FEW, "--duration", "1h", "--json") as process:
        assert "40 sleepers" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        output, _ = process.communicate(timeout=30)
    assert process.returncode == 0
    result = json.loads(output)
    assert result["figures"]["interrupts_per_s"]["served"] is None
    assert "served: the run was ended before this case" in result["warnings"]


def test_what_cannot_work_is_refused(ctl):
    assert "shorter than --timer-period" in ctl(*FEW, "--tolerance", "20ms", status=2).stderr
    assert "at least 8s" in ctl(*FEW, "--period", "1s", "--duration", "2s", status=2).stderr
    assert "--timers" in ctl("probe", "timers", "--timers", 0, status=2).stderr
    assert "ulimit -Hn" in ctl("probe", "timers", prefix=["prlimit", "--nofile=1024"], status=3).stderr
