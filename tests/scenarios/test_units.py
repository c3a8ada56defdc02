"""Runs the cmocka programs of tests/unit, so that one run counts every test."""
import pytest

from support import BUILD, ROOT, need
from support.layout import cmake_setting

UNITS = sorted(source.stem for source in ROOT.glob("tests/unit/test_*.c"))


@pytest.mark.parametrize("name", UNITS)
def test_unit(qprof, name):
    need(cmake_setting("QPROF_TESTS") == "ON", "a build with -DQPROF_TESTS=ON")
    done = qprof.execute(BUILD / "tests" / name, stderr=None, status=None, timeout=300)
    assert done.returncode == 0, done.stdout
    assert "[       OK ]" in done.stdout
