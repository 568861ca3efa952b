"""The check that keeps dependencies pointing one way, on small trees that break each rule."""

import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.optimised

SCRIPT = Path(__file__).parents[2] / "scripts/dependencies.py"
SOUND = {
    "include/bc635/result.hpp": "#include <vector>",
    "libbc635/base/text.hpp": "#include <bc635/result.hpp>",
    "libbc635/result/rows.hpp": '#include "libbc635/base/text.hpp"',
    "driver/card/card.hpp": '#include "libbc635/base/text.hpp"',
    "engine/measure/session.hpp": '#include "libbc635/base/text.hpp"',
    "driver/pci/discovery.cpp": "#include <pci/pci.h>",
    "daemon/log/log.hpp": '#include "driver/card/card.hpp"',
}


def check(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text + "\n")
    return subprocess.run([sys.executable, SCRIPT, folder], capture_output=True, text=True)


def test_a_sound_tree_passes_and_an_empty_one_does_not(tmp_path):
    assert check(tmp_path, {}).returncode == 2
    assert check(tmp_path, SOUND).returncode == 0


@pytest.mark.parametrize("file, header, complaint", [
    ("libbc635/result/plot.cpp", '"driver/card/card.hpp"', "libbc635/ may use only"),
    ("libbc635/result/plot.cpp", '"../../driver/card/card.hpp"', "libbc635/ may use only"),
    ("analysis/judge/gate.cpp", '"engine/measure/session.hpp"', "analysis/ may use only"),
    ("cli/main.cpp", '"daemon/log/log.hpp"', "cli/ may use only"),
    ("driver/model/registers.cpp", '"driver/card/card.hpp"', "driver/model/ may use only"),
    ("include/bc635/client.hpp", '"libbc635/result/rows.hpp"', "include/ may use only"),
    ("include/bc635/client.hpp", "<nlohmann/json.hpp>", "which only libbc635/base/ may use"),
    ("libbc635/base/file.cpp", "<pci/pci.h>", "which only driver/pci/ may use"),
    ("libbc635/base/file.cpp", '"libbc635/result/rows.hpp"', "depend on each other"),
])
def test_a_wrong_include_is_named(tmp_path, file, header, complaint):
    outcome = check(tmp_path, {**SOUND, file: f"\n#include {header}"})
    assert outcome.returncode == 1
    assert f"{file}:2: includes" in outcome.stderr
    assert complaint in outcome.stderr
