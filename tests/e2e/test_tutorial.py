"""Runs the tutorials' own commands. Only their durations are shortened."""
import os
import re
import shlex
import signal
import statistics
import subprocess

import pytest
from programs import BUILD, CPUS, ROOT, wait_for

SHORTER = {"--duration 20s": "--duration 4s", "--duration 500ms": "--duration 200ms", "timeout 5 ": "timeout 1.5 "}
# Whatever the page comes to say, it cannot change this machine's settings, state or services.
CONFINED = ["unshare", "--mount", "sh", "-c",
            'for folder in /etc /run /var; do mount -n --rbind $folder $folder && mount -n -o remount,bind,ro $folder '
            '|| exit; done; exec "$@"', "sh"]


def commands_of(page):
    """Each with its continuation lines, or its here-document."""
    script = "".join(re.findall(r"^```sh\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S))
    return re.findall(r".*<<'END'\n(?:.*\n)*?END\n|(?:.*\\\n)*.+\n", script)


class Reader:
    """Follows the page, in a shell that starts at the top of a checkout."""

    def __init__(self, folder):
        self.output = folder / "output"
        self.commands = commands_of("docs/tutorial.md")
        for long, short in SHORTER.items():
            assert any(long in command for command in self.commands)
            self.commands = [command.replace(long, short) for command in self.commands]
        (folder / "build").symlink_to(BUILD.resolve())
        self.shell = subprocess.Popen([*CONFINED, "timeout", "300", "bash"], cwd=folder, text=True, bufsize=1,
                                      env={**os.environ, "TMPDIR": str(folder)}, start_new_session=True,
                                      stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def type(self, command):
        """Returns its exit status and all that it printed."""
        self.output.unlink(missing_ok=True)  # A job in the background keeps the old one.
        print(f"{{ {command}\n}} </dev/null >'{self.output}' 2>&1; echo $?", file=self.shell.stdin)
        return int(self.shell.stdout.readline()), self.output.read_text()

    def reach(self, start):
        """Types the commands before the one that starts so, which must succeed, and returns that one."""
        while not (command := self.commands.pop(0)).startswith(start):
            self.run(command)
        return command

    def run(self, command, status=0):
        ended, text = self.type(command)
        assert ended == status, command + text
        return text


@pytest.fixture
def reader(ctl, tracefs):
    if 0 not in CPUS or subprocess.run([*CONFINED, "chrt", "-f", "90", "true"], capture_output=True).returncode != 0:
        pytest.skip("needs CPU 0, a real-time priority and a mount namespace")
    reader = Reader(ctl.folder)
    yield reader
    os.killpg(reader.shell.pid, signal.SIGTERM)
    reader.shell.communicate()


def follow_experiment(reader, ctl):
    text = reader.run(reader.reach("bc635ctl experiment"))
    verdict = re.search(r"^evidence: 10 pairs of alternating rounds\nverdict: (\w+)", text, re.M)[1]
    before, after = ([ctl.json("show", path)["series"][0] for path in ctl.folder.glob(f"*/trial/{case}/*.json")]
                     for case in ("before", "after"))
    # Noise only adds, so the best round shows the fix.
    assert 2 * min(one["missed"] for one in after) < statistics.median(one["missed"] for one in before), text
    # A hypervisor's pause as long as the hog's bursts rightly holds the verdict back.
    if all(max(one[key] for one in after) < min(one[key] for one in before) / 2 for key in ("max_ns", "missed")):
        assert verdict in ("better", "mixed") and re.search(r"^missed .* better$", text, re.M), text


@pytest.mark.alone
@pytest.mark.optimised
def test_the_tutorial_names_the_cause_proves_the_fix_and_sees_it_return(reader, ctl):
    assert re.search(r"^own +fail ", reader.run(reader.reach("bc635ctl qualify"), status=1), re.M)
    text = reader.run(reader.reach("bc635ctl spikes"))
    assert re.search(r"task: hog, fifo 90.*\n(?: {9}.*\n)*? +advice: .*chrt", text), text

    follow_experiment(reader, ctl)

    reader.run(reader.reach("bc635d "))
    wait_for(lambda: reader.type("bc635ctl status")[0] == 0, "bc635d to start")
    reader.run(reader.reach("timeout "), status=124)
    check = reader.reach("bc635ctl status --check")
    wait_for(lambda: "incident: limit" in reader.type(check)[1], "the incident")
    reader.run(check, status=1)
    spikes = reader.reach("bc635ctl spikes")
    wait_for(lambda: "task: hog" in reader.run(spikes), "the daemon to name the cause")
    assert re.search(r" limit .*beyond the limit max=1ms", reader.run(reader.reach("bc635ctl history")))
    assert reader.commands == []


@pytest.mark.optimised
def test_two_slots_can_be_tried_without_a_card(ctl):
    [trial] = [command for command in commands_of("docs/two-slots.md") if "--source sim" in command]
    text = ctl(*shlex.split(trial.replace("\\\n", "").replace("250ms", "50ms"))[1:], "--rounds", 3).stdout
    assert re.search(r"^irq shared with +- +sim-neighbour$", text, re.M) and "SIMULATED" in text
    assert "bus_read_ns" not in text and "due_uncertainty_ns" not in text
