"""CTF 2, which LTTng writes by default since 2.15 and babeltrace2 reads since 2.1."""
import os

import pytest

from support import FIXTURES, build_program, need
from support.layout import cmake_setting

READS_CTF_2 = not cmake_setting("ANALYZER_LIBS_babeltrace2_VERSION").startswith("2.0.")
CALLS = 21891  # of fib, in `scenarios calls 20`


@pytest.fixture
def trace(qprof):
    qprof.execute("tar", "xf", FIXTURES / "ctf-2.tar.xz")
    return qprof.folder / "ctf-2"


@pytest.fixture
def readable(trace):
    need(READS_CTF_2, "babeltrace2 2.1")
    return trace


def test_an_older_reader_names_the_cause_and_the_remedies(qprof, trace):
    need(not READS_CTF_2, "babeltrace2 2.0")
    [line] = qprof.run("report", trace, status=1).stderr.splitlines()
    assert "is a CTF 2 trace" in line
    assert "babeltrace2 2.1" in line and "--trace-format=ctf-1.8" in line


def test_it_reads_whole(qprof, readable):
    report = qprof.report(readable)
    assert (report["scheduler"], report["lost_events"], report["warnings"]) == ("self", 0, [])
    assert (report.function("fib")["calls"], report.function("nap")["calls"]) == (CALLS, 20)
    assert report.function("nap")["total"]["blocked_ns"] > 20 * 9e6


def test_the_plugin_reads_it(qprof, readable):
    assert qprof.babeltrace(readable, "-c", "sink.qprof.report").stdout == \
        qprof.run("report", readable).stdout


def test_a_cut_stream_gives_its_first_part(qprof, readable):
    [stream] = readable.rglob("qprof_0")
    os.truncate(stream, len(stream.read_bytes().rstrip(b"\0")) - 100)
    report = qprof.report(readable)
    assert report.function("fib")["calls"] == CALLS
    assert any("its sound part was read" in warning for warning in report["warnings"])


def test_cut_metadata_gives_what_it_still_describes(qprof, readable):
    [metadata] = readable.rglob("metadata")
    os.truncate(metadata, metadata.stat().st_size - 100)
    report = qprof.report(readable)
    assert report.function("fib")["calls"] == CALLS
    assert any("metadata is truncated" in warning for warning in report["warnings"])


@pytest.mark.parametrize("size", [0, 10])
def test_no_metadata_is_named_as_the_cause(qprof, trace, size):
    [metadata] = trace.rglob("metadata")
    os.truncate(metadata, size)
    assert "its metadata is empty" in qprof.run("report", trace, status=1).stderr


def test_qprof_records_what_every_babeltrace2_reads(qprof):
    recording = qprof.record(build_program("scenarios.c"), "calls", 5)
    [metadata] = recording.trace.rglob("metadata")
    assert b"/* CTF 1.8 */" in metadata.read_bytes()
