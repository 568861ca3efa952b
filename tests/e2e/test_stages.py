"""--stages on the host's timer."""
import json
import subprocess
import sys

import hog
import pytest
from live import HOST, status_of, wait_for_samples
from metrics import Scrape, fetch
from programs import CPUS, UNPRIVILEGED

STAGES = ["irq", "thread", "user"]
MILLISECOND = 10**6


@pytest.fixture
def perf_events():
    if subprocess.run(["unshare", "--mount", "mount", "-t", "tracefs", "none", "/sys/kernel/tracing"],
                      capture_output=True).returncode != 0:
        pytest.skip("stages take root")


def stages_on(result, cpu):
    found = [series for series in result["series"] if series["cpu"] == cpu]
    assert [series["stage"] for series in found] == STAGES
    return found


def test_every_stage_accounts_for_every_alarm_in_order(ctl, perf_events):
    result = ctl.json("measure", "--source", "host", "--stages", "--period", "100us", "--duration", "700ms",
                      "--output", "run.json")
    assert result["conditions"]["stages"] is True
    for cpu in CPUS:
        irq, thread, user = stages_on(result, cpu)
        assert [series["count"] + series["missed"] for series in (irq, thread, user)] == [7000] * 3
        assert all(user["count"] >= series["count"] > 0.8 * user["count"] for series in (irq, thread))
        assert all(0 < series["min_ns"] <= series["max_ns"] <= user["max_ns"] for series in (irq, thread))
    gate = ctl.json("check", "run.json", "--limit", "max=1h")
    assert len(gate["limits"][0]["series"]) == 3 * len(CPUS)


def test_one_alarm_has_its_stages_in_order(ctl, perf_events):
    """Also where the kernel knows the sampler by another number."""
    result = ctl.json("measure", *HOST, "--stages", "--period", "200ms", "--duration", "200ms",
                      prefix=["unshare", "--pid", "--fork", "--mount-proc"])
    irq, thread, user = (series["max_ns"] for series in stages_on(result, CPUS[-1]))
    assert 0 < irq < thread < user


@pytest.mark.optimised
@pytest.mark.alone
def test_a_planted_task_shows_in_thread_and_not_in_irq(ctl, daemon, perf_events):
    if subprocess.run(["chrt", "-f", "99", "true"], capture_output=True).returncode != 0:
        pytest.skip("no real-time priority is granted")
    running = daemon(*HOST, "--stages", "--spike", "2ms", "--metrics", "127.0.0.1:0")
    wait_for_samples(running)
    subprocess.run([sys.executable, hog.__file__, str(CPUS[-1]), "60"], check=True, capture_output=True)
    result = ctl.json("histogram")

    irq, thread, user = (sum(count for low, _, count in series["buckets"] if low >= 2 * MILLISECOND)
                         for series in stages_on(result, CPUS[-1]))
    # A noisy hypervisor adds to all three alike.
    assert thread - irq >= 40 and user - thread <= 10, json.dumps([irq, thread, user])
    assert {spike["stage"] for spike in result["spikes"]} == {"user"}
    page = Scrape(fetch(status_of(running)["metrics"]["address"]))
    assert page.total("missed_alarms_total", stage="irq", reason="unarmed") >= 120
    assert page.total("missed_alarms_total", stage="user", reason="unarmed") == 0


def test_a_reload_that_turns_stages_on_starts_a_new_run(ctl, daemon, perf_events):
    config = ctl.folder / "a.toml"
    config.write_text("")
    running = daemon(*HOST, "--config", config)
    wait_for_samples(running)
    config.write_text("stages = true\n")
    assert running.request("reload")["ok"]
    wait_for_samples(running)
    assert len({series["count"] + series["missed"] for series in stages_on(ctl.json("histogram"), CPUS[-1])}) == 1
    (earlier,) = ctl.json("list")
    assert [series["stage"] for series in ctl.json("show", earlier["name"])["series"]] == ["user"]
    assert "stages changed from null to true" in running.log


@pytest.mark.parametrize("flags, fix", [(HOST, "Run as root"), (("--source", "sim"), "host and uio")],
                         ids=["unprivileged", "sim"])
def test_without_stages_the_run_has_user_alone_and_says_why(ctl, flags, fix):
    run = ("measure", *flags, "--stages", "--duration", "20ms")
    result = ctl.json(*run, prefix=UNPRIVILEGED)
    assert [series["stage"] for series in result["series"]] == ["user"] and result["conditions"]["stages"] is False
    (warning,) = (text for text in result["warnings"] if "--stages" in text)
    assert fix in warning
    assert warning in ctl(*run, "--strict", prefix=UNPRIVILEGED, status=3).stderr
