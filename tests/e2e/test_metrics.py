import math
import re
import select
import signal
import socket
import subprocess
from collections import Counter

import pytest
from live import HOST, refused_start, status_of, wait_for_samples
from metrics import Scrape, address_of, prometheus_program, running_prometheus, scrape
from programs import CPUS, ROOT, UNPRIVILEGED, Ctl, Daemon, hold_up, wait_for

ANY_PORT = ("--metrics", "127.0.0.1:0")
RULES = ROOT / "conf/bc635-alerts.yml"


def connect(daemon):
    host, port = address_of(daemon).split(":")
    return socket.create_connection((host, int(port)), timeout=30)


def promtool(*arguments, **options):
    done = subprocess.run([prometheus_program("promtool"), *arguments], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr


def test_metrics_are_off_by_default_and_a_bad_address_is_explained(ctl, daemon):
    running = daemon(*HOST)
    assert "metrics" not in status_of(running)
    running.stop()
    assert "give 127.0.0.1:9635" in refused_start(ctl, *HOST, "--metrics", "9635", status=2)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        assert f"{address}: Address already in use" in refused_start(ctl, *HOST, "--metrics", address, status=3)


@pytest.mark.threaded
def test_counters_rise_across_a_reset_and_a_denial_shows(ctl, daemon):
    running = daemon(*HOST, *ANY_PORT, prefix=[*UNPRIVILEGED, "prlimit", "--rtprio=0"])
    samples = wait_for_samples(running, 200)
    before = scrape(running)
    # Only the status counts a stall that is under way.
    assert before.total("samples_total", cpu=CPUS[-1], simulated="false") >= samples - 1
    assert before.total("condition_denied", condition="priority") == 1
    assert before.total("condition_denied", condition="tracing") == 0
    ctl("reset")
    after = wait_for(lambda: (one := scrape(running)).text != before.text and one, "a fresh page")
    assert after.fallen_since(before) == []
    assert after.total("latency_max_seconds") >= before.total("latency_max_seconds") > 0


def test_a_slow_or_oversized_request_is_cut_off(daemon):
    running = daemon(*HOST, *ANY_PORT)
    with connect(running) as slow, connect(running) as large:
        large.sendall(b"GET /metrics HTTP/1.1\r\nA: " + b"a" * 9000)
        assert large.recv(100).startswith(b"HTTP/1.1 431 ")
        with connect(running) as usual:
            usual.sendall(b"GET /metrics HTTP/1.1\r\n\r\n")
            assert b"\r\nContent-Type: text/plain; version=0.0.4" in usual.makefile("rb").read()
        with pytest.raises(ConnectionError):
            slow.sendall(b"GET /metrics HTTP/1.1\r\nA: ")
            for _ in range(300):
                slow.sendall(b"a")
                if select.select([slow], [], [], 0.1)[0]:
                    slow.recv(100)
    counts = status_of(running)["metrics"]
    assert (counts["served"], counts["refused"], counts["dropped"]) == (1, 1, 1)


@pytest.mark.optimised
def test_promtool_accepts_a_full_page_which_has_all_that_the_rules_and_the_manual_name(ctl, daemon, network):
    running = daemon("--source", "sim", "--period", "10ms", "--spike", "1us", "--label", 'slot "2" \\ é', *ANY_PORT,
                     "--capture", "rx,filter=ether proto 0x88b5", "--chrony-sock", ctl.folder / "chrony.sock",
                     prefix=network.prefix)
    network.send(25)
    wait_for(lambda: status_of(running)["captures"]["rx"]["written"] == 25, "the packets")
    wait_for(lambda: running.request("spikes")["spikes"]["count"], "a spike")
    page = Scrape(fetch_in(network, address_of(running)))
    promtool("check", "metrics", input=page.text)
    assert page.total("capture_written_packets_total", capture="rx") == 25
    assert page.total("spikes_total", simulated="true") == page.total("culprit_spikes_total") > 0
    assert page.total("info", label='slot \\"2\\" \\\\ é') == 1
    assert page.total("clock_status", clock="simulated") == 1
    assert all('simulated="true"' in key for key in page.samples if re.match("bc635_(latency|card|clock)", key))
    families = set(re.findall(r"^# TYPE (\w+)", page.text, re.M))
    assert set(re.findall(r"(?<!:)\b(bc635_\w+?)(?:_bucket)?\b", RULES.read_text())) <= families
    # It takes a chronyd, which test_time_quality.py has.
    families.add("bc635_chrony_sent_offset_seconds")
    # And these take an application's loop.
    families |= {"bc635_loop_runtime_seconds", "bc635_loop_deadline_misses_total", "bc635_loop_open"}
    assert set(re.findall(r"\*(bc635_\w+)\*", (ROOT / "docs/man/bc635d-metrics.7.scd").read_text())) == families


def test_counters_outlast_a_reload_that_moves_the_address_and_restarts_a_capture(ctl, daemon, network):
    def configure(host, snaplen):
        (ctl.folder / "a.toml").write_text(
            f'metrics = "{host}:0"\ncapture = [{{interface = "rx", snaplen = {snaplen}}}]')

    def page_after(packets):
        network.send(packets)
        wait_for(lambda: status_of(running)["captures"]["rx"]["written"] == packets, "the packets")
        return Scrape(fetch_in(network, address_of(running)))

    configure("127.0.0.1", 100)
    running = daemon(*HOST, "--config", "a.toml", prefix=network.prefix)
    before = page_after(7)
    configure("127.0.0.2", 200)
    running.process.send_signal(signal.SIGHUP)
    wait_for(lambda: address_of(running).startswith("127.0.0.2:"), "the new address")
    after = page_after(5)
    assert after.fallen_since(before) == []
    assert after.total("capture_written_packets_total") == 12


def fetch_in(network, address):
    code = "import sys, metrics; sys.stdout.buffer.write(metrics.fetch(sys.argv[1]).encode())"
    return subprocess.check_output([*network.prefix, "/usr/bin/python3", "-c", code, address], encoding="utf-8",
                                   env={"PATH": "/usr/bin", "PYTHONPATH": f"{ROOT}/tests/support:{ROOT}/tests/guest"})


@pytest.mark.optimised
def test_each_alert_fires_when_it_should_and_not_otherwise():
    cases = ROOT / "tests/fixtures/alert-cases.yml"
    promtool("check", "rules", "--lint-fatal", RULES)
    promtool("test", "rules", cases)
    for alert in re.findall(r"alert: (\w+)", RULES.read_text()):
        assert f"alertname: {alert}\n" in cases.read_text()


@pytest.fixture
def fleet(ctl, daemon):
    """Two daemons, slow enough that each count of alarms can be seen, and a query on a Prometheus that scrapes them."""
    flags = ("--source", "host", "--cpus", CPUS[-1], *ANY_PORT)
    (ctl.folder / "b").mkdir()
    daemons = [daemon(*flags, "--period", "40ms"), Daemon(Ctl(ctl.folder / "b"), *flags, "--period", "50ms")]
    try:
        daemons[1].wait_until_ready()
        with running_prometheus(ctl.folder, [*map(address_of, daemons)]) as query:
            yield daemons, query
    finally:
        daemons[1].kill()


def alarms_of(daemon):
    """Its own histogram, missed alarms included, by the last nanosecond of each bucket."""
    [series] = daemon.request("histogram")["result"]["series"]
    alarms = Counter()
    for _, high, count in series["buckets"] + series.get("missed_buckets", []):
        alarms[high - 1] += count
    assert alarms.total() == series["count"] + series["missed"]
    return alarms


@pytest.mark.optimised
def test_prometheus_computes_the_joint_quantiles_of_two_daemons(fleet):
    daemons, query = fleet
    wait_for(lambda: len(query("bc635_info")) == 2, "both to be scraped", timeout=60)
    # It must pass over more than a hundredth of all alarms, however long Prometheus has taken to start.
    hold_up(daemons[0].process, 0.6 + 0.02 * status_of(daemons[0])["uptime_ns"] / 1e9)

    # The daemons never stand still, so what Prometheus holds is matched with their histograms of the same count.
    joint = "sum by (le) (bc635_latency_seconds_bucket)"
    quantiles = (0.5, 0.9, 0.99)
    everything = " or ".join([
        f'label_replace(histogram_quantile({q}, {joint}), "quantile", "{q}", "", "")' for q in quantiles
    ] + [joint, "sum by (instance) (bc635_latency_seconds_count)"])
    addresses = [*map(address_of, daemons)]
    seen = {}

    def matched():
        for address, daemon in zip(addresses, daemons):
            alarms = alarms_of(daemon)
            seen[address, alarms.total()] = alarms
        rows = {next(iter(row["metric"].items())): float(row["value"][1]) for row in query(everything)}
        own = [seen.get((address, rows.get(("instance", address)))) for address in addresses]
        return all(own) and max(own[0]) > 500e6 and (rows, sorted((own[0] + own[1]).elements()))

    rows, alarms = wait_for(matched, "a scrape of histograms that were seen", timeout=60)
    buckets = {float(le): count for (name, le), count in rows.items() if name == "le"}
    assert len(buckets) == 33
    assert buckets == {le: sum(ns / 1e9 <= le for ns in alarms) for le in buckets}
    for q in quantiles:
        own = alarms[math.ceil(q * len(alarms)) - 1] / 1e9
        low, high = max(le for le in [0, *buckets] if le < own), min(le for le in buckets if le >= own)
        assert low <= rows["quantile", str(q)] <= high * (1 + 1e-9)

    # One sample in hundreds was late; only the alarms that it passed over can lift the fleet's p99 this far.
    assert rows["quantile", "0.99"] > 0.1
    wait_for(lambda: query("stage:bc635_latency_seconds:p99_5m > 0.1"), "the shipped rule to show the stall")
