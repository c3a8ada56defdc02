"""The fixtures of the scenario tests. docs/development.md shows how to use them."""
import os
import shutil
import signal
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from support import BUILD, FIXTURES, LIB, Qprof, build_program, isolation
from support.lttng import SessionDaemon

NOBODY = 65534


def pytest_addoption(parser):
    parser.addoption("--fuzz-seconds", type=int, default=0, help="run each fuzz target so long")
    parser.addoption("--thorough", action="store_true", help="ten times the random trials")


def pytest_configure(config):
    # The process that only starts the workers must leave them its QPROF_BUILD.
    if config.getoption("numprocesses", None) and not hasattr(config, "workerinput"):
        return
    # Not under pytest's own folder: a socket's path is limited to 107 bytes.
    home = tempfile.TemporaryDirectory(prefix="qprof-test-")
    config.add_cleanup(home.cleanup)
    isolation.enter(Path(home.name))
    # A shell starts a background job with these ignored, and the programs would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for number in (signal.SIGQUIT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)
    os.environ.update(G_SLICE="always-malloc", G_DEBUG="fatal-criticals")
    os.environ.setdefault("UBSAN_OPTIONS", "print_stacktrace=1")
    os.environ["PATH"] += ":/usr/sbin:/sbin"


@pytest.fixture
def trials(pytestconfig):
    """How many seeded random trials a test makes."""
    return 100 if pytestconfig.getoption("thorough") else 10


@pytest.fixture
def qprof(tmp_path):
    """Runs qprof, or any command, in the test's own folder."""
    with closing(Qprof(tmp_path)) as runner:
        yield runner


@pytest.fixture(scope="module")
def module_qprof(tmp_path_factory):
    """The same, for recordings that several tests of a file share."""
    with closing(Qprof(tmp_path_factory.mktemp("module"))) as runner:
        yield runner


@pytest.fixture(scope="session")
def public_prefix():
    """A copy of the build that any user can reach, wherever the checkout is."""
    with tempfile.TemporaryDirectory(prefix="qprof-prefix-") as name:
        prefix = Path(name)
        prefix.chmod(0o755)
        for folder in (BUILD / "bin", LIB):
            shutil.copytree(folder, prefix / folder.relative_to(BUILD), symlinks=True)
        yield prefix


@pytest.fixture
def plain_user(public_prefix):
    """Like `qprof`, with no privileges and no home folder. Give it programs through .copy()."""
    user = NOBODY if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="qprof-user-") as name:
        if user:
            os.chown(name, user, user)
        with closing(Qprof(Path(name), public_prefix, user)) as runner:
            runner.env = {"HOME": "/nonexistent", "LTTNG_HOME": None, "LD_LIBRARY_PATH": runner.lib}
            yield runner


@pytest.fixture
def sessiond():
    """A running daemon, which `qprof record` and programs of the same user will find."""
    with closing(SessionDaemon()) as daemon:
        yield daemon


@pytest.fixture(scope="session")
def scenarios():
    """tests/programs/scenarios.c, instrumented and not linked with libqprof.so."""
    return build_program("scenarios.c")


@pytest.fixture(scope="session")
def guest_traces(tmp_path_factory):
    """The folder of the traces recorded with lttng-modules: see tests/fixtures/README.md."""
    folder = tmp_path_factory.mktemp("guest-traces")
    with tarfile.open(FIXTURES / "guest-traces.tar.xz") as archive:
        archive.extractall(folder)
    return folder
