import shutil
import tempfile
from pathlib import Path

import pytest
from packets import Network, why_no_namespace
from programs import Ctl, Daemon
from tracing import in_tracefs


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
def tracefs():
    if (done := in_tracefs("test -w instances")).returncode != 0:
        pytest.skip(f"tracefs cannot be mounted: {done.stderr.strip()}")


@pytest.fixture
def network():
    """A network namespace of the test's own."""
    if reason := why_no_namespace():
        pytest.skip(f"no network namespace can be made: {reason}")
    network = Network()
    yield network
    network.close()
