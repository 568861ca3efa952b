import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
from packets import Network, why_no_namespace
from programs import Ctl, Daemon, may_use_realtime
from tracing import in_tracefs

SO_TIMESTAMPNS = 35


@pytest.fixture
def ctl():
    """Runs bc635ctl. Its folder has a short path, since a socket's may have only 107 bytes."""
    folder = Path(tempfile.mkdtemp(prefix="bc635-"))
    yield Ctl(folder)
    shutil.rmtree(folder)


@pytest.fixture
def daemon(ctl):
    """Starts a bc635d that `ctl` talks to. Any that still runs after the test must shut down cleanly."""
    started = []

    def start(*flags, wait=True, **options):
        started.append(Daemon(ctl, *flags, **options))
        if wait:
            started[-1].wait_until_ready()
        return started[-1]

    yield start
    try:
        for one in started:
            if one.process.poll() is None:
                one.stop()
    finally:
        for one in started:
            one.kill()


@pytest.fixture
def realtime():
    if not may_use_realtime():
        pytest.skip("no real-time priority is granted")


@pytest.fixture
def small_disk(ctl):
    """A prefix that gives a daemon a tmpfs of 2 MiB as its state folder, which only it has mounted."""
    ctl.state_dir.mkdir()
    unshare = ["unshare", "--mount"] + ([] if os.geteuid() == 0 else ["--map-root-user"])
    prefix = [*unshare, "sh", "-c", 'mount -t tmpfs -o size=2m none "$0" && exec "$@"', str(ctl.state_dir)]
    if subprocess.run([*prefix, "true"], capture_output=True).returncode != 0:
        pytest.skip("this user may not make a mount namespace")
    return prefix


@pytest.fixture
def tracefs():
    if (done := in_tracefs("test -w instances")).returncode != 0:
        pytest.skip(f"tracefs cannot be mounted: {done.stderr.strip()}")


@pytest.fixture
def network():
    """A network namespace of the test's own."""
    if reason := why_no_namespace():
        pytest.skip(f"no network namespace can be made: {reason}")
    # The kernel starts to stamp packets some time after the first socket asks for it.
    with socket.socket(type=socket.SOCK_DGRAM) as asking:
        asking.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPNS, 1)
        network = Network()
        yield network
        network.close()
