"""The way from a checkout to a measurement, as the README and docs/install.md give it."""
import json
import re

import pytest
from checkouts import PACKAGE_FLAGS, Checkout, copy_working_tree
from debian_root import DebianRoot


@pytest.mark.usefixtures("packages")
def test_a_checkout_runs_and_what_it_installs_measures_without_it(suite, tmp_path):
    folder, prefix = tmp_path / "checkout", tmp_path / "prefix"
    folder.mkdir()
    prefix.mkdir()
    copy_working_tree(folder)
    checkout = Checkout(suite, folder)
    printed = checkout.run(PACKAGE_FLAGS + "./dev run --priority 0 2>&1")
    assert re.search(r"p99\.9", printed) and not re.search(r"\[-W\S+\]|apt's lists", printed), printed
    checkout.run(PACKAGE_FLAGS + "./dev build; cmake --install build --prefix /prefix", prefix=prefix)

    checkout.root.run("""cd /prefix
        bin/bc635ctl measure --source host --priority 0 --duration 200ms --output run.json
        bin/bc635ctl report run.json --output run.html
        sbin/bc635d --config etc/bc635/bc635d.toml --check-config""", prefix=prefix)
    assert min(series["count"] for series in json.loads((prefix / "run.json").read_text())["series"]) > 1


@pytest.mark.on_request
def test_the_quick_tests_pass_in_a_fresh_root(suite, tmp_path):
    folder = tmp_path / "checkout"
    folder.mkdir()
    copy_working_tree(folder)
    checkout = Checkout(suite, folder)
    checkout.root = DebianRoot.minimal(suite, tmp_path / "root")
    print(checkout.run(PACKAGE_FLAGS + "./dev test --quick 2>&1"))
