"""The programs, linked with tests/toy/toy_source.cpp and one more line in their list of sources."""
import programs
import pytest
from live import refused_start, status_of, wait_for_more_samples, wait_for_samples
from metrics import scrape
from programs import BUILD, CPUS, wait_for

TOY = ("--source", "toy", "--cpus", CPUS[-1])


@pytest.fixture(autouse=True)
def with_the_toy(monkeypatch):
    monkeypatch.setattr(programs, "BC635CTL", BUILD / "tests/toy_bc635ctl")
    monkeypatch.setattr(programs, "BC635D", BUILD / "tests/toy_bc635d")


def test_it_is_measured_offered_and_diagnosed(ctl):
    result = ctl.json("measure", *TOY, "--duration", "100ms")
    series, = result["series"]
    assert (result["source"], result["conditions"]["alarm"]) == ("toy", "clockwork")
    assert series["count"] + series["missed"] == 100
    assert "host, sim or toy" in ctl("measure", "--help").stdout
    assert ("source toy", "wound up") in [(found["topic"], found["text"])
                                          for found in ctl.json("doctor", status=None)["findings"]]


@pytest.mark.parametrize("flags, cause", [(("--period", "2s"), "runs down"), (("--phase", "1us"), "leave out --phase"),
                                          (("--alarm", "pps"), "needs a card")])
def test_it_checks_its_options(ctl, flags, cause):
    assert cause in ctl("measure", *TOY, *flags, status=2).stderr
    assert cause in refused_start(ctl, *TOY, *flags, "--check-config", status=2)


def test_the_daemon_measures_it_and_passes_on_its_requests(ctl, daemon):
    running = daemon(*TOY, "--metrics", "127.0.0.1:0")
    count = wait_for_samples(running)
    assert ctl.json("histogram")["source"] == "toy"
    page = scrape(running)
    assert page.total("latency_seconds_count", source="toy") >= count
    assert running.request("toy_squeak")["toy"] == "squeak"
    assert "holds no card" in running.request("card_info")["error"]["message"]


def test_the_daemon_answers_and_saves_while_a_sources_upkeep_hangs(ctl, daemon):
    jam = ctl.folder / "jam"
    jam.touch()
    running = daemon(*TOY, "--device", jam)
    try:
        wait_for(lambda: status_of(running)["toy"]["begun"], "the upkeep to begin")
        wait_for_more_samples(running)
        ctl("save", "meanwhile")
        assert status_of(running)["toy"] == {"begun": 1, "wound": 0}
    finally:
        jam.unlink()
    wait_for(lambda: status_of(running)["toy"]["wound"] >= 2, "the upkeep to go on")
