import json
import subprocess

import pytest
from programs import ROOT
from rig import why_unusable


def slots(folder, *arguments):
    return subprocess.run([ROOT / "dev", "slots", *arguments], cwd=folder, capture_output=True, text=True, timeout=1500)


def test_slots_measures_alone_and_shared(tmp_path):
    if reason := why_unusable():
        pytest.skip(reason)
    done = slots(tmp_path, "my runs/first")
    assert done.returncode == 0, done.stderr

    for label, sharers in (("alone", []), ("shared", ["eth1"])):
        result = json.loads((tmp_path / f"my runs/first/{label}.json").read_text())
        assert (result["label"], result["source"], result["simulated"]) == (label, "uio", True)
        assert result["conditions"]["irq"]["shared_with"] == sharers
        assert [series["stage"] for series in result["series"]] == ["irq", "user"]
        assert all(series["count"] > 0 for series in result["series"])
    for word in ("alone", "shared", "eth1", "simulated"):
        assert word in done.stdout.lower()


def test_slots_needs_a_folder(tmp_path):
    done = slots(tmp_path)
    assert done.returncode == 2 and "./dev slots results" in done.stderr

    (tmp_path / "taken").write_text("kept")
    done = slots(tmp_path, "taken")
    assert done.returncode == 2 and "cannot make the folder taken" in done.stderr
    assert (tmp_path / "taken").read_text() == "kept"
