import shutil

import pytest
from checkouts import FIRST_RELEASE_SUITE, Checkout, copy_working_tree, first_release
from debian_root import DebianRoot
from installing import output


@pytest.fixture(scope="session", params=[pytest.param(name, marks=pytest.mark.xdist_group(name))
                                         for name in ("bookworm", "trixie")])
def suite(request):
    """Debian 12 and 13. Each has a worker of its own."""
    return request.param


@pytest.fixture(scope="session")
def checkout(suite, tmp_path_factory):
    folder = tmp_path_factory.mktemp("checkout")
    copy_working_tree(folder)
    yield Checkout(suite, folder)
    shutil.rmtree(folder)


@pytest.fixture(scope="session")
def packages(suite, checkout, tmp_path_factory):
    folder = tmp_path_factory.mktemp(f"packages-{suite}")
    checkout.package(folder)
    return sorted(folder.glob("*.deb"))


@pytest.fixture(scope="session")
def clean_root(suite, packages, tmp_path_factory):
    """A minimal Debian with the packages in /packages."""
    folder = tmp_path_factory.mktemp("root")
    try:
        root = DebianRoot.minimal(suite, folder)
        shutil.copytree(packages[0].parent, root.path("/packages"))
        yield root
    finally:
        shutil.rmtree(folder)


@pytest.fixture
def root(clean_root, tmp_path):
    """A copy of it for one test."""
    output("cp", "-a", clean_root.folder, tmp_path / "root")
    yield DebianRoot(clean_root.suite, tmp_path / "root")
    shutil.rmtree(tmp_path / "root")


@pytest.fixture
def old_root(root):
    """It also has the first release's packages in /first, and their libraries on offer, as after Debian's upgrade."""
    shutil.copytree(first_release(), root.path("/first"))
    if root.suite != FIRST_RELEASE_SUITE:
        root.add_release(FIRST_RELEASE_SUITE)
    return root
