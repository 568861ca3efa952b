import math
import random
import re
import shlex
import xml.etree.ElementTree as ElementTree

import pytest
from programs import ROOT
from results import NON_SHARED, SHARED, VERSION_1, series, write_result

SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture
def svg(ctl):
    def draw(*arguments, **options):
        ctl("report", *arguments, "--output", "report.svg", **options)
        return ElementTree.parse(ctl.folder / "report.svg").getroot()
    return draw


@pytest.fixture
def html(ctl):
    def draw(*arguments):
        ctl("report", *arguments, "--output", "report.html")
        return (ctl.folder / "report.html").read_text()
    return draw


def texts(element):
    return [text.text for text in element.iter(SVG + "text")]


def plot(root, name):
    return root.find(f".//*[@id='{name}']")


def curves(root):
    return sorted(curve.get("aria-label") for curve in plot(root, "overlay").findall("*[@data-curve]"))


def paths(element, style):
    return [path.get("d") for path in element.findall(f".//*[@class='{style}']")]


def label_x(element, label):
    return next(float(text.get("x")) for text in element.iter(SVG + "text") if text.text == label)


def table(page, name):
    section = re.search(f'<section id="{name}">.*?</section>', page, re.S)[0]
    return [[re.sub("<.*?>", "", cell) for cell in re.findall("<td.*?</td>", row)]
            for row in re.findall("<tr.*?</tr>", section)][1:]


def spread(buckets, **members):
    return {"name": "latency", "count": sum(count for *_, count in buckets), "buckets": buckets, **members}


def test_the_readme_plot_is_current(ctl):
    manual = (ROOT / "docs/results.md").read_text().replace("\\\n", "")
    [command] = re.findall(r"^ +bc635ctl (report .*) --output docs/2001\.svg$", manual, re.M)
    ctl(*shlex.split(command), "--output", ctl.folder / "new.svg", cwd=ROOT)
    assert (ctl.folder / "new.svg").read_text() == (ROOT / "docs/2001.svg").read_text(), \
        "make it again with the command in docs/results.md"
    assert "(2001.svg)" in (ROOT / "docs/two-slots.md").read_text()


def test_the_2001_figures_and_verdict(html):
    page = html(NON_SHARED, SHARED)
    assert [row[:5] + row[-1:] for row in table(page, "percentiles")] == [
        ["mamakos-2001-non-shared", "1,078,882", "–", "5–6 µs", "6–7 µs", "100–250 µs"],
        ["mamakos-2001-shared", "322,403", "–", "5–6 µs", "11–12 µs", "100–250 µs"]]
    assert table(page, "shifts")[0][2:4] == ["worse", "+4 to +6 µs"]
    assert "Verdict: worse" in page and 'id="timeline"' not in page and "SIMULATED" not in page


@pytest.mark.parametrize("axis, scale", [("linear", float), ("log", math.log)])
def test_the_worst_case_is_marked_where_the_axis_has_it(svg, tmp_path, axis, scale):
    result = write_result(tmp_path / "a.json", spread([[5000, 5100, 9999], [73000, 73100, 1]], max_ns=73050))
    overlay = plot(svg(result, "--axis", axis), "overlay")
    x10, x20 = label_x(overlay, "10 µs"), label_x(overlay, "20 µs")
    expected = x10 + (x20 - x10) * (scale(73.05) - scale(10)) / (scale(20) - scale(10))
    [mark] = paths(overlay, "mark worst")
    assert float(mark[1:].split()[0]) == pytest.approx(expected, abs=1)
    assert "worst 73.05 µs" in texts(overlay)


def test_fine_buckets_are_drawn_in_the_bins_of_the_coarser_tool(svg, tmp_path):
    ours = write_result(tmp_path / "a.json", spread([[ns, ns + 100, 50] for ns in range(4000, 7000, 100)]))
    theirs = write_result(tmp_path / "b.json", spread([[ns, ns + 1000, 500] for ns in (4000, 5000, 6000)]))
    for axis in ("linear", "log"):
        first, second = paths(plot(svg(ours, theirs, "--axis", axis), "overlay"), "line filled")
        assert first == second


def test_widening_bins_make_no_false_peak(svg, tmp_path):
    level = write_result(tmp_path / "a.json", spread([[ns, ns + 100, 1000] for ns in range(1000, 100_000, 100)]))
    [outline] = paths(plot(svg(level, "--axis", "log"), "overlay"), "line filled")
    heights = [float(y) for y in re.findall(r"V([\d.]+)H", outline)][:-1]
    assert len(heights) > 100 and max(abs(a - b) for a, b in zip(heights, heights[1:])) < 2


@pytest.mark.parametrize("high, maximum, worst", [(None, None, "≥400 µs"), (900_001, 900_000, "900 µs")])
def test_overflows_are_dashed_and_count_in_the_tail(svg, html, tmp_path, high, maximum, worst):
    result = write_result(tmp_path / "a.json", spread([[7000, 8000, 950], [400_000, high, 50]], max_ns=maximum),
                          source="import")
    root = svg(result)
    assert len(paths(plot(root, "overlay"), "line overflow")) == len(paths(plot(root, "tail"), "line overflow")) == 1
    assert f"worst {worst}" in texts(root)
    assert table(html(result), "percentiles")[0][5:7] == ["7–8 µs", "≥400 µs" if high is None else "400–900 µs"]


def test_missed_alarms_count_in_the_percentiles(html, tmp_path):
    stalled = spread([[7000, 7100, 1999], [10**9, 101 * 10**7, 1]], max_ns=10**9, missed=1000,
                     missed_buckets=[[5 * 10**8, 505 * 10**6, 1000]])
    page = html(write_result(tmp_path / "a.json", stalled))
    assert table(page, "percentiles")[0][2:7] == ["1,000", "7–7.1 µs", "7–7.1 µs", "500–505 ms", "500–505 ms"]
    assert '"p90","500–505 ms"' in page and "stalls missed 1,000 of 3,000 alarms" in page


def test_a_simulated_result_says_so_and_shows_its_timeline(svg):
    root = svg(VERSION_1)
    assert "SIMULATED" in texts(root) and curves(root) == ["slot 2 (simulated)"]
    assert "clock step" in " ".join(texts(root))
    [line] = paths(plot(root, "timeline"), "line")
    assert (line.count("H"), line.count("M")) == (4, 2), "four slots, with a gap before the last"


def test_conditions_that_differ_and_force(html, tmp_path):
    runs = [write_result(tmp_path / f"{name}/run.json", series(us), conditions={"period_ns": period, "host": "lab1"})
            for name, us, period in (("a", 7, 10**6), ("b", 70, 10**5))]
    page = html(*runs)
    assert table(page, "differences") == [["period", "1ms", "100us"]] and "Verdict: inconclusive" in page
    assert [row[0] for row in table(page, "percentiles")] == list(map(str, runs)), "equal file names give way to paths"
    assert "Verdict: worse" in html(*runs, "--force")


def test_cpus_are_apart_for_one_result_and_pooled_for_several(svg, tmp_path):
    a, b = (write_result(tmp_path / f"{name}.json", series(7), series(9, cpu=1)) for name in "ab")
    assert curves(svg(a)) == ["CPU 0", "CPU 1"]
    assert curves(svg(a, b)) == ["a", "b"]
    assert curves(svg(a, b, "--every-cpu")) == ["a, CPU 0", "a, CPU 1", "b, CPU 0", "b, CPU 1"]
    assert curves(svg(a, "-", "--series", "cpu1", input=b.read_text())) == ["a, CPU 1", "standard input, CPU 1"]


def test_a_probe_has_named_series_nanoseconds_and_figures(svg, html, tmp_path):
    probe = write_result(tmp_path / "switch.json", spread([[100, 200, 5000]], name="yield", stage="switch"),
                         spread([[700, 800, 5000]], name="futex", stage="switch"), kind="switch",
                         figures={"loop_ns": 25, "interrupts_per_s": {"baseline": 250}})
    root = svg(probe)
    assert curves(root) == ["futex", "yield"] and "500 ns" in texts(plot(root, "overlay"))
    assert table(html(probe), "figures") == [["switch", "loop", "25ns"],
                                             ["switch", "interrupts per second, baseline", "250"]]
    assert "Verdict: worse" in texts(svg(probe, "--series", "yield,futex"))
    unpaired = svg(probe, SHARED)
    assert "No verdict" in texts(unpaired) and len(curves(unpaired)) == 3


def test_empty_series_are_listed(svg, html, tmp_path):
    for empty in (write_result(tmp_path / "none.json"), write_result(tmp_path / "empty.json", spread([]))):
        assert "No samples" in texts(svg(empty))
    assert table(html(SHARED, empty), "percentiles")[1] == ["empty", "0", "0"] + ["–"] * 8


def test_any_range_stays_within_the_plots(svg, tmp_path):
    chance = random.Random(635)
    for attempt in range(12):
        top = chance.choice([3, 6, 10, 18.6])
        edges = sorted({round(10 ** chance.uniform(0, top)) * chance.choice([1, 1, 1, 1, 0, -1]) for _ in range(12)})
        buckets = [[low, high, round(10 ** chance.uniform(0, 17))] for low, high in zip(edges, [*edges[1:], None])]
        result = write_result(tmp_path / "a.json", spread(buckets[:chance.randint(1, len(buckets))]))
        root = svg(result, "--axis", ("auto", "linear", "log")[attempt % 3])
        for name in ("overlay", "tail"):
            data = " ".join(path.get("d") for path in plot(root, name).iter(SVG + "path"))
            assert not re.search("nan|inf", data) and max(map(float, re.findall(r"[\d.]+", data))) < 920
            assert 4 <= len(texts(plot(root, name))) < 45


def test_labels_stay_text_in_svg(svg, tmp_path):
    markup = '<a href="x">&amp;]]>'
    root = svg(write_result(tmp_path / "a.json", series(7, name=markup), series(9), label=markup + "\x1b\uffff"))
    assert markup in curves(root) and texts(root)[0] == markup + "\\x1b\ufffd"
    assert not list(root.iter(SVG + "a"))


def test_bad_usage_names_the_fix_and_keeps_the_old_file(ctl, tmp_path):
    old = ctl.folder / "old.html"
    old.write_text("old")
    many = write_result(tmp_path / "many.json", *(series(7, cpu=cpu) for cpu in range(513)))
    for arguments, words in [((SHARED,), "--output"),
                             ((SHARED, "-o", "plot.png"), "must end in .html or .svg"),
                             ((SHARED, "-o", "nowhere/plot.svg"), "cannot write in"),
                             ((SHARED, "-o", old, "--series", "irq"), "no series matches"),
                             ((SHARED, SHARED, "-o", old, "--label", "one"), "once for each result"),
                             ((many, "-o", old, "--every-cpu"), "at most 512")]:
        assert words in ctl("report", *arguments, status=2).stderr
    assert old.read_text() == "old"
    assert ctl.json("report", many, "-o", "POOLED.SVG") == {"output": "POOLED.SVG", "format": "svg"}
