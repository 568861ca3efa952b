import re
import shutil

import pytest
from debian_root import DebianRoot
from installing import output
from programs import BUILD


@pytest.fixture(scope="session")
def packages():
    found = sorted((BUILD / "packages").glob("*.deb"))
    assert found, "./dev package builds the packages"
    return found


@pytest.fixture(scope="session")
def clean_root(tmp_path_factory, packages):
    """A minimal Debian with the packages in /packages, and in /newer.deb a later release of bc635."""
    root = DebianRoot(tmp_path_factory.mktemp("debian") / "root")
    try:
        root.bootstrap()
        shutil.copytree(packages[0].parent, root.path("/packages"))
        newer = root.folder.with_name("newer")
        output("dpkg-deb", "--raw-extract", next(root.path("/packages").glob("bc635_*.deb")), newer)
        control = newer / "DEBIAN/control"
        control.write_text(re.sub(r"^Version: .*", r"\g<0>+1", control.read_text(), flags=re.M))
        output("dpkg-deb", "-Znone", "--build", newer, root.path("/newer.deb"))
        yield root
    finally:
        shutil.rmtree(root.folder.parent)


@pytest.fixture
def root(clean_root, tmp_path):
    """A copy of it for one test."""
    output("cp", "-a", clean_root.folder, tmp_path / "root")
    yield DebianRoot(tmp_path / "root")
    shutil.rmtree(tmp_path / "root")
