"""The report in a real browser. The tests share one, since it is slow to start."""
import shutil
import subprocess
import time

import planted
import pytest
from browser import SHIFT_KEY, Browser
from programs import first_usable, wait_for
from results import NON_SHARED, SHARED, series, write_result
from spans import DAY, SECOND, START, generated_span, moment, serving

pytestmark = pytest.mark.optimised

MARKUP = "</script><img src=x onerror=\"document.title='ran'\">&amp;'"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    started = Browser(tmp_path_factory.mktemp("chromium"))
    try:
        started.attach()
        yield started
    finally:
        started.close()


@pytest.fixture
def view(ctl, browser):
    """Opens a report, and afterwards checks that the page was quiet and fetched only itself."""
    opened = []

    def check():
        assert browser.complaints() == []
        assert browser.requests() == [opened[-1].as_uri()]

    def open_report(*arguments, name="report.html", scheme="light"):
        if opened:
            check()
        opened.append(ctl.folder / name)
        ctl("report", *arguments, "--output", opened[-1])
        browser.open(opened[-1], scheme)

    yield open_report
    check()


def hover(browser, plot, label, right=0):
    """Points above a label of the lower axis, and returns the rows of the tip."""
    x = browser.evaluate(f"""(box => box.x + box.width / 2)([...document.querySelectorAll("#{plot} text.middle")]
        .find(text => text.textContent === "{label}").getBoundingClientRect())""")
    browser.point_at(x + right, browser.box(f"#{plot} .frame")["y"] + 5)
    return tip(browser)


def tip(browser):
    return browser.evaluate("""[...document.querySelectorAll("#tip tr")].filter(row => row.checkVisibility())
        .map(row => [...row.cells].map(cell => cell.textContent))""")


def drawn(browser, plot):
    return sorted(browser.evaluate(f"""[...document.querySelectorAll("#{plot} .curve")]
        .filter(curve => getComputedStyle(curve).display !== "none").map(curve => curve.ariaLabel)"""))


def test_hover_and_hiding_on_the_2001_tables(view, browser):
    view(NON_SHARED, SHARED, "--label", "alone", "--label", "shared")
    assert tip(browser) == []
    assert hover(browser, "overlay", "10 µs", 5) == [["shared", "10–11 µs", "92,421 samples"],
                                                     ["alone", "10–11 µs", "877 samples"]]
    assert hover(browser, "tail", "p50") == [["shared", "p50", "11–12 µs"], ["alone", "p50", "6–7 µs"]]

    browser.click("#legend [data-curve='1']")
    assert tip(browser) == []
    assert drawn(browser, "overlay") == drawn(browser, "tail") == ["alone"]
    assert hover(browser, "tail", "p50") == [["alone", "p50", "6–7 µs"]]
    browser.click("#legend [data-curve='1']")
    assert drawn(browser, "overlay") == ["alone", "shared"]


def test_one_of_64_cpus_can_be_seen_alone(view, browser, tmp_path):
    def timeline(us):
        return {"start": "2026-01-31T09:00:00Z", "slot_ns": 10**9, "slots": [[0, 4000, us * 1000], [2, 6000, 500]]}
    cpus = [series(5 + cpu, cpu=cpu, timeline=timeline(5 + cpu)) for cpu in range(64)]
    view(write_result(tmp_path / "big.json", *cpus))
    assert len(drawn(browser, "timeline")) == 64
    assert [row[0] for row in hover(browser, "tail", "p99")] == [f"CPU {cpu}" for cpu in range(63, 55, -1)]

    browser.click("#legend [data-curve='20']", SHIFT_KEY)
    assert drawn(browser, "overlay") == ["CPU 20"]
    assert hover(browser, "timeline", "1 s", -10) == [["CPU 20", "2026-01-31T09:00:00Z", "25 µs, of 4,000 samples"]]
    browser.click("#show-all")
    assert len(drawn(browser, "overlay")) == 64


def test_labels_stay_text(view, browser, tmp_path):
    view(write_result(tmp_path / "a.json", series(7), label=MARKUP, warnings=[MARKUP], conditions={MARKUP: MARKUP}))
    assert hover(browser, "tail", "p50") == [[MARKUP, "p50", "7 µs"]]
    assert browser.evaluate("[document.title, document.images.length]") == [MARKUP, 0]


def test_svg_text_contrasts_with_its_own_background_and_stays_on_it(view, browser):
    def brightness(selector):
        fill = browser.evaluate(f"getComputedStyle(document.querySelector('{selector}')).fill")
        return sum(map(int, fill[4:-1].split(","))) / 3

    for scheme, sign in (("light", 1), ("dark", -1)):
        view(NON_SHARED, SHARED, "--label", "W" * 300, "--label", "a long name " * 20,
             name=f"{scheme}.svg", scheme=scheme)
        assert sign * (brightness(".paper") - brightness(".title")) > 180
        assert browser.evaluate("""[...document.querySelectorAll("text")].map(text => text.getBoundingClientRect())
            .filter(box => box.left < 0 || box.right > 960).length""") == 0


def test_each_round_of_a_folder_is_a_point_with_its_value(view, browser, tmp_path):
    for side, base in (("a", 10), ("b", 20)):
        for n in range(5):
            write_result(tmp_path / side / f"{n}.json", series(base + n), started=moment(START + n * DAY))
    view(tmp_path / "a", tmp_path / "b")
    points = browser.evaluate("""["0", "1"].map(curve => [...document.querySelectorAll(
        `#rounds [data-curve="${curve}"] circle`)].map(point => point.getBoundingClientRect().toJSON()))""")
    assert [len(side) for side in points] == [20, 20]
    assert min(point["y"] for point in points[0]) > max(point["y"] for point in points[1])
    third = points[1][2]
    browser.point_at(third["x"] + third["width"] / 2, third["y"])
    assert tip(browser) == [["b", "round 3, p50", "22 µs"]]
    browser.click("#legend [data-curve='1']")
    assert drawn(browser, "rounds") == ["a"]


def point_into(browser, plot, across, down):
    """Points at shares of the frame's width and height, and returns the rows of the tip."""
    browser.evaluate(f"document.getElementById('{plot}').scrollIntoView({{block: 'center'}})")
    frame = browser.box(f"#{plot} .frame")
    browser.point_at(frame["x"] + across * frame["width"], frame["y"] + down * frame["height"])
    return tip(browser)


def shares(browser, selector):
    """Where a shape of the heat map starts and ends, across the frame."""
    frame, box = browser.box("#heat .frame"), browser.box(f"#heat {selector}")
    return pytest.approx([(box[edge] - frame["x"]) / frame["width"] for edge in ("left", "right")], abs=0.005)


def test_a_span_shows_its_spike_incident_event_and_gap_where_they_were(view, browser, ctl):
    def at(second):
        return moment(START + second * SECOND)

    def cpus_at(column, cpu):
        if column == 12 and cpu == 2:
            return [series(10, 999, cpu=cpu, max_at=at(12), max_ns=800_000, buckets=[[10_000, 11_000, 998],
                                                                                     [800_000, 900_000, 1]])]
        # The history can leave a column empty, as the 50th, although nothing is missing.
        return [] if 30 <= column < 36 or column == 50 else [series(10, 999, cpu=cpu, buckets=[[10_000, 11_000, 999]])]

    span = generated_span(60, SECOND, 4, cpus_at)
    span["incidents"] = [{"kind": MARKUP, "start": at(12), "end": at(18), "max_ns": 800_000},
                         {"kind": "stall", "start": at(1), "measurement": "another"}]
    span["gaps"] = [{"start": at(30), "end": at(36), "reason": "crash"},
                    {"start": at(40), "end": at(59), "reason": "stop", "capture": "eth0"}]
    span["result"]["events"] = [{"time": at(45), "kind": "clock_step", "amount_ns": 2 * SECOND}]
    with serving(ctl, span):
        view("history:..")
    assert browser.evaluate("[...document.querySelectorAll('section > svg')].map(plot => plot.parentNode.id)") == [
        "heat", "cpus", "overlay", "tail"]
    assert shares(browser, ".lane-incident") == [0.2, 0.3]
    assert shares(browser, ".lane-event") == [0.75, 0.753]
    assert shares(browser, ".lane-gap") == [0.5, 0.6] and shares(browser, ".hole") == [0.5, 0.6]
    assert browser.evaluate("document.querySelector('#heat .maximum').getAttribute('d')").count("M") == 2

    frame, lone = browser.box("#heat .frame"), browser.box("#heat .heat.heat0")
    assert shares(browser, ".heat.heat0") == [12 / 60, 13 / 60]
    assert browser.box("#heat .maximum")["top"] == pytest.approx(lone["bottom"], abs=1.5)
    rows = point_into(browser, "heat", 12.5 / 60, (lone["y"] + lone["height"] / 2 - frame["y"]) / frame["height"])
    assert rows[:4] == [[at(12), f"to {at(13)}"], ["800–900 µs", "1"], ["samples", "3,996"],
                        ["maximum", f"800 µs on CPU 2, {at(12)}"]]
    assert rows[4][0].startswith("incident: </script><img") and rows[4][1] == f"{at(12)}, for 6 s, worst 800 µs"
    assert point_into(browser, "heat", 32.5 / 60, 0.5)[1:] == [["samples", "0"], ["gap: crash", f"{at(30)}, for 6 s"]]
    assert point_into(browser, "heat", 45.5 / 60, 0.5)[-1] == ["event: clock step", f"{at(45)}, 2 s"]
    assert point_into(browser, "heat", 50.5 / 60, 0.5)[0] == [at(49), f"to {at(51)}"]
    assert [point_into(browser, "cpus", 12.5 / 60, (cpu + 0.5) / 4)[1] for cpu in (1, 2)] == [
        ["CPU 1", "10 µs"], ["CPU 2", "800 µs"]]
    assert point_into(browser, "cpus", -0.02, 0.5) == []
    assert browser.evaluate("document.images.length") == 0


@pytest.mark.parametrize("columns, column_ns, cpus, name, scheme", [
    (60, SECOND, 1, "minute.svg", "light"), (73, 5 * DAY, 128, "year.svg", "dark")])
def test_a_span_is_readable_and_small_whatever_it_holds(view, browser, ctl, columns, column_ns, cpus, name, scheme):
    span = generated_span(columns, column_ns, cpus, lambda column, cpu: [series(5 + (column + cpu) % 90, cpu=cpu)])
    times = [START + columns * column_ns // 4000 * n for n in range(2000)]
    span["incidents"] = [{"kind": "limit", "start": moment(one), "end": moment(one + SECOND)} for one in times]
    with serving(ctl, span):
        view("history:..", name=name, scheme=scheme)
    assert (ctl.folder / name).stat().st_size < 1_500_000
    labels = browser.evaluate("""[...document.querySelectorAll("#heat text, #cpus text")]
        .map(text => ({...text.getBoundingClientRect().toJSON(), text: text.textContent}))""")
    names = {label["text"] for label in labels}
    assert {"2,000 incidents", "CPU 0"} | ({"09:00:30"} if cpus == 1 else {"2026-07", "CPU 120"}) <= names
    assert [(a["text"], b["text"]) for n, a in enumerate(labels) for b in labels[:n] if a["left"] < b["right"]
            and b["left"] < a["right"] and a["top"] < b["bottom"] and b["top"] < a["bottom"]] == []
    assert all(label["left"] >= 0 and label["right"] <= 960 for label in labels)
    paper, *shades = [sum(map(int, fill[4:-1].split(","))) / 3 for fill in browser.evaluate(
        "['.paper', ...[...Array(8).keys()].map(n => '.heat' + n)]"
        ".map(selector => getComputedStyle(document.querySelector(selector)).fill)")]
    contrasts = [abs(shade - paper) for shade in shades]
    assert contrasts == sorted(contrasts) and contrasts[0] > 25


def test_a_real_daemons_history_is_drawn_without_it(view, browser, ctl, daemon):
    running = daemon("--source", "sim", "--period", "1ms")
    wait_for(lambda: ctl.json("histogram")["duration_ns"] > 2 * SECOND, "two seconds of samples")
    running.stop()
    time.sleep(1)
    view("history:..")
    assert browser.box("#heat .hole")["right"] == pytest.approx(browser.box("#heat .frame")["right"], abs=2)
    assert point_into(browser, "heat", 0.999, 0.5)[-1][0] == "gap: stop"
    assert browser.box("#heat .maximum")["width"] > 0 and browser.box("#cpus .heat")["width"] > 0


def texts(browser, selector):
    return browser.evaluate(f"[...document.querySelectorAll('{selector}')].map(part => part.textContent)")


def test_a_spike_is_a_bar_of_its_causes_and_their_names_stay_text(view, browser, tmp_path):
    def spike(us, cpu, *causes):
        return {"time": "2026-01-31T09:00:00Z", "cpu": cpu, "stage": "user", "latency_ns": us * 1000, "causes": causes}

    task = {"kind": "task", "name": MARKUP, "duration_ns": 600_000, "pid": 7, "policy": "fifo", "priority": 99,
            "stack": [MARKUP, "main"], "owner": MARKUP}
    spikes = [spike(400, 0, {"kind": MARKUP, "name": "odd", "duration_ns": 400_000}),
              spike(800, 1, task, {"kind": "irq", "name": "eth1", "duration_ns": 200_000})]
    view(write_result(tmp_path / "a.json", series(400), series(800, cpu=1), spikes=spikes, conditions={"priority": 80}))
    whole, half, first, second = (browser.box(f"#spikes {part}")["width"] for part in (
        "tr:nth-child(1) .bar", "tr:nth-child(2) .bar", ".bar .by-task", ".bar .by-irq"))
    assert [half / whole, first / whole, second / whole] == pytest.approx([0.5, 0.75, 0.25], abs=0.01)
    assert texts(browser, "#spikes .stack dd") == texts(browser, "#culprits .stack dd") == [f"{MARKUP} ←\xa0main"]
    assert texts(browser, "#culprits .blamed")[0] == f"task: {MARKUP}, fifo 99"
    assert "higher priority" in texts(browser, "#culprits .advice")[0]
    assert texts(browser, "#each-cpu tbody tr:first-child td")[::2] == [
        "CPU 1", f"task: {MARKUP} [7], fifo 99", "0", "800 µs"]
    assert browser.evaluate("document.images.length") == 0


@pytest.mark.alone
@pytest.mark.usefixtures("network")  # Its network load needs a namespace too.
def test_qualify_fails_with_a_planted_task_and_its_page_names_it(ctl, browser):
    def attempt():
        shutil.rmtree(ctl.folder / "out", ignore_errors=True)
        with subprocess.Popen(planted.command("spin", 2000), stdout=subprocess.DEVNULL) as task:
            try:
                return ctl.json("qualify", "--source", "host", "--duration", "3s", "--cpus", planted.PLANTED_CPU,
                                "-o", "out", status=1)
            finally:
                task.kill()

    # A stall, or reading stress-ng from a cold disk, can take most of so short a phase.
    answer = first_usable(attempt, lambda run: "did not really run" not in str(run["phases"]), "all its loads", 3)
    phases = ["idle", "cpu", "memory", "disk", "scheduler", "network"]
    assert [(phase["name"], phase["verdict"]) for phase in answer["phases"]] == [(one, "fail") for one in phases]
    assert {path.name for path in (ctl.folder / "out").iterdir()} == {"report.html", *(f"{n}.json" for n in phases)}
    assert [phase["reason"] for phase in answer["phases"] if phase["reason"]] == []

    page = ctl.folder / answer["report"]
    browser.open(page)
    assert (browser.complaints(), browser.requests()) == ([], [page.as_uri()])
    assert texts(browser, "#verdict b") == ["fail"] and "the limit is 1ms" in texts(browser, "#verdict p")[0]
    parts = ["verdict", "phases", "overlay", "spikes", "each-cpu", "settings", "remedies"]
    assert sorted(parts, key=lambda part: browser.box(f"#{part}")["top"]) == parts
    assert drawn(browser, "overlay") == sorted(phases) and browser.box("#overlay .limit")["height"] > 100
    assert any("proves little about a rare tail" in line for line in texts(browser, ".headline"))
    conditions = ctl.json("show", "out/idle.json")["conditions"]
    if not conditions["tracing"]:
        pytest.skip("the kernel cannot be traced, so no task can be named")
    named = [row for row in texts(browser, "#culprits tr") if "task: planted-spin" in row]
    assert named and any("planted-spin" in row for row in texts(browser, "#remedies tr"))
    assert any("fifo 99" in row and planted.SPIN_FUNCTION in row and "higher priority" in row for row in named)
