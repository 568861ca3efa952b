"""`cmake --install`, and the library as applications get it. tests/packages has the slow checks."""
import os
import re
import subprocess
import time

import pytest
from installing import CONSUMER, install, output
from programs import BUILD, ROOT

pytestmark = pytest.mark.optimised


@pytest.fixture(scope="module")
def moved(tmp_path_factory):
    """An installed tree that is no longer where it was installed."""
    folder = tmp_path_factory.mktemp("install")
    install(folder / "first")
    return (folder / "first").rename(folder / "moved")


def library(prefix):
    return next(prefix.rglob("libbc635.so"))


def files_in(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


@pytest.mark.parametrize("way", ["pkg-config", "cmake"])
def test_c_and_cpp_programs_build_against_a_moved_tree(moved, way, ctl, daemon):
    finding = {"cmake": {"CMAKE_PREFIX_PATH": str(moved), "CMAKE_GENERATOR": "Ninja"},
               "pkg-config": {"PKG_CONFIG_LIBDIR": str(library(moved).parent / "pkgconfig")}}
    output(CONSUMER / "build.sh", way, ctl.folder, env={**os.environ, **finding[way]})
    assert str(moved) in output("ldd", ctl.folder / "in_c")
    # It catches the library's Error, whose kind is its exit status.
    assert subprocess.run([ctl.folder / "in_cpp", ctl.run_dir]).returncode == 3

    daemon("--source", "host", "--priority", 0)
    source, seconds = output(ctl.folder / "in_c", ctl.run_dir).split()
    assert source == "host" and abs(int(seconds) - time.time()) < 60
    assert output(ctl.folder / "in_cpp", ctl.run_dir) == "host\n"


def test_each_public_header_compiles_alone(moved):
    headers = sorted((moved / "include/bc635").iterdir())
    assert [one.name for one in headers] == sorted(os.listdir(ROOT / "include/bc635"))
    flags = ["-fsyntax-only", "-Wall", "-Wextra", "-pedantic", "-Werror", f"-I{moved}/include"]
    for header in headers:
        twice = f"#include <bc635/{header.name}>\n" * 2 + "extern int something;\n"
        for compiler in [["c++", "-xc++", "-std=c++20"]] + [["cc", "-xc", "-std=c99"]] * (header.suffix == ".h"):
            subprocess.run([*compiler, *flags, "-"], input=twice, text=True, check=True)


def test_the_library_exports_the_public_api_and_nothing_else(moved):
    def exported(*flags):
        return set(output("nm", "-Dj", "--defined-only", "--without-symbol-versions", *flags, library(moved))
                   .splitlines()) - {"BC635_0", "BC635_0.2"}

    public_words = set(re.findall(r"\w+", "".join(one.read_text() for one in files_in(moved / "include"))))
    for symbol in exported("--demangle"):
        name = re.sub(r"^(typeinfo|typeinfo name|vtable) for |\[abi:cxx11\]|\(.*", "", symbol)
        assert re.fullmatch(r"bc635_\w+|bc635(::\w+)?::(~?\w+|operator\W+)", name), symbol
        assert set(re.findall(r"\w+", name)) <= public_words, symbol

    # The compiler gives what BC635_API marks the default visibility, in whichever folder it is defined.
    symbols = output("readelf", "-sW", BUILD / "libbc635/libbc635_core.a")
    marked = re.findall(r" FUNC +GLOBAL DEFAULT +\d+ (\S+)", symbols)
    assert "bc635_clock_now" in marked
    assert set(marked) <= exported()


def test_the_library_keeps_the_first_releases_symbols_but_for_those_whose_types_changed(moved):
    released = set((ROOT / "tests/e2e/exports-0.1.txt").read_text().split())
    assert "bc635_clock_now@@BC635_0" in released
    changed = {one for one in released if re.search(r"Result|result|Series|SpikeLog|Client\d(load|recent|hist)", one)}
    exported = set(output("nm", "-Dj", "--defined-only", library(moved)).split())
    assert released - exported == changed
    assert {f"{one}.2" for one in changed} <= exported


def test_the_library_has_a_versioned_name_and_needs_little(moved):
    dynamic = output("readelf", "-d", library(moved))
    assert "soname: [libbc635.so.0]" in dynamic
    needed = set(re.findall(r"Shared library: \[(\S+?)\.so", dynamic))
    assert "libc" in needed and needed <= {"libc", "libm", "libgcc_s", "libstdc++", "libfmt"}
    assert not re.search("pcap|tracefs|traceevent", output("ldd", library(moved)))
    assert "undefined symbol" not in subprocess.run(["ldd", "-r", library(moved)], stdout=subprocess.PIPE,
                                                    stderr=subprocess.STDOUT, text=True).stdout


def test_a_staged_install_for_usr_has_all_of_conf_unchanged(tmp_path):
    install("/usr", destdir=tmp_path, umask=0o077)
    installed = {path.read_bytes() for path in files_in(tmp_path)}
    assert [path.name for path in files_in(ROOT / "conf") if path.read_bytes() not in installed] == []
    for path in ("etc/bc635/bc635d.toml", "usr/lib/systemd/system/bc635d.service", "usr/lib/sysusers.d/bc635.conf",
                 "usr/lib/udev/rules.d/60-bc635.rules", "usr/lib/systemd/system/bc635d-lend.path"):
        assert (tmp_path / path).stat().st_mode & 0o777 == 0o644, path


@pytest.mark.parametrize("prefix", ["/usr/local", "/opt/usr/sbin/bc635"])
def test_another_prefix_has_its_own_paths(tmp_path, prefix):
    install(prefix, destdir=tmp_path)
    tree = tmp_path / prefix[1:]
    assert all(tree in path.parents for path in files_in(tmp_path))
    for name in ("lib/systemd/system/bc635d.service", "lib/systemd/system/bc635d-lend.service",
                 "lib/udev/rules.d/60-bc635.rules"):
        text = (tree / name).read_text()
        assert f"{prefix}/sbin/bc635d --config {prefix}/etc/bc635/bc635d.toml" in text
        assert all((tmp_path / path[1:]).exists() for path in re.findall(r"/[\w/]*(?:bin|etc)/bc635[\w/.]*", text))
    assert f"{prefix}/etc/bc635/bc635d" in (tree / "share/man/man8/bc635d.8").read_text()


def test_installing_again_keeps_the_configuration(tmp_path):
    install("relative", cwd=tmp_path)
    config = tmp_path / "relative/etc/bc635/bc635d.toml"
    config.write_text('label = "mine"\n')
    install("relative", cwd=tmp_path)
    assert config.read_text() == 'label = "mine"\n'
    assert f"--config {config}" in (tmp_path / "relative/lib/systemd/system/bc635d.service").read_text()


def test_a_prefix_that_no_unit_can_name_gets_the_programs_and_a_warning(tmp_path):
    prefix = tmp_path / "my tools"
    warning = subprocess.run(["cmake", "--install", BUILD, "--prefix", prefix], capture_output=True, text=True,
                             check=True).stderr
    assert "service's files are left out" in warning
    assert not list(prefix.rglob("*.service"))
    assert output(prefix / "bin/bc635ctl", "--version").startswith("bc635ctl ")
