"""bc635d for 20 minutes with 10 kHz alarms, capture, spikes, queries, scrapes and reloads together"""
from __future__ import annotations

import itertools
import json
import os
import re
import signal
import socket
import statistics
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import hog
from figures import resident_mib
from live import status_of
from method import Bench
from metrics import Scrape, fetch
from programs import CPUS, Ctl, Daemon, wait_for

ON_REQUEST = True
PERIOD_NS = 100_000
PACKETS_IN_A_BURST = 20
HOG_BURSTS = 5
QUERIES: tuple[dict[str, Any], ...] = (
    {"cmd": "status"}, {"cmd": "histogram"}, {"cmd": "histogram", "last": "1m"}, {"cmd": "spikes"},
    {"cmd": "histogram", "interface": "soak"})


@dataclass(frozen=True)
class Settings:
    """What the reloads change. None of it restarts the sampler, so no alarm is ever excused."""
    label: str = "soak"
    checkpoint: str = "5s"
    metrics: str = "127.0.0.1:0"
    captures: tuple[str, ...] = ("soak",)

    def text(self, port: int) -> str:
        return (f'source = "host"\ncpus = [{CPUS[-1]}]\nperiod = "{PERIOD_NS}ns"\nspike = "1ms"\nstrict = true\n'
                f'label = "{self.label}"\ncheckpoint = "{self.checkpoint}"\nmetrics = "{self.metrics}"\n' + "".join(
                    f'[[capture]]\nname = "{name}"\ninterface = "lo"\nfilter = "udp dst port {port} and host 127.0.0.1"'
                    f'\nrotate_size = "16M"\ndisk_cap = "{"1000G" if name == "soak" else "32M"}"\n'
                    for name in self.captures))


# None stands for a file with a mistake.
RELOADS = (Settings(label="other", checkpoint="3s"), Settings(captures=("soak", "passing")), None,
           Settings(metrics="127.0.0.2:0"), Settings())


@dataclass(frozen=True)
class Footprint:
    mib: float
    descriptors: int
    threads: int


class Soak:
    """Each of the loads is one step, to be repeated on a thread of its own."""

    def __init__(self, ctl: Ctl, sink: socket.socket) -> None:
        self.sink = sink
        self.config = ctl.folder / "soak.toml"
        self.settings = Settings()
        self.config.write_text(self.settings.text(sink.getsockname()[1]))
        self.daemon = Daemon(ctl, "--config", self.config)
        self.done: Counter[str] = Counter()
        self.footprints: list[Footprint] = []
        self.fallen: set[str] = set()
        self.page = Scrape("")
        self.address_lock = threading.Lock()
        self.queries = itertools.cycle(QUERIES)
        self.reloads = itertools.cycle(RELOADS)

    def send_packets(self) -> None:
        for _ in range(PACKETS_IN_A_BURST):
            self.sink.sendto(b"soak", self.sink.getsockname())
            self.sink.recv(16)
        self.done["packets"] += PACKETS_IN_A_BURST

    def plant_spikes(self) -> None:
        subprocess.run([sys.executable, hog.__file__, str(CPUS[-1]), str(HOG_BURSTS)], check=True,
                       stdout=subprocess.DEVNULL)
        self.done["planted spikes"] += HOG_BURSTS

    def query(self) -> None:
        reply = self.daemon.request(**next(self.queries))
        assert reply["ok"], reply
        self.done["queries"] += 1

    def scrape(self) -> None:
        with self.address_lock:
            page = Scrape(fetch(status_of(self.daemon)["metrics"]["address"]))
        self.fallen.update(key for key in page.fallen_since(self.page) if 'capture="passing"' not in key)
        self.page = page
        self.done["scrapes"] += 1

    def reload(self) -> None:
        wanted = next(self.reloads)
        if wanted and wanted.metrics != self.settings.metrics:
            with self.address_lock:
                self.reload_with(wanted)
        else:
            self.reload_with(wanted)
        if wanted == Settings():
            self.footprints.append(self.footprint())

    def reload_with(self, wanted: Settings | None) -> None:
        self.config.write_text(wanted.text(self.sink.getsockname()[1]) if wanted else "period = 100\n")
        self.daemon.process.send_signal(signal.SIGHUP)
        self.done["reloads"] += 1
        self.settings = wanted or self.settings
        count = self.done["reloads"]
        wait_for(lambda: int(status_of(self.daemon).get("reload", {}).get("count", 0)) == count, "a reload")
        status = status_of(self.daemon)
        assert status["reload"]["failed"] == (wanted is None), status
        assert set(status["captures"]) == set(self.settings.captures), status
        assert status["metrics"]["address"].startswith(self.settings.metrics.removesuffix("0")), status

    def footprint(self) -> Footprint:
        """The fewest descriptors of several looks, since each client and each checkpoint holds one for a moment."""
        pid = self.daemon.process.pid
        descriptors = []
        for _ in range(20):
            descriptors.append(len(os.listdir(f"/proc/{pid}/fd")))
            time.sleep(0.01)
        return Footprint(resident_mib(pid), min(descriptors), len(os.listdir(f"/proc/{pid}/task")))

    def alarms(self) -> int:
        status = status_of(self.daemon)
        return int(status["count"] + status["missed"])

    def look_at_surplus(self) -> tuple[int, int]:
        time.sleep(0.05)  # Or the reply would be a shared one.
        with self.daemon.connect() as connection, connection.makefile("rb") as replies:
            before = time.monotonic_ns() // PERIOD_NS
            connection.sendall(b'{"cmd":"status"}\n')
            reply = replies.readline()
            after = time.monotonic_ns() // PERIOD_NS
        status = json.loads(reply)["status"]
        return status["count"] + status["missed"] - after, status["count"] + status["missed"] - before

    def surplus(self) -> tuple[int, int]:
        """Bounds on the alarms accounted for, less the periods on our own clock. They stay put if none is lost."""
        looks: list[tuple[int, int]] = []

        # A sampler that is held up falls further behind with each look, so only looks that agree can be trusted.
        def agreed() -> tuple[int, int] | None:
            looks.append(self.look_at_surplus())
            low = max(low for low, _ in looks)
            highs = [high for _, high in looks if high >= low]
            return (low, statistics.median_high(highs)) if len(highs) >= 20 else None

        bounds = wait_for(agreed, "the sampler to keep up", timeout=300)
        assert bounds
        return bounds


def run_together(loads: dict[Callable[[], None], float], seconds: float) -> None:
    """Repeats each, with its pause between the calls. The first failure ends them all."""
    over = threading.Event()

    def repeat(step: Callable[[], None], pause: float) -> None:
        while not over.wait(pause):
            step()

    with ThreadPoolExecutor(len(loads)) as pool:
        running = [pool.submit(repeat, *load) for load in loads.items()]
        try:
            wait(running, seconds, FIRST_EXCEPTION)
        finally:
            over.set()
        for one in running:
            one.result()


def account_for_alarms(bench: Bench, soak: Soak, first: tuple[int, int]) -> None:
    last = soak.surplus()
    low, high = last[0] - first[1], last[1] - first[0]
    status = status_of(soak.daemon)
    print(f"alarms: {status['count']:,} counted and {status['missed']:,} missed")
    bench.figure(f"counted and missed, less those due by the clock ({low} to {high}), off zero by",
                 max(low, -high, 0), "alarms", at_most=0)
    before = soak.alarms()
    time.sleep(0.2)
    soak.scrape()
    scraped = soak.page.total("latency_seconds_count")
    bench.figure("the metrics' count, outside the daemon's before and after",
                 max(before - scraped, scraped - soak.alarms(), 0), "alarms", at_most=0)
    bench.figure("counters that fell between scrapes", len(soak.fallen), "series", at_most=0)
    culprits = soak.daemon.request("spikes")["spikes"]["culprits"]
    bench.figure(f"spikes put down to the task that planted {soak.done['planted spikes']:,}",
                 sum(one["spikes"] for one in culprits if one["name"] == hog.NAME), "spikes",
                 at_least=0.9 * soak.done["planted spikes"])


def account_for_packets(bench: Bench, soak: Soak, folder: Path) -> None:
    """The files are counted by capinfos, once the daemon has closed them."""
    files = sorted(folder.glob("soak-*"))
    in_files = sum(map(int, re.findall(r"packets: +(\d+)", subprocess.check_output(["capinfos", "-c", "-M", *files],
                                                                                   text=True))))
    written = soak.page.total("capture_written_packets_total", capture="soak")
    dropped = soak.page.total("capture_dropped_packets_total", capture="soak")
    print(f"packets: {in_files:,} in {len(files)} files, and {dropped:,.0f} dropped")
    bench.figure("sent, less those in the files and those dropped", abs(soak.done["packets"] - in_files - dropped),
                 "packets", at_most=0)
    bench.figure("written by the metrics, less those in the files", abs(written - in_files), "packets", at_most=0)


def check_flatness(bench: Bench, footprints: list[Footprint]) -> None:
    """Memory is judged on the second half, since buckets and recent windows fill at first."""
    first, middle, last = footprints[0], footprints[len(footprints) // 2], footprints[-1]
    quarters = ", ".join(f"{footprints[(len(footprints) - 1) * n // 4].mib:.1f}" for n in range(5))
    print(f"resident MiB at each quarter: {quarters}")
    bench.figure("growth of memory over the second half", max(last.mib - middle.mib, 0), "MiB", at_most=1)
    bench.figure(f"growth of descriptors, from {first.descriptors}", max(last.descriptors - first.descriptors, 0),
                 "descriptors", at_most=0)
    bench.figure(f"growth of threads, from {first.threads}", max(last.threads - first.threads, 0), "threads", at_most=0)


def run(bench: Bench, ctl: Ctl) -> None:
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sink:
        sink.bind(("127.0.0.1", 0))
        sink.settimeout(30)
        soak = Soak(ctl, sink)
        try:
            soak.daemon.wait_until_ready()
            first = soak.surplus()
            run_together({soak.send_packets: 0.01, soak.plant_spikes: 5, soak.query: 0.05, soak.scrape: 0.25,
                          soak.reload: 2}, bench.soak_minutes * 60)
            print(f"in {bench.soak_minutes} minutes: " + ", ".join(f"{n:,} {what}" for what, n in soak.done.items()))
            account_for_alarms(bench, soak, first)
        finally:
            soak.daemon.stop()
    account_for_packets(bench, soak, ctl.state_dir / "captures")
    check_flatness(bench, soak.footprints)
