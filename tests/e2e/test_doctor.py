from pathlib import Path

from programs import UNPRIVILEGED


def test_it_covers_the_machine_and_agrees_with_the_kernel(ctl):
    report = ctl.json("doctor", status=None)
    found = {finding["topic"]: finding for finding in report["findings"]}
    assert report["format"] == "bc635-doctor"
    assert {"source host", "card", "priority", "memory", "preemption", "throttling", "idle states", "governor",
            "clock source", "virtualisation", "lockdown"} <= set(found)
    clock_source = Path("/sys/devices/system/clocksource/clocksource0/current_clocksource").read_text().strip()
    assert clock_source in found["clock source"]["text"]
    assert ("hypervisor" in Path("/proc/cpuinfo").read_text()) == ("is a virtual" in found["virtualisation"]["text"])
    assert all(topic in ctl("doctor", status=None).stdout for topic in ("priority", "lockdown"))


def test_a_denied_priority_comes_with_its_fix(ctl):
    report = ctl.json("doctor", status=None, prefix=["prlimit", "--rtprio=0", *UNPRIVILEGED])
    priority, = (finding for finding in report["findings"] if finding["topic"] == "priority")
    assert priority["level"] == "warning" and "rtprio 80" in priority["fix"]
