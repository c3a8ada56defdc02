"""Recordings in each version of the qprof_recorder events keep opening."""
import struct
import tarfile

import pytest

from support import FIXTURES


@pytest.fixture
def trace(tmp_path):
    with tarfile.open(FIXTURES / "recording-format-1.tar.xz") as archive:
        archive.extractall(tmp_path)
    return tmp_path / "crashed"


def test_version_1(qprof, trace):
    report = qprof.report(trace)
    assert report["scheduler"] == "self"
    assert report.function("collapse")["incomplete"] == 1
    done = qprof.run("report", trace)
    said = done.stdout + done.stderr
    assert "./service" in said and "SIGSEGV" in said and "cut short" not in said


def test_a_newer_version_is_named(qprof, trace):
    stream = next(trace.rglob("qprof_0"))
    first, second = (struct.pack("<I", version) + b"0.1.0\0" for version in (1, 2))
    stream.write_bytes(stream.read_bytes().replace(first, second))
    said = qprof.run("report", trace, status=None).stderr
    assert "format 2" in said and "Upgrade qprof" in said
