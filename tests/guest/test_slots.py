import json
import re
import statistics
import subprocess

import pytest
from programs import ROOT
from rig import why_unusable


def slots(folder, *arguments):
    return subprocess.run([ROOT / "dev", "slots", *arguments], cwd=folder, capture_output=True, text=True, timeout=1500)


def test_slots_measures_alone_and_shared(tmp_path):
    if reason := why_unusable():
        pytest.skip(reason)
    done = slots(tmp_path, "my runs/first", "--slow-handler", "1000")
    assert done.returncode == 0, done.stderr

    for label, sharers in (("alone", []), ("shared", ["eth1", "slow_neighbour"])):
        result = json.loads((tmp_path / f"my runs/first/{label}.json").read_text())
        assert (result["label"], result["source"], result["simulated"]) == (label, "uio", True)
        assert result["conditions"]["irq"]["shared_with"] == sharers
        assert [series["stage"] for series in result["series"]] == ["irq", "user"]
        assert all(series["count"] > 0 for series in result["series"])
        rounds = [json.loads(path.read_text()) for path in (tmp_path / "my runs/first" / label).iterdir()]
        assert sum(one["series"][0]["count"] for one in rounds) == result["series"][0]["count"]
        # The slow handler can starve the neighbour's sender for a whole round.
        others = [one["conditions"]["irq"]["other_interrupts"] for one in rounds]
        assert label == "alone" or statistics.median(others) > 10, others
    for word in ("alone", "shared", "eth1", "simulated", "10 pairs"):
        assert word in done.stdout.lower()
    assert re.findall(r"^verdict: (\w+)", done.stdout, re.M)[0] == "worse", done.stdout


def test_slots_needs_a_folder(tmp_path):
    done = slots(tmp_path)
    assert done.returncode == 2 and "./dev slots results" in done.stderr

    (tmp_path / "taken").write_text("kept")
    done = slots(tmp_path, "taken")
    assert done.returncode == 2 and "cannot make the folder taken" in done.stderr
    assert (tmp_path / "taken").read_text() == "kept"
