"""The way from a git URL to an installed program, as docs/install.md gives it. It clones what is committed."""
import json
import shutil

from installing import output
from programs import ROOT


def test_an_installed_clone_measures_without_its_checkout(tmp_path):
    checkout, prefix = tmp_path / "checkout", tmp_path / "prefix"
    output("git", "clone", ROOT.as_uri(), checkout)
    output("./dev", "build", cwd=checkout)
    output("cmake", "--install", "build", "--prefix", prefix, cwd=checkout)
    shutil.rmtree(checkout)

    ctl, run = prefix / "bin/bc635ctl", tmp_path / "run.json"
    output(ctl, "measure", "--source", "host", "--priority", 0, "--duration", "200ms", "--output", run, env={})
    assert min(series["count"] for series in json.loads(run.read_text())["series"]) > 1
    output(ctl, "report", run, "--output", tmp_path / "run.html", env={})
    output(prefix / "sbin/bc635d", "--config", prefix / "etc/bc635/bc635d.toml", "--check-config", env={})
