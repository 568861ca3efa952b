"""What --help prints. tests/unit/cli parses the examples of bc635ctl."""
import re
import shlex
import subprocess

import pytest
from programs import BC635D

pytestmark = pytest.mark.optimised


def groups_in(text):
    sections = re.findall(r"^(\S.*):\n((?:  [a-z].*\n)+)", text, re.M)
    return {heading: re.findall(r"^  (\S+)", body, re.M) for heading, body in sections}


def examples_in(text):
    return [line.strip() for line in re.search(r"^Examples?:\n((?:    .*\n)+)", text, re.M)[1].splitlines()]


def test_commands_are_grouped_by_job(ctl):
    groups = groups_in(ctl("--help").stdout)
    assert [names[0] for names in groups.values()] == ["qualify", "show", "status", "cards"]


def test_every_command_shows_an_example_of_its_own_and_names_the_flags_from_above(ctl):
    paths = [[]]
    for path in paths:
        text = ctl(*path, "--help").stdout
        assert all(shlex.split(example)[:len(path) + 1] == ["bc635ctl", *path] for example in examples_in(text)), path
        assert "--run-dir" in text or path == ["cyclictest"]
        paths += [[*path, name] for names in groups_in(text).values() for name in names]
    assert ["card", "set"] in paths and ["probe", "packets"] in paths


def test_the_daemons_examples_are_valid(ctl):
    for example in examples_in(subprocess.check_output([BC635D, "--help"], text=True)):
        program, *flags = shlex.split(example)
        assert program == "bc635d"
        assert "valid" in subprocess.check_output([BC635D, *flags, "--check-config"], text=True, env=ctl.env)
