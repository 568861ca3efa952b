"""Limits in the daemon, what follows from a breach, and `bc635ctl history`."""
import json
import os
import re
import subprocess
import time

import pytest
from live import HOST, refused_start, status_of, wait_for_more_samples, wait_for_samples
from metrics import scrape
from planted import plant, unix_ns
from programs import CPUS, hold_up, wait_for
from tracing import mounting

ALWAYS = ("--limit", "max=1ns")
PAGE = ("--on-incident", 'echo "$BC635_INCIDENT_JSON" >> pages')


def of_kind(kind, incidents):
    """A noisy machine may add a stall of its own."""
    return [one for one in incidents if one["kind"] == kind]


def open_now(daemon, kind):
    return of_kind(kind, status_of(daemon)["incidents"]["open"])


def pages(ctl, kind):
    path = ctl.folder / "pages"
    return of_kind(kind, map(json.loads, path.read_text().splitlines())) if path.exists() else []


def logged(daemon, step, kind):
    """The starts of such incidents, once there is one. Each query makes the daemon look at its samples."""
    def starts():
        status_of(daemon)
        return re.findall(rf"incident {step}: {kind} since (\S+):", daemon.log)
    return wait_for(starts, f"a {kind} incident to be {step}")


@pytest.mark.threaded
def test_a_storm_is_one_incident_everywhere_and_a_reload_changes_the_limits(ctl, daemon):
    def configure(limits):
        (ctl.folder / "a.toml").write_text(f'limits = {limits}\nlimit_window = "1s"')

    configure(["max=1h"])
    running = daemon(*HOST, *PAGE, "--config", "a.toml", "--metrics", "127.0.0.1:0")
    wait_for_samples(running)
    wait_for(lambda: ctl("status", "--check", status=None).returncode == 0, "the check to pass")
    assert scrape(running).total("incidents_total", kind="limit") == 0
    before = ctl.json("histogram")

    configure(["max=1ns", "p50=1ns"])
    assert running.request("reload")["ok"]
    [start] = logged(running, "opened", "limit")
    assert re.search("warning: incident opened: limit .*'spike' would have named the cause", running.log)
    wait_for(lambda: open_now(running, "limit")[0]["details"]["limits"] == ["max=1ns", "p50=1ns"], "the percentile")
    assert f"limit since {start}" in ctl("status", "--check", status=1).stderr
    assert f"incident: limit since {start}" in ctl("status").stdout
    assert scrape(running).total("incident_open", kind="limit") == 1
    assert [one["end"] for one in of_kind("limit", ctl.json("history")["incidents"])] == [None]
    after = ctl.json("histogram")
    assert after["started"] == before["started"] and after["conditions"].get("spike_threshold_ns") is None

    configure([])
    assert running.request("reload")["ok"]
    assert logged(running, "closed", "limit") == logged(running, "opened", "limit") == [start]
    wait_for(lambda: ctl("status", "--check", status=None).returncode == 0, "the check to pass again")
    page = scrape(running)
    assert (page.total("incident_open", kind="limit"), page.total("incidents_total", kind="limit")) == (0, 1)
    [kept] = of_kind("limit", ctl.json("history")["incidents"])
    assert kept["start"] == start < kept["end"] and kept["details"]["cpus"] == CPUS[-1:]
    assert [one["start"] for one in pages(ctl, "limit")] == [start]


def test_what_was_logged_outlasts_a_kill_and_the_crash_is_an_incident_too(ctl, daemon):
    running = daemon(*HOST)
    wait_for_samples(running)
    held_ns = time.time_ns()
    hold_up(running.process, 0.4)
    starts = logged(running, "opened", "stall")
    running.kill()
    assert [one["start"] for one in of_kind("stall", ctl.json("history")["incidents"])] == starts
    assert "no daemon listens" in ctl("status", "--check", status=1).stderr

    running = daemon(*HOST, *PAGE, "--metrics", "127.0.0.1:0")
    wait_for(lambda: pages(ctl, "crash"), "the command")
    assert scrape(running).total("incidents_total", kind="crash") == 1
    history = ctl.json("history")
    stall = of_kind("stall", history["incidents"])[0]
    opened_by_the_machine = unix_ns(starts[0]) < held_ns - 200e6
    assert stall["end"] is not None and stall["max_ns"] > (250e6 if opened_by_the_machine else 390e6)
    assert len(of_kind("crash", history["incidents"])) == 1
    assert [gap["reason"] for gap in history["gaps"]] == ["crash"]


def test_history_lists_the_worst_period_first_and_reads_the_same_without_a_daemon(ctl, daemon):
    wait_for_samples(running := daemon(*HOST))
    running.stop()
    wait_for_more_samples(running := daemon(*HOST))
    hold_up(running.process, 0.3)
    logged(running, "opened", "stall")
    live = ctl.json("history", "--from", "-1h")
    running.stop()
    history = ctl.json("history", "--from", "-1h")
    longest_ns = max(incident["max_ns"] for incident in history["incidents"])
    assert history["worst"][0]["max_ns"] == longest_ns >= live["worst"][0]["max_ns"] > 290e6
    assert history["worst"][0]["cpu"] == CPUS[-1]
    [restart] = [gap for gap in live["gaps"] if gap["reason"] == "stop"]
    assert restart in history["gaps"]
    assert re.search(r"Worst periods\n.*\n.*on CPU(.*\n)+Incidents\n.*\n.* stall .*held up(.*\n)+Gaps(\n.*)+ stop ",
                     ctl("history").stdout)
    earlier = ctl.json("history", "--from", "-2h", "--to", "-1h")
    assert (earlier["worst"], earlier["incidents"]) == ([], [])
    assert "--from" in ctl("history", "--from", "tuesday", status=2).stderr


@pytest.mark.skipif(len(CPUS) < 2, reason="needs a CPU that is not measured")
def test_the_command_has_the_facts_and_nothing_of_the_daemons_and_may_hang(ctl, daemon, realtime):
    command = '[ "$BC635_INCIDENT_KIND" = limit ] || exit 0; echo $$ > pid.new; mv pid.new pid; exec sleep 60'
    with open(os.devnull) as inherited:
        running = daemon(*HOST, *ALWAYS, "--on-incident", command, pass_fds=[inherited.fileno()],
                         prefix=["chrt", "-f", "1", "setpriv", "--inh-caps=+sys_nice", "--ambient-caps=+sys_nice"])
    [start] = logged(running, "opened", "limit")
    wait_for((ctl.folder / "pid").exists, "the command")
    pid = int((ctl.folder / "pid").read_text())
    process = ctl.folder / f"/proc/{pid}"
    wait_for(lambda: "(sleep) S" in (process / "stat").read_text(), "it to hang")
    assert os.sched_getscheduler(pid) == os.SCHED_OTHER and CPUS[-1] not in os.sched_getaffinity(pid)
    assert sorted(os.listdir(process / "fd")) == ["0", "1", "2"]
    assert len(re.findall(r"^(SigBlk|CapAmb):\t0+$", (process / "status").read_text(), re.M)) == 2
    facts = dict(re.findall(r"BC635_INCIDENT_(\w+)=([^\0]*)", (process / "environ").read_text()))
    assert (facts["START"], facts["LIMITS"], facts["CPUS"]) == (start, "max=1ns", str(CPUS[-1]))
    assert int(facts["MAX_NS"]) > 1 and facts["SUMMARY"] in running.log
    wait_for_more_samples(running, 50)
    running.stop()
    wait_for(lambda: subprocess.run(["grep", "-qs", "(sleep) S", process / "stat"]).returncode != 0, "its end")


def test_an_incident_that_cannot_be_written_is_still_told_and_says_so(ctl, daemon):
    running = daemon(*HOST, *ALWAYS, *PAGE, prefix=["prlimit", "--fsize=20000"])
    logged(running, "opened", "limit")
    assert re.search("incident opened: limit .*this is not in the history: .", running.log)
    wait_for(lambda: pages(ctl, "limit"), "the command")
    running.kill()


def test_each_measurement_has_its_own_incidents(ctl, daemon):
    (ctl.folder / "a.toml").write_text("""limits = ["p99=1ns"]
        limit_window = "10s"
        measurement = [{name = "quick", period = "1ms"}, {name = "slow", period = "200ms"}]""")
    running = daemon("--source", "host", "--cpus", CPUS[-1], "--config", "a.toml")
    logged(running, "opened", "limit")
    assert [one["measurement"] for one in open_now(running, "limit")] == ["quick"]
    assert "incident of quick: limit" in ctl("status", "--check", status=1).stderr
    assert "quick" not in ctl("status", "--check", "--measurement", "slow", status=None).stderr
    assert "measurement slow: the limit p99=1ns is not judged" in " ".join(status_of(running)["warnings"])


def test_a_cards_fault_and_its_loss_of_lock_need_no_setting(ctl, daemon):
    running = daemon("--source", "sim", "--period", "10ms", "--sim-event", "unlock@300ms", "--sim-event", "gone@1s")
    logged(running, "opened", "card_fault")
    logged(running, "opened", "lock_lost")
    assert "simulated: the card lost its lock" in running.log
    assert "nothing is measured; the state is card_gone" in ctl("status", "--check", status=1).stderr
    assert {"lock_lost", "card_fault"} <= {one["kind"] for one in ctl.json("history")["incidents"]}


@pytest.mark.alone
@pytest.mark.optimised
def test_an_incident_names_a_planted_cause(ctl, daemon, tracefs):
    running = daemon(*HOST, "--limit", "max=2ms", "--spike", "2ms", prefix=mounting("tracefs"))
    wait_for_samples(running)
    name = plant("spin", 20).name
    logged(running, "opened", "limit")
    running.stop()
    [incident] = of_kind("limit", ctl.json("history")["incidents"])
    assert name in [cause["name"] for spike in incident["details"]["spikes"] for cause in spike["causes"]]


@pytest.mark.parametrize("flags, complaint", [(("--limit", "p99=10%"), "give a duration"),
                                              (("--limit", ",".join(["max=1ms"] * 17)), "at most 16"),
                                              (("--limit-window", "10ms"), "1s")])
def test_a_bad_setting_is_explained(ctl, flags, complaint):
    assert complaint in refused_start(ctl, *HOST, *flags, status=2)
