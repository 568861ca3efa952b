"""The installed man pages and bash completion, against the programs' own --help."""
import os
import re
import shlex
import subprocess

import pytest
from installing import install, output
from programs import BC635CTL, BC635D, ROOT

pytestmark = pytest.mark.optimised


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    install(folder)
    return folder


def flags_of(*command):
    lines = re.findall(r"^  (-\S+)", output(*command, "--help"), re.M)
    return {flag for names in lines for flag in names.split(",")}


def commands_below(*path):
    listing = output(BC635CTL, *path, "--help").partition("\nOptions:")[2]
    names = re.findall(r"^  ([a-z]\S*)", listing, re.M)
    return [command for name in names for command in [(*path, name), *commands_below(*path, name)]]


def man_page(prefix, name):
    done = subprocess.run(["man", "--warnings", "-M", prefix / "share/man", name], capture_output=True, text=True,
                          env={"PATH": os.environ["PATH"], "LC_ALL": "C", "MANWIDTH": "1000"})
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def flags_in(text):
    return set(re.findall(r"(?<![\w-])(--[a-z][a-z-]*|-[a-z]\b)", text))


def test_the_clients_page_has_every_command_with_its_flags(prefix):
    page = man_page(prefix, "bc635ctl")
    shared = flags_in(page.partition("\nOPTIONS\n")[2].partition("\nCOMMANDS")[0])
    sections = {tuple(name.split()): flags_in(text) for name, text in
                re.findall(r"^   ([a-z]+(?: [a-z]+)?)\b.*\n((?:    .*\n|\n)*)", page, re.M)}
    commands = commands_below()
    assert ("probe", "noise") in commands
    assert set(sections) == set(commands)
    every_flag = flags_of(BC635CTL)
    assert every_flag <= shared
    for command in set(commands) - {("cyclictest",)}:
        flags = flags_of(BC635CTL, *command)
        assert flags <= shared | sections[command[:1]] | sections[command], command
        every_flag |= flags
    assert flags_in(page) == every_flag


def test_the_page_of_cyclictests_flags_has_them_all(prefix):
    page = man_page(prefix, "bc635-cyclictest").partition("\nOPTIONS\n")[2].partition("\nEXIT STATUS")[0]
    assert set(re.findall(r"(?<![\w-])--?[A-Za-z][\w-]*", page)) == flags_of(prefix / "bin/bc635-cyclictest")


def test_the_daemons_page_has_its_flags_and_no_others(prefix):
    assert flags_in(man_page(prefix, "bc635d")) == flags_of(BC635D)


def test_the_files_page_has_every_key(prefix):
    example = (ROOT / "conf/bc635d.toml").read_text()
    keys = {*re.findall(r"^#(\w+) = ", example, re.M), *re.findall(r"^#   (\w+)  ", example, re.M)}
    assert {"period", "disk_cap"} <= keys
    assert keys <= set(re.findall(r"(?:^       |, )(\w+)(?= =|,|$)", man_page(prefix, "bc635d.toml"), re.M))
    # The example has a key for each flag that is a setting.
    actions = {"-h", "--help", "--version", "--config", "--check-config", "--reload", "--lend-to", "--lend-perf",
               "--take-back"}
    assert {flag[2:].replace("-", "_") for flag in flags_of(BC635D) - actions} ^ {"limit", "limits"} <= keys


@pytest.mark.parametrize("source", sorted((ROOT / "docs/man").glob("*.scd")), ids=lambda source: source.stem)
def test_every_page_is_installed_and_formats_without_a_warning(prefix, source):
    name = source.stem.rpartition(".")[0]
    assert f"\nNAME\n       {name} - " in man_page(prefix, name)


def test_the_results_page_has_every_key_and_condition(prefix, ctl):
    result = ctl.json("measure", "--source", "sim", "--priority", 0, "--duration", "100ms")
    declared = re.findall(r'^    \{"([\w.]+)", k', (ROOT / "libbc635/result/condition_table.hpp").read_text(), re.M)
    assert "irq.shared_with" in declared
    keys = {*result, *result["series"][0], *result["conditions"], *declared}
    assert keys - set(re.findall(r"\w+(?:\.\w+)?", man_page(prefix, "bc635-result"))) == set()


@pytest.fixture
def complete(prefix, ctl):
    """What bash offers at the end of a line. bash-completion has to find the installed file by itself."""
    def offers(line):
        words = re.findall(r"=|[^ =]+", line) + [""] * line.endswith(" ")
        script = f"""source /usr/share/bash-completion/bash_completion
            COMP_LINE={shlex.quote(line)} COMP_POINT={len(line)} COMP_CWORD={len(words) - 1}
            COMP_WORDS=({shlex.join(words)})
            __load_completion {words[0]}
            read -r _ _ function _ < <(complete -p {words[0]})
            compopt() {{ :; }}
            "$function"
            printf '%s\\n' "${{COMPREPLY[@]}}" """
        env = {**ctl.env, "PATH": f"{prefix}/bin:{prefix}/sbin:/usr/bin:/bin", "XDG_DATA_DIRS": f"{prefix}/share"}
        done = subprocess.run(["bash", "-c", script], capture_output=True, text=True, env=env, cwd=ctl.folder)
        assert done.stderr == ""
        return set(done.stdout.splitlines()) - {""}
    return offers


def test_completion_knows_commands_and_flags(complete):
    assert complete("bc635ctl ") == {command[0] for command in commands_below()}
    assert complete("bc635ctl --json card s") == {"set", "selftest"}
    assert complete("bc635ctl --run-dir card c") == {"check", "compare", "capture", "cards", "card", "cyclictest"}
    assert complete("bc635ctl capture -") == flags_of(BC635CTL) | flags_of(BC635CTL, "capture")
    assert complete("bc635ctl card events --d") == {"--device", "--duration"}
    assert complete("bc635ctl cyclictest --histo") == {"--histogram", "--histofall"}
    assert complete("bc635-cyclictest --main") == {"--mainaffinity"}
    assert complete("bc635d ") == flags_of(BC635D)


def test_completion_knows_values(complete):
    assert complete("bc635d --source ") == {"auto", "uio", "vfio", "uio-generic", "poll", "ptp", "host", "sim"}
    assert complete("bc635d --log-level ") == {"debug", "info", "warning", "error"}
    assert complete("bc635ctl measure --alarm=h") == {"heartbeat"}
    assert complete("bc635ctl bind ") == {"uio", "vfio", "uio-generic", "none", "default"}
    assert complete("bc635ctl show --format c") == {"cyclictest", "csv"}
    assert "lo" in complete("bc635ctl capture -i ")
    assert complete("bc635ctl measure --period ") == set()


def test_completion_offers_files_and_saved_runs(complete, ctl, daemon):
    (ctl.folder / "last night.json").touch()
    assert complete("bc635ctl show l") == {"last night.json", "live"}
    assert complete("bc635d --config l") == {"last night.json"}
    daemon("--source", "host", "--priority", 0)
    ctl("save", "lab-2")
    assert complete("bc635ctl compare live la") == {"last night.json", "lab-2"}
