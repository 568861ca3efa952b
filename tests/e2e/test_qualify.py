"""qualify's loads and verdicts, with stand-ins for stress-ng. test_report_browser.py runs the real one."""
import json
import os
import signal
from pathlib import Path

import pytest
from programs import CPUS, UNPRIVILEGED, hold_up, wait_for, wait_for_alarms

EASY = ("qualify", "--source", "host", "--cpus", CPUS[0], "--limit", "1m", "--spike", "off", "--output", "out")


def stand_in(ctl, script):
    """Puts this shell script on the path as stress-ng."""
    path = ctl.folder / "bin/stress-ng"
    path.parent.mkdir()
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    ctl.env["PATH"] = f"{path.parent}:{ctl.env['PATH']}"


def outcomes(answer):
    return {phase["name"]: (phase["verdict"], phase["reason"]) for phase in answer["phases"]}


def files(ctl):
    return {path.name: path.read_bytes() for path in (ctl.folder / "out").iterdir()}


@pytest.mark.alone
def test_an_ordinary_user_passes_degraded_and_no_later_run_replaces_it(ctl):
    stand_in(ctl, "while :; do :; done")
    done = ctl(*EASY, "--duration", "600ms", "--loads", "cpu", "--spike", "1us",
               prefix=["prlimit", "--rtprio=0", *UNPRIVILEGED])
    assert done.stdout.splitlines()[-1] == "pass: max=1m held on each measured CPU, in each phase: idle, cpu."
    kept = files(ctl)
    assert set(kept) == {"report.html", "idle.json", "cpu.json"}
    for text in (done.stdout, kept["report.html"].decode()):
        assert "without a real-time priority" in text and "without their causes" in text
    assert ctl.json("check", "out", "--limit", "max=1m")["verdict"] == "pass"
    assert "earlier run" in ctl(*EASY, status=2).stderr
    assert files(ctl) == kept


def test_without_stress_ng_it_is_unproven_and_says_how_to_get_it(ctl):
    ctl.env["PATH"] = str(ctl.folder)
    answer = ctl.json(*EASY, "--duration", "900ms", status=1)
    assert answer["verdict"] == "unproven" and "apt-get install stress-ng" in answer["summary"]
    assert [verdict for verdict, _ in outcomes(answer).values()] == ["pass"] + 5 * ["unproven"]
    assert b"apt-get install stress-ng" in files(ctl)["report.html"]


@pytest.mark.optimised
def test_a_load_that_dies_or_sleeps_proves_nothing_and_the_network_is_its_own(ctl):
    stand_in(ctl, f'case $1 in --cpu) exit 7;; --sock) readlink /proc/self/ns/net > {ctl.folder}/net; exit;; esac\n'
                  "exec sleep 60")
    answer = ctl.json(*EASY, "--duration", "1500ms", "--loads", "network,cpu,memory", status=1)
    found = outcomes(answer)
    assert answer["verdict"] == found["cpu"][0] == found["memory"][0] == "unproven"
    assert "exit status 7" in found["cpu"][1] and "did not really run" in found["memory"][1]
    assert ctl.json("check", "out/memory.json", "--limit", "max=1m", status=1)["verdict"] == "unproven"
    assert "a network of its own" in found["network"][1] or (
        (ctl.folder / "net").read_text().strip() not in ("", os.readlink("/proc/self/ns/net")))


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_the_load_and_its_scratch_folder_go_however_it_ends(ctl, ending):
    note = ctl.folder / "note"
    stand_in(ctl, f'touch litter; echo $$ "$PWD" > {note}; exec sleep 60')
    running = ctl.start(*EASY, "--duration", "2400ms", "--loads", "cpu,memory", "--json")
    pid, scratch = wait_for(lambda: note.exists() and note.read_text().split(), "the load")
    assert Path(scratch).parent == ctl.folder / "out"
    running.send_signal(ending)
    printed = running.communicate()[0]
    wait_for(lambda: not Path(scratch).exists() and not Path(f"/proc/{pid}").exists(), "the load to go")
    if ending == signal.SIGINT:
        assert running.returncode == 1 and "report.html" in files(ctl)
        assert outcomes(json.loads(printed))["memory"] == ("unproven", "it was interrupted")
    assert "idle.json" in files(ctl)


@pytest.mark.optimised
def test_a_suspended_phase_is_unproven_although_it_breaks_the_limit(ctl):
    running = ctl.start("qualify", "--source", "host", "--cpus", CPUS[0], "--limit", "1ns", "--spike", "off",
                        "--output", "out", "--duration", "1500ms", "--loads", "none", "--json")
    wait_for_alarms(running)
    hold_up(running, 0.1)
    assert outcomes(json.loads(running.communicate()[0])) == {"idle": ("unproven", "it was suspended")}


def test_bad_usage_is_refused_before_anything_is_made(ctl):
    assert "at least 900ms" in ctl(*EASY, "--duration", "500ms", status=2).stderr
    assert "at least 2m" in ctl(*EASY, "--period", "20s", status=2).stderr
    assert "scheduler" in ctl(*EASY, "--loads", "gpu", status=2).stderr
    assert "--limit" in ctl(*EASY, "--limit", "200", status=2).stderr
    assert not (ctl.folder / "out").exists()
