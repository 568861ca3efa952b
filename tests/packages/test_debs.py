"""The packages, and a clean Debian that installs them."""
import json
import re
import shutil
import time

from installing import CONSUMER, output
from programs import ROOT

VERSION = re.search(r"project\(bc635 VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]
# The daemon as the service's user, for the commands that follow.
START_DAEMON = """install -d -o bc635 -g bc635 /run/bc635 /var/lib/bc635
    export BC635_RUN_DIR=/run/bc635 BC635_STATE_DIR=/var/lib/bc635
    setpriv --reuid bc635 --regid bc635 --clear-groups \\
        bc635d --config /etc/bc635/bc635d.toml --source host --priority 0 >&2 &
    timeout 30 sh -c 'until bc635ctl status; do sleep 0.1; done' >&2
"""


def counts(result):
    return [series["count"] for series in result["series"]]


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


def test_the_packages_hold_each_unit_man_page_and_header(suite, packages):
    held = set(re.findall(r" \./(\S+)", "".join(output("dpkg-deb", "--contents", package) for package in packages)))
    lib = "lib" if suite == "bookworm" else "usr/lib"
    units = [path for path in (ROOT / "conf").iterdir() if path.suffix in (".service", ".path", ".socket")]
    wanted = {*(f"{lib}/systemd/system/{unit.name}" for unit in units), f"{lib}/udev/rules.d/60-bc635.rules",
              *(f"usr/share/man/man{page.stem[-1]}/{page.stem}.gz" for page in (ROOT / "docs/man").glob("*.scd")),
              *(f"usr/include/bc635/{header.name}" for header in (ROOT / "include/bc635").iterdir()),
              "usr/share/doc/bc635/copyright.libarchive"}
    assert wanted - held == set()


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
    assert min(counts(result)) > 1
    assert root.run("id -gn bc635") == "bc635\n"
    assert root.run("getent group bc635-capture").startswith("bc635-capture:")
    assert "T: 0" in root.run("bc635-cyclictest -q -l 10 -i 1000")
    packed = root.run("seq -f %gus 10 | gzip >/list.gz; bc635ctl show /list.gz --json")
    assert counts(json.loads(packed)) == [10]
    assert root.path("/etc/systemd/system/multi-user.target.wants/bc635d.service").is_symlink()
    root.run("bc635d --config /etc/bc635/bc635d.toml --check-config")


def test_runs_and_settings_of_the_first_release_outlast_an_upgrade_and_a_removal(old_root):
    root = old_root
    root.run("apt-get install -y /first/bc635_*.deb")
    assert root.run("bc635d --version") == "bc635d 0.1.0\n"
    root.write("/etc/bc635/bc635d.toml", 'label = "mine"\n')
    root.run(START_DAEMON + "sleep 1; bc635ctl save kept; kill $!; wait $!")
    saved = root.path("/var/lib/bc635/runs/kept.json")
    before = saved.read_bytes()
    kept, checkpoint = json.loads(before), json.loads(root.path("/var/lib/bc635/live.json").read_text())
    assert min(counts(kept)) > 1

    root.run("apt-get install -y -o Dpkg::Options::=--force-confold /packages/bc635_*.deb")
    assert root.run("bc635d --version") == f"bc635d {VERSION}\n" != "bc635d 0.1.0\n"
    root.run(START_DAEMON + """sleep 1; bc635ctl show kept --json >/kept.json; bc635ctl histogram --json >/live.json
        bc635ctl compare kept live; bc635ctl report kept --output /kept.html""")
    shown, live = (json.loads(root.path(name).read_text()) for name in ("/kept.json", "/live.json"))
    assert shown["label"] == "mine"
    for ours, theirs in zip(shown["series"], kept["series"], strict=True):
        assert all(ours[member] == theirs[member] for member in ("count", "missed", "min_ns", "max_ns", "buckets"))
    assert live["started"] == checkpoint["started"], "the run did not go on"
    assert all(now > then for now, then in zip(counts(live), counts(checkpoint), strict=True))

    root.run("apt-get remove -y bc635")
    assert not root.path("/usr/sbin/bc635d").exists()
    assert root.path("/etc/bc635/bc635d.toml").read_text() == 'label = "mine"\n'
    root.run("apt-get purge -y bc635")
    assert not root.path("/etc/bc635").exists()
    assert saved.read_bytes() == before


def test_dkms_builds_the_module_in_place_of_the_first_release(old_root):
    root = old_root
    root.run("""apt-get install -y dkms linux-headers-$(dpkg --print-architecture)
        apt-get install -y /first/bc635-dkms_*.deb""")
    assert root.run("dkms status").startswith("bc635/0.1.0, ")
    root.run("apt-get install -y /packages/bc635-dkms_*.deb")
    modules = next(root.path("/usr/lib/modules").iterdir())
    assert re.fullmatch(rf"bc635/{VERSION}, {re.escape(modules.name)}, \w+: installed\n", root.run("dkms status"))
    module = next(modules.glob("updates/dkms/uio_bc635.ko*"))
    assert root.run(f"modinfo -F vermagic {module.relative_to(root.folder)}").startswith(modules.name)
    root.run("apt-get remove -y bc635-dkms")
    assert not module.exists()


def test_c_and_cpp_programs_build_against_the_library(root):
    root.run("cd /packages; apt-get install -y ./libbc635*.deb g++ make cmake pkg-config")
    shutil.copytree(CONSUMER, root.path("/consumer"))
    root.run("/consumer/build.sh pkg-config /tmp/pkg-config; /consumer/build.sh cmake /tmp/cmake")
    root.run("apt-get install -y /packages/bc635_*.deb")
    for way in ("pkg-config", "cmake"):
        source, seconds, result_source = root.run(
            START_DAEMON + f"/tmp/{way}/in_c /run/bc635; /tmp/{way}/in_cpp /run/bc635").split()
        assert source == result_source == "host" and abs(int(seconds) - time.time()) < 60
