"""Several measurements in one daemon."""
import json
import subprocess

import pytest
from live import event_kinds, refused_start, samples_in, saved_runs, status_of, wait_for_samples
from metrics import prometheus_program, scrape
from programs import CPUS, samplers_of, wait_for

DEFAULTS = 'source = "sim"\nperiod = "2ms"\n'
# Only opening the simulated card shows that it has no receiver.
CANNOT_OPEN = 'card = {gps_static = "on"}'


def configure(ctl, defaults="", **tables):
    (ctl.folder / "a.toml").write_text(DEFAULTS + defaults + "".join(
        f'\n[[measurement]]\nname = "{name}"\n{keys}\n' for name, keys in tables.items()))


def each(running):
    return {one["name"]: one for one in status_of(running)["measurements"]}


def await_samples(running, *names):
    before = each(running)
    wait_for(lambda: all(each(running)[name]["count"] > before[name]["count"] + 20 for name in names), "samples")
    return each(running)


def events(ctl, name):
    return event_kinds(ctl.json("show", f"live:{name}"))


@pytest.fixture
def start(ctl, daemon):
    def configured(defaults="", *flags, **tables):
        configure(ctl, defaults, **tables)
        return daemon("--config", "a.toml", *flags)
    return configured


@pytest.mark.threaded
def test_each_has_its_own_run_and_every_command_can_choose_it(ctl, start):
    running = start(a="", b='period = "5ms"\nspike = "1h"', h='source = "host"')
    await_samples(running, "a", "b", "h")
    status = ctl.json("status")
    assert (status["measurement"], status["period_ns"], status["label"]) == ("a", 2_000_000, "a")
    assert [one["period_ns"] for one in status["measurements"]] == [2_000_000, 5_000_000, 2_000_000]
    assert "5ms" in ctl("status").stdout.replace(" ms", "ms")
    b = ("--measurement", "b")
    for result in (ctl.json("histogram", *b), ctl.json("histogram", "--last", "1m", *b), ctl.json("show", "live:b"),
                   ctl.json("watch", "--count", 1, *b)["result"]):
        assert (result["label"], result["conditions"]["period_ns"]) == ("b", 5_000_000)
    assert ctl.json("watch", "--count", 1, *b)["status"]["period_ns"] == 5_000_000
    for words in (b, ("live:b", "--last", "1m")):
        assert "0 above 1h" in ctl("spikes", *words).stdout

    ctl("save", "copy", *b)
    assert ctl.json("reset", *b)["saved_as"].endswith("Z-b")
    assert [run["label"] for run in ctl.json("list")] == ["b", "b"]
    assert each(running)["a"]["count"] > status["count"]

    before = ctl.json("card", "get", "jam-sync")["settings"]
    ctl("card", "set", "jam-sync=off", *b)
    assert ctl.json("card", "get", "jam-sync")["settings"] == before
    assert ctl.json("card", "get", "jam-sync", *b)["settings"] != before
    assert "holds no such card" in ctl("card", "info", "--measurement", "h", status=3).stderr
    for wrong in (("show", "live:c"), ("reset", "--measurement", "c")):
        assert "no measurement is named 'c'; the daemon has a, b, h" in ctl(*wrong, status=2).stderr
    assert running.request("reset", measurement=1)["error"]["code"] == "bad_request"


def test_compare_judges_two_live_runs_that_do_not_fire_together(ctl, start):
    running = start(a="", b="")
    wait_for(lambda: all(one["count"] > 300 for one in each(running).values()), "samples")
    a, b = (ctl.json("show", f"live:{name}")["conditions"] for name in "ab")
    assert a["cpus"] != b["cpus"] if len(CPUS) > 1 else a["phase_ns"] != b["phase_ns"]
    text = ctl("compare", "live:a", "live:b").stdout
    assert f"live:a, latency:user on CPU {a['cpus']}" in text and f"live:b, latency:user on CPU {b['cpus']}" in text
    assert "evidence: one run a side" in text and "verdict: " in text


def test_on_one_cpu_each_has_its_own_phase_or_a_warning(ctl, start):
    running = start(f"cpus = [{CPUS[0]}]", a="", b='alarm = "strobe"', c='phase = "0us"', d='phase = "0us"')
    assert [ctl.json("show", f"live:{name}")["conditions"]["phase_ns"] for name in "abcd"] == [500_000, 1_000_000, 0, 0]
    [warning] = [warning for warning in status_of(running)["warnings"] if "together" in warning]
    assert warning.startswith("measurement d: it fires together with c")


def test_the_metrics_label_each_and_the_named_one_gives_the_time(ctl, start):
    running = start("", "--metrics", "127.0.0.1:0", h='source = "host"', s="")
    counts = await_samples(running, "h", "s")
    page = scrape(running)
    subprocess.run([prometheus_program("promtool"), "check", "metrics"], input=page.text, text=True, check=True)
    for name, source in (("h", "host"), ("s", "sim")):
        # Only the status counts a stall that is under way.
        assert page.total("samples_total", measurement=name, source=source) >= counts[name]["count"] - 1
        assert page.values("measuring", measurement=name) == [1]
    assert page.values("card_locked") == page.values("card_locked", measurement="s") == [1]
    assert ctl.json("time")["source"] == "host" and page.values("clock_steps_total", simulated="false")
    assert ctl.json("card", "time")["source"] == "sim"

    threads = samplers_of(running.process)
    configure(ctl, 'clock_measurement = "s"', h='source = "host"', s="")
    assert running.request("reload")["ok"]
    assert ctl.json("time")["source"] == "simulated" and samplers_of(running.process) == threads


@pytest.mark.threaded
def test_a_reload_touches_only_what_changed(ctl, start):
    running = start(b="")
    [thread] = samplers_of(running.process)
    before = await_samples(running, "b")["b"]

    def reload(**tables):
        configure(ctl, **tables)
        reply = running.request("reload")
        assert thread in samplers_of(running.process) and each(running)["b"]["started"] == before["started"]
        return reply

    assert reload(a="", b="")["ok"]
    first = await_samples(running, "a")["a"]
    refusal = reload(a='period = "4ms"', b="", c=CANNOT_OPEN)["error"]["message"]
    assert "measurement c: " in refusal and "GPS" in refusal and "reload_pause" in events(ctl, "a")
    assert await_samples(running, "a")["a"]["started"] == first["started"] and ctl.json("list") == []
    assert reload(b="", a='period = "4ms"')["ok"]
    last = await_samples(running, "a")["a"]
    assert reload(b="")["ok"]

    runs = {run["period_ns"]: run for run in saved_runs(ctl, 2)}
    assert runs[2_000_000]["count"] > first["count"] and runs[4_000_000]["count"] >= last["count"] and len(runs) == 2
    assert list(samplers_of(running.process)) == [thread] and "reload_pause" not in events(ctl, "b")
    wait_for(lambda: [path.name for path in ctl.state_dir.glob("live/*")] == ["b.json"], "one checkpoint to be left")


def test_one_that_cannot_start_leaves_the_others_running(ctl, start):
    running = start("", "--metrics", "127.0.0.1:0", a=CANNOT_OPEN, b="")
    await_samples(running, "b")
    assert each(running)["a"]["state"] == "failed" and "measurement a: it could not start" in ctl("status").stdout
    assert "could not start" in ctl("show", "live:a", status=3).stderr
    assert scrape(running).values("measuring") == [0, 1]
    ctl("time", status=3)
    assert running.request("reload")["ok"]
    configure(ctl, a="", b="")
    assert running.request("reload")["ok"]
    await_samples(running, "a", "b")
    assert ctl.json("time")["source"] == "simulated"
    running.stop()
    configure(ctl, a=CANNOT_OPEN, b=CANNOT_OPEN)
    assert "no measurement could start" in refused_start(ctl, "--config", "a.toml", status=3)
    configure(ctl, a=CANNOT_OPEN + "\nstrict = true", b="")
    assert "bc635d: measurement a: " in refused_start(ctl, "--config", "a.toml", status=2)


def test_a_run_follows_its_name_and_one_that_has_lost_it_is_saved(ctl, start):
    running = start()
    wait_for_samples(running)
    running.stop()
    unnamed = json.loads((ctl.state_dir / "live.json").read_text())
    running = start(b="")
    assert [run["count"] for run in saved_runs(ctl)] == [samples_in(unnamed)]
    configure(ctl, b="", a="")
    assert running.request("reload")["ok"]
    before = await_samples(running, "a", "b")
    running.stop()

    after = each(start(a="", b=""))
    for name in "ab":
        assert after[name]["started"] == before[name]["started"] and after[name]["count"] >= before[name]["count"]
        assert "daemon_restart" in events(ctl, name)
    assert len(ctl.json("list")) == 1


def test_keys_outside_the_tables_are_defaults_and_flags_win(ctl, daemon):
    configure(ctl, 'label = "all"', a="", b='label = "own"\nperiod = "1ms"\n[card]\njam_sync = "off"')
    running = daemon("--config", "a.toml", "--period", "4ms")
    assert {one["label"]: one["period_ns"] for one in each(running).values()} == {"all": 4_000_000, "own": 4_000_000}
    assert ctl.json("card", "set", "jam-sync=off", "--measurement", "a")["changes"][0]["before"] == "off"


@pytest.mark.parametrize("text, words", [
    ("[[measurement]]", "a.toml:1: each measurement needs a 'name'"),
    ('[[measurement]]\nname = "../a"', "needs a 'name'"),
    ('[measurement]\nname = "a"', "double brackets"),
    ('measurement = [{name = "a"}, {name = "a"}]', "two measurements are named 'a'"),
    ('[[measurement]]\nname = "a"\nperod = "1ms"', "a.toml:3: unknown key 'perod'; did you mean 'period'?"),
    ('[[measurement]]\nname = "a"\ncheckpoint = "1s"', "a.toml:3: unknown key 'checkpoint'"),
    ('device = "03:00.0"\nmeasurement = [{name = "a"}, {name = "b", device = "0000:03:00.0"}]', "the same device"),
    ('measurement = [{name = "a"}, {name = "b", period = "1ms", phase = "1ms"}]', "measurement b: --phase"),
    ('clock_measurement = "b"\nmeasurement = [{name = "a"}]', "no [[measurement]] is named 'b'"),
    ("".join(f'[[measurement]]\nname = "{number}"\n' for number in range(17)), "limit of 16"),
], ids=lambda value: value[-20:])
def test_a_mistake_in_the_list_refuses_the_start(ctl, text, words):
    (ctl.folder / "a.toml").write_text(text)
    assert words in refused_start(ctl, "--config", "a.toml", status=2)


def test_a_flag_that_names_one_thing_cannot_be_repeated(ctl):
    devices, folders = ("--device", "03:00.0", "--device", "04:00.0"), ("--run-dir", "a", "--run-dir", "b")
    for flags in (devices, folders):
        assert f"{flags[0]} is given twice" in refused_start(ctl, *flags, status=2)
    for words in (("measure", *devices), ("card", *devices[:2], "info", *devices[2:]),
                  ("experiment", "--case", "a", *devices, "--case", "b"),
                  (*folders[:2], "compare", "live", *folders[2:], "live"),
                  ("histogram", "--measurement", "a", "--measurement", "b")):
        assert "is given twice" in ctl(*words, status=2).stderr
    once_each = ctl("experiment", "--source", "sim", "--case", "a", *devices[:2], "--case", "b", *devices[2:], status=2)
    assert "no PCI address" in once_each.stderr
