import pytest
from board import booted
from debian_arm64 import KERNELS
from rig.guest import KERNEL_TROUBLE


@pytest.fixture(scope="session", params=KERNELS, ids=lambda page_size: f"{page_size // 1024}k")
def running_board(request, tmp_path_factory):
    with booted(request.param, tmp_path_factory.mktemp("board")) as running:
        yield running


@pytest.fixture
def board(running_board):
    yield running_board
    running_board.tidy()
    log = running_board.run("dmesg", "-c").stdout
    assert not KERNEL_TROUBLE.search(log), log
