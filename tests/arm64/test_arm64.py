"""The programs on Debian's arm64 kernels. An emulated CPU is slow, so nothing here asks how long a thing took."""
import json
import re

import pytest
from planted import SPIN_FUNCTION, Planted
from rig import wait_for

HOST = ("--source", "host")
MODELS = {4096: "ARM Cortex-A72", 16384: "arm64 implementer 0x00 part 0x051"}


def start_daemon(board, *flags):
    daemon = board.start("bc635d", *flags)

    def has_samples():
        assert not daemon.poll(0.5), daemon.log
        done = board.run("bc635ctl", "histogram", "--json", status=None)
        return done.returncode == 0 and json.loads(done.stdout)["series"][0]["count"] > 0
    wait_for(has_samples, "bc635d's first samples", 120)


def stacks_of(result):
    return [cause["stack"] for spike in result["spikes"] for cause in spike["causes"] if cause.get("stack")]


def start_tracing(board):
    """The first kernel stack has the symbols read. Here that outlasts a plant, whose frames then get no names."""
    start_daemon(board, *HOST, "--period", "1ms", "--spike", "700us", "--strict")

    def has_kernel_names():
        board.run("planted", "poll", 0, 3)
        return any("el0t_64_sync" in stack for stack in stacks_of(board.json("histogram")))
    wait_for(has_kernel_names, "a kernel stack", 120)


def planted_causes(board, kind, acts):
    """The plant, the result, and the largest cause of each spike that the plant caused."""
    start_tracing(board)
    plant = Planted(**json.loads(board.run("planted", kind, 0, acts).stdout))
    result = board.json("histogram")
    return plant, result, [spike["causes"][0] for spike in plant.caused(result["spikes"])]


def assert_most(causes, is_right):
    """The last ones may be explained only when the plant has ended, and then its frames have no names."""
    wrong = [cause for cause in causes if not is_right(cause)]
    assert len(causes) >= 5 and len(wrong) <= len(causes) / 3, (len(causes), wrong)


def test_the_pages_have_the_size_that_is_meant(board):
    assert re.search(rf"KernelPageSize: +{board.page_size // 1024} kB", board.run("cat", "/proc/self/smaps").stdout)


def test_measure_accounts_for_every_alarm_and_knows_the_machine(board):
    result = board.json("measure", *HOST, "--period", "5ms", "--duration", "1s", "--strict")
    [series] = result["series"]
    assert series["count"] + series["missed"] == 200 and series["min_ns"] > 0
    expected = {"cpu_model": MODELS[board.page_size], "virtual_machine": True, "clocksource": "arch_sys_counter",
                "policy": "fifo", "smi_count": None}
    assert {key: result["conditions"].get(key) for key in expected} == expected


def test_the_stages_come_in_order(board):
    result = board.json("measure", *HOST, "--stages", "--period", "20ms", "--duration", "2s", "--strict")
    assert [series["stage"] for series in result["series"]] == ["irq", "thread", "user"]
    irq, thread, user = result["series"]
    assert min(irq["count"], thread["count"]) > 0.8 * user["count"]
    assert 0 < irq["min_ns"] < thread["min_ns"] < user["min_ns"]


def test_a_spinning_task_is_named_with_its_stack(board):
    plant, _, causes = planted_causes(board, "spin", 100)
    assert_most(causes, lambda cause: cause.get("pid") == plant.pid and cause["name"] == plant.name
                and SPIN_FUNCTION in (stack := cause.get("stack") or []) and "main" in stack)


def test_a_long_system_call_is_named_from_the_kernel_to_main(board):
    plant, result, causes = planted_causes(board, "poll", 40)
    in_order = re.compile(r"do_sys_poll;__arm64_sys_ppoll;.*;el0t_64_sync;poll;(.*;)?main;")
    assert_most(causes, lambda cause: cause.get("pid") == plant.pid
                and in_order.search(";".join(cause.get("stack") or [])))
    assert (plant.name, "ppoll()") in [(culprit["name"], culprit.get("call")) for culprit in result["culprits"]]


def test_a_stack_leads_out_of_the_vdso(board):
    start_tracing(board)
    board.run("clock_reader", 0, 99)
    assert_most([stack for stack in stacks_of(board.json("histogram")) if "[vdso]" in stack],
                lambda stack: stack[:2] == ["[vdso]", "clock_gettime"] and "main" in stack)


def test_the_timers_interrupt_is_named_with_its_owner(board):
    plant, _, causes = planted_causes(board, "timers", 15)
    owner = re.compile(rf"timerfd_tmrproc \d+ times, armed by planted-timers \[{plant.pid}\]")
    assert_most(causes, lambda cause: cause["name"] == "local timer" and owner.search(cause.get("owner") or ""))


def test_the_timers_probe_sees_the_interrupts(board):
    result = board.json("probe", "timers", "--timers", 4, "--timer-period", "50ms", "--period", "10ms",
                        "--duration", "4s", "--strict")
    figures = result["figures"]
    for case, per_second in figures["interrupts_per_s"].items():
        assert figures["interrupt_duration_min_ns"][case] > 0
        # The first is from the trace, and the second from /proc/interrupts.
        assert 1e9 / figures["interrupt_spacing_mean_ns"][case] == pytest.approx(per_second, rel=0.3), figures


def test_doctor_knows_the_counter_and_the_machine(board):
    found = {finding["topic"]: finding["text"] for finding in board.json("doctor", status=None)["findings"]}
    assert "arch_sys_counter, the CPU's own counter" in found["clock source"]
    assert "is a virtual machine" in found["virtualisation"]


@pytest.mark.parametrize("flags, counter", [((), "cpu"), (("--portable-clock",), "portable")])
def test_the_clock_page_gives_the_cards_time(board, flags, counter):
    start_daemon(board, "--source", "sim", "--sim-offset", "1000s", "--period", "20ms", *flags)
    wait_for(lambda: board.json("time", status=None)["error_ns"] < 10**6, "the rate to be known", 120)
    reads = json.loads(board.run("clock_reader", 1000 * 10**9).stdout)
    assert reads["good"] >= 100 and (reads["outside"], reads["backwards"]) == (0, 0), reads
    assert board.json("status")["clock"]["counter"] == counter


def test_the_unit_tests_of_what_is_compiled_differently(board):
    done = board.run("unit_engine", "--gtest_filter=ClockPageTest.*:UserNames.*:Arm64*:Architecture.*:SlowCounter.*")
    assert "OK ] ClockPageTest.TimeNeverRunsBackwards" in done.stdout and "OK ] UserNames.Unwind" in done.stdout
