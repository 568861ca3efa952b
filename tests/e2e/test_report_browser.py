"""The report in a real browser. The tests share one, since it is slow to start."""
import pytest
from browser import SHIFT_KEY, Browser
from results import NON_SHARED, SHARED, series, write_result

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
