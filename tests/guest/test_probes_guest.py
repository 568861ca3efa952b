"""What the probes need a real kernel for: the card's two stages, real-time throttling, and tracing's shared state."""
from programs import first_usable


def test_the_cache_probe_gives_both_stages_of_the_card(boot):
    guest = boot()
    guest.bind("uio_bc635")
    # A long period, which also lengthens the last sleep: an emulated CPU is slow to get there.
    probe = ("probe", "cache", "--source", "uio", "--evict", "64K", "--period", "500ms", "--duration", "4s")
    result = first_usable(lambda: guest.json(*probe), lambda run: run["series"][-1]["count"], "a cold alarm")
    counts = {(series["name"], series["stage"]): series["count"] for series in result["series"]}
    assert list(counts) == [("warm", "irq"), ("warm", "user"), ("cold", "irq"), ("cold", "user")]
    assert counts["cold", "irq"] == counts["cold", "user"] > 0
    assert result["figures"]["stage"] == "irq"


def test_the_noise_loop_stays_within_a_small_realtime_budget(boot):
    guest = boot()
    budget = "/proc/sys/kernel/sched_rt"
    # A stall of the host is charged to the loop. The fifth of the budget that it leaves must hold one.
    guest.run(f"echo 5000000 >{budget}_period_us && echo 2000000 >{budget}_runtime_us")
    try:
        result = guest.json("probe", "noise", "--cpus", 0, "--duration", "6s")
    finally:
        guest.run(f"echo 950000 >{budget}_runtime_us && echo 1000000 >{budget}_period_us")
    assert result["conditions"]["policy"] == "fifo" and result["conditions"]["tracing"]
    assert result["figures"]["observed_ns"] > 0
    assert "RT throttling activated" not in guest.kernel_log()


def test_another_trace_keeps_the_names_of_its_tasks(boot):
    guest = boot()
    tracing = "/sys/kernel/tracing"
    guest.run(f"mount -t tracefs none {tracing} && echo 1 > {tracing}/events/sched/sched_switch/enable")
    try:
        assert guest.json("probe", "noise", "--cpus", 0, "--duration", "100ms")["conditions"]["tracing"]
        guest.run("echo -n newcomer > /proc/$$/comm; sleep 0.05; sleep 0.05; true")
        switches = guest.run(f"grep prev_comm=newcomer {tracing}/trace").stdout
    finally:
        guest.run(f"echo > {tracing}/set_event; umount {tracing}")
    # The first column comes from the kernel's record of names, and is <...> without it.
    assert " newcomer-" in switches
