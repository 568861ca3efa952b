"""What `spikes` makes of causes with stacks and owners."""
import planted
import pytest
from live import wait_for_more_samples, wait_for_samples
from results import series, write_result

pytestmark = pytest.mark.optimised

POLL = ["do_sys_poll", "__x64_sys_poll", "main"]


@pytest.fixture
def run(ctl):
    def spike(**cause):
        return {"time": "2026-01-31T09:00:00Z", "cpu": 0, "latency_ns": 10**6,
                "causes": [{"duration_ns": 900_000, **cause}] if cause else []}

    spikes = [spike(kind="task", name="web", pid=n, policy="other", priority=0, stack=[f"inner{n % 2}", *POLL])
              for n in range(6)]
    spikes += [spike(kind="irq", name="local timer", owner=f"timerfd_tmrproc {n} times, armed by storm [9]")
               for n in (3000, 4000)]
    spikes += [spike(kind="task", name="a;b 1", stack=["\x1b[2J\nf;g 2"]), spike()]
    return write_result(ctl.folder / "run.json", series(5), spikes=spikes,
                        conditions={"priority": 80, "preemption": "none"})


def test_a_culprit_has_its_policy_stack_owner_and_advice_in_text_and_json(ctl, run):
    web, storm = ctl.json("spikes", run)["culprits"][:2]
    assert (web["spikes"], web["call"], web["stack"]) == (6, "poll()", POLL) and "preempt=full" in web["advice"]
    assert storm["owner"] == "timerfd_tmrproc N times, armed by storm [9]" and "due together" in storm["advice"]
    text = ctl("spikes", run).stdout
    for part in ("task: web, policy other, in poll()", " < ".join(POLL), "inner0 50%, inner1 50%", web["advice"],
                 storm["owner"], r"\x1b[2J\x0af;g 2"):
        assert part in text
    assert "\x1b" not in text


def test_folded_stacks_cover_every_spike_and_names_cannot_break_a_line(ctl, run):
    assert ctl("spikes", run, "--format", "folded").stdout.splitlines() == [
        "task: web;main;__x64_sys_poll;do_sys_poll;inner0 3", "task: web;main;__x64_sys_poll;do_sys_poll;inner1 3",
        "irq: local timer;timerfd_tmrproc N times, armed by storm [9] 2", r"task: a,b_1;\x1b[2J\x0af,g_2 1",
        "untraced: no trace 1"]
    by_time = ctl("spikes", run, "--format", "folded", "--weight", "time").stdout
    assert sum(int(line.split()[-1]) for line in by_time.splitlines()) == 9 * 900_000
    assert "--format folded" in ctl("spikes", run, "--weight", "time", status=2).stderr


def test_the_table_of_cpus_follows_series_and_names_its_stage(ctl):
    both = write_result(ctl.folder / "a.json", {**series(5), "stage": "irq"}, {**series(9), "stage": "user"})
    for flags, stage, other in (((), "user", "irq"), (("--series", "latency:irq"), "irq", "user")):
        ctl("report", both, *flags, "--output", f"{stage}.html")
        table = (ctl.folder / f"{stage}.html").read_text().split('id="each-cpu"')[1].split("</table>")[0]
        assert f"Of latency:{stage}." in table and f"latency:{other}" not in table


@pytest.mark.alone
def test_a_culprits_stack_lasts_through_the_socket_the_history_and_the_checkpoint(ctl, daemon):
    running = daemon("--source", "host", "--period", "1ms", "--cpus", planted.PLANTED_CPU, "--spike", "2ms")
    wait_for_samples(running)
    if not ctl.json("histogram")["conditions"]["tracing"]:
        pytest.skip("the kernel cannot be traced, so no task can be named")
    name = planted.plant("spin", 70).name  # Its frames are named only while it lives.
    wait_for_more_samples(running)
    reports = [running.request("spikes")["spikes"]]
    running.stop()
    reports += [ctl.json("spikes", "history:.."), ctl.json("spikes", ctl.state_dir / "live.json")]
    found = [next(one for one in report["culprits"] if one["name"] == name) for report in reports]
    assert len({(one["spikes"], one["total_ns"]) for one in found}) == 1
    for one in found:
        assert planted.SPIN_FUNCTION in one["stack"] and one["priority"] == 99 and "higher priority" in one["advice"]
