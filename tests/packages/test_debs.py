"""The packages, and a clean Debian that installs them."""
import json
import re
import shutil
import time

from installing import CONSUMER, output

# The daemon as the service's user, for the commands that follow.
START_DAEMON = """install -d -o bc635 -g bc635 /run/bc635 /var/lib/bc635
    export BC635_RUN_DIR=/run/bc635 BC635_STATE_DIR=/var/lib/bc635
    setpriv --reuid bc635 --regid bc635 --clear-groups bc635d --source host --priority 0 >&2 &
    timeout 30 sh -c 'until bc635ctl status; do sleep 0.1; done' >&2
"""


def test_lintian_finds_no_error(packages):
    output("lintian", "--fail-on", "error", *packages)


def test_the_programs_and_the_library_are_hardened(packages, tmp_path):
    for package in packages:
        output("dpkg-deb", "--extract", package, tmp_path)
    for file in (tmp_path / "usr/bin/bc635ctl", tmp_path / "usr/sbin/bc635d", next(tmp_path.rglob("libbc635.so"))):
        facts = output("readelf", "-W", "--file-header", "--segments", "--dynamic", "--dyn-syms", file)
        for sign in (r"Type: +DYN", "GNU_RELRO", "BIND_NOW", "__stack_chk_fail", r"__\w+_chk@", r"GNU_STACK.* RW "):
            assert re.search(sign, facts), f"{file.name}: {sign}"
        assert "RUNPATH" not in facts


def test_the_root_is_shut_off_from_this_machine(clean_root):
    assert clean_root.run("""for file in /sys/class/mem/null/uevent /proc/sys/kernel/hostname; do
            test -e $file; test ! -w $file
        done
        find /run -type s -o -name systemd""") == ""
    capabilities = clean_root.run("setpriv --dump | grep '^Capability bounding set'")
    assert "chown" in capabilities and not re.search("sys_(module|admin|time)", capabilities)


def test_the_program_measures_with_only_what_it_depends_on(root):
    root.run("apt-get install -y /packages/bc635_*.deb")
    result = json.loads(root.run("bc635ctl measure --source host --priority 0 --duration 200ms --json"))
    assert min(series["count"] for series in result["series"]) > 1
    assert root.run("id -gn bc635") == "bc635\n"
    assert root.run("getent group bc635-capture").startswith("bc635-capture:")
    assert root.path("/usr/lib/systemd/system/bc635d-lend.path").exists()
    assert root.path("/etc/systemd/system/multi-user.target.wants/bc635d.service").is_symlink()
    root.run("bc635d --config /etc/bc635/bc635d.toml --check-config")


def test_saved_runs_and_settings_outlast_an_upgrade_and_a_removal(root):
    root.run("apt-get install -y /packages/bc635_*.deb")
    root.write("/etc/bc635/bc635d.toml", 'label = "mine"\n')
    root.run(START_DAEMON + "bc635ctl save kept; kill $!; wait $!")
    saved = root.path("/var/lib/bc635/runs/kept.json")
    before = saved.read_bytes()

    root.run("apt-get install -y /newer.deb")
    assert root.run("dpkg-query -W bc635").endswith("+1\n")
    assert json.loads(root.run(START_DAEMON + "bc635ctl show kept --json"))["label"] == "mine"

    root.run("apt-get remove -y bc635")
    assert not root.path("/usr/sbin/bc635d").exists()
    assert root.path("/etc/bc635/bc635d.toml").read_text() == 'label = "mine"\n'
    root.run("apt-get purge -y bc635")
    assert not root.path("/etc/bc635").exists()
    assert saved.read_bytes() == before


def test_dkms_builds_the_module(root):
    root.run("cd /packages; apt-get install -y ./bc635*.deb linux-headers-$(dpkg --print-architecture)")
    release = next(root.path("/usr/lib/modules").iterdir()).name
    assert re.fullmatch(rf"bc635/[\d.]+, {re.escape(release)}, \w+: installed\n", root.run("dkms status"))
    module = f"/usr/lib/modules/{release}/updates/dkms/uio_bc635.ko"
    assert root.run(f"modinfo -F vermagic {module}").startswith(release)
    root.run("apt-get remove -y bc635-dkms")
    assert not root.path(module).exists()


def test_c_and_cpp_programs_build_against_the_library(root):
    root.run("cd /packages; apt-get install -y ./libbc635*.deb g++ make cmake pkg-config")
    shutil.copytree(CONSUMER, root.path("/consumer"))
    root.run("/consumer/build.sh pkg-config /tmp/pkg-config; /consumer/build.sh cmake /tmp/cmake")
    root.run("apt-get install -y /packages/bc635_*.deb")
    for way in ("pkg-config", "cmake"):
        source, seconds, result_source = root.run(
            START_DAEMON + f"/tmp/{way}/in_c /run/bc635; /tmp/{way}/in_cpp /run/bc635").split()
        assert source == result_source == "host" and abs(int(seconds) - time.time()) < 60
