"""--stages on the host's timer."""
import json
import subprocess
import time

import pytest
from live import HOST, saved_runs, wait_for_more_samples, wait_for_samples
from planted import plant
from programs import CPUS, UNPRIVILEGED, first_usable, suspend, wait_for

STAGES = ["irq", "thread", "user"]
MILLISECOND = 10**6


@pytest.fixture
def perf_events():
    if subprocess.run(["unshare", "--mount", "mount", "-t", "tracefs", "none", "/sys/kernel/tracing"],
                      capture_output=True).returncode != 0:
        pytest.skip("stages take root")


def due(series):
    return series["count"] + series["missed"]


def stages_on(result, cpu):
    found = [series for series in result["series"] if series["cpu"] == cpu]
    assert [series["stage"] for series in found] == STAGES
    return found


def has_its_records(result):
    """A kernel may keep no record of some switches, which makes overruns, and a stall may take all of a short run."""
    return all(series["count"] > 10 * series["overruns"] for series in result["series"])


def test_the_stages_counts_agree_or_the_difference_is_stated(ctl, perf_events):
    result = first_usable(lambda: ctl.json("measure", "--source", "host", "--stages", "--period", "100us",
                                           "--duration", "700ms", "--output", "run.json"), has_its_records, "records")
    assert result["conditions"]["stages"] is True
    for cpu in CPUS:
        irq, thread, user = stages_on(result, cpu)
        assert max(map(due, (irq, thread))) <= due(user) == 7000
        assert all(user["count"] >= series["count"] > 0.8 * user["count"] for series in (irq, thread))
        assert all(0 < series["min_ns"] <= series["max_ns"] <= user["max_ns"] for series in (irq, thread))
    text = ctl("show", "run.json").stdout
    for stage in STAGES:
        lacking = sum(7000 - due(series) for series in result["series"] if series["stage"] == stage)
        assert (f"{lacking:,} of {7000 * len(CPUS):,} alarms have no stage {stage}" in text) == (lacking > 0)
    gate = ctl.json("check", "run.json", "--limit", "max=1h")
    assert len(gate["limits"][0]["series"]) == 3 * len(CPUS)


def test_one_alarm_has_its_stages_in_order(ctl, perf_events):
    """Also where the kernel knows the sampler by another number."""
    result = first_usable(lambda: ctl.json("measure", *HOST, "--stages", "--period", "50ms", "--duration", "50ms",
                                           prefix=["unshare", "--pid", "--fork", "--mount-proc"]),
                          has_its_records, "records")
    irq, thread, user = (series["max_ns"] for series in stages_on(result, CPUS[-1]))
    assert 0 < irq < thread < user


@pytest.mark.optimised
@pytest.mark.alone
def test_a_planted_task_shows_in_thread_and_not_in_irq(ctl, daemon, perf_events):
    running = daemon(*HOST, "--stages", "--spike", "2ms")
    wait_for_samples(running)
    plant("spin", 60)
    result = ctl.json("histogram")

    irq, thread, user = (sum(count for low, _, count in series["buckets"] if low >= 2 * MILLISECOND)
                         for series in stages_on(result, CPUS[-1]))
    # A noisy hypervisor adds to all three alike.
    assert thread - irq >= 40 and user - thread <= 10, json.dumps([irq, thread, user])
    assert {spike["stage"] for spike in result["spikes"]} == {"user"}
    irq, _, user = stages_on(result, CPUS[-1])
    assert due(user) - due(irq) >= 120


def test_sigcont_from_the_measured_cpu_is_not_the_timers_interrupt(ctl, daemon, perf_events):
    running = daemon(*HOST, "--stages")
    wait_for_samples(running)

    def stall_shows_in_thread():
        """It does not if the stop finds the sampler awake, since the next alarm then has no wake-up."""
        suspend(running.process)
        time.sleep(0.6)
        subprocess.run(["taskset", "-c", str(CPUS[-1]), "sh", "-c", f"kill -CONT {running.process.pid}"], check=True)
        wait_for_more_samples(running)
        return stages_on(ctl.json("histogram"), CPUS[-1])[1]["max_ns"] > 500 * MILLISECOND

    wait_for(stall_shows_in_thread, "the stall")
    assert stages_on(ctl.json("histogram"), CPUS[-1])[0]["max_ns"] < 500 * MILLISECOND


def test_many_overruns_name_timer_migration_and_the_next_step_keeps_stages(ctl):
    result = ctl.json("measure", *HOST, "--duration", "50ms")
    result["conditions"]["stages"] = True
    irq = {**result["series"][0], "stage": "irq"}
    for name, lost in ("a", 0), ("b", 20):
        series = [{**irq, "overruns": lost, "missed": irq["missed"] + lost}, *result["series"]]
        (ctl.folder / name).write_text(json.dumps({**result, "series": series}))
        assert ("sysctl kernel.timer_migration=0" in ctl("show", name).stdout) == (lost > 0)
    assert " --stages" in ctl("compare", "a", "b", "--series", "irq", status=None).stdout


@pytest.mark.optimised
def test_a_failure_after_the_first_event_leaves_user_alone(ctl, perf_events):
    """Stages take two descriptors for each CPU, so some limit is enough for the first event and not for the last."""
    for files in range(5, 12):
        done = ctl("measure", "--source", "host", "--stages", "--duration", "20ms", "--json", status=None,
                   prefix=["prlimit", f"--nofile={files}"])
        assert done.returncode == 0 or "perf_event_open" not in done.stderr and "tracepoint" not in done.stderr
        if done.returncode == 0 and "Too many open files" in done.stdout:
            assert [series["stage"] for series in json.loads(done.stdout)["series"]] == ["user"] * len(CPUS)
            return
    pytest.fail("no limit took the stages away")


def test_the_services_user_is_sent_to_the_lenders_socket(ctl, perf_events):
    (ctl.folder / "passwd").write_text("bc635:x:0:0::/:/bin/false\n")
    as_service = ["unshare", "--mount", "sh", "-c", 'mount --bind passwd /etc/passwd && exec "$@"', "sh", *UNPRIVILEGED]
    done = ctl("measure", *HOST, "--stages", "--duration", "20ms", prefix=as_service)
    assert "systemctl status bc635d-perf.socket" in done.stdout + done.stderr


def test_a_reload_that_turns_stages_on_starts_a_new_run(ctl, daemon, perf_events):
    config = ctl.folder / "a.toml"
    config.write_text("")
    running = daemon(*HOST, "--config", config)
    wait_for_samples(running)
    config.write_text("stages = true\n")
    assert running.request("reload")["ok"]
    wait_for_samples(running)
    assert all(due(series) > 0 for series in stages_on(ctl.json("histogram"), CPUS[-1]))
    (earlier,) = saved_runs(ctl)
    assert [series["stage"] for series in ctl.json("show", earlier["name"])["series"]] == ["user"]
    running.await_log("stages changed from null to true")


@pytest.mark.parametrize("flags, fix", [(HOST, "Run as root"), (("--source", "sim"), "host and uio")],
                         ids=["unprivileged", "sim"])
def test_without_stages_the_run_has_user_alone_and_says_why(ctl, flags, fix):
    run = ("measure", *flags, "--stages", "--duration", "20ms")
    result = ctl.json(*run, prefix=UNPRIVILEGED)
    assert [series["stage"] for series in result["series"]] == ["user"] and result["conditions"]["stages"] is False
    (warning,) = (text for text in result["warnings"] if "--stages" in text)
    assert fix in warning
    assert warning in ctl(*run, "--strict", prefix=UNPRIVILEGED, status=3).stderr
