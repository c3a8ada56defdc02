"""Recordings in each version of the qprof_perf events keep opening."""
import struct
import tarfile

import pytest
from support import FIXTURES
from support.perf import stacks

ROOT_PID_NS = 0xEFFFFFFC
HEADER = struct.pack("<IQ", 1, ROOT_PID_NS)


@pytest.fixture
def traces(tmp_path):
    with tarfile.open(FIXTURES / "perf-format-1.tar.xz") as archive:
        archive.extractall(tmp_path)
    return tmp_path


def change_batches(trace, change):
    """Gives `change` each stream's bytes, and where each batch starts in them."""
    for stream in trace.rglob("qprof_[0-9]"):
        data = bytearray(stream.read_bytes())
        for at in [at for at in range(len(data)) if data.startswith(HEADER, at)]:
            change(data, at)
        stream.write_bytes(data)


def test_the_source_bpf_of_version_1(qprof, tmp_path):
    with tarfile.open(FIXTURES / "bpf-format-1.tar.xz") as archive:
        archive.extractall(tmp_path)
    report = qprof.report(tmp_path / "twins", "--waits")
    assert (report["scheduler"], report["lost_events"]) == ("bpf", 0)
    assert [report.function(name)["samples"] for name in ("brief", "lengthy")] == [393, 381]
    assert {"timer_late", "page_fault"} <= {wait["kind"] for wait in report["waits"]}


def test_samples_and_scheduler_of_version_1(qprof, traces):
    report = qprof.report(traces / "sampled", "--tree")
    assert (report["scheduler"], report["lost_events"]) == ("perf", 0)
    assert [report.function(name)["samples"] for name in ("light", "mixed")] == [15, 55]
    assert report.function("usleep")["total"]["blocked_ns"] == pytest.approx(108e6, abs=1e6)
    assert any(path[-3:] == ("main", "mixed", "usleep") for path in stacks(report))


def test_filtered_stacks_of_version_1(qprof, tmp_path):
    with tarfile.open(FIXTURES / "stack-filter-format-1.tar.xz") as archive:
        archive.extractall(tmp_path)
    report = qprof.report(tmp_path / "filtered", "--tree", "--sysroot", tmp_path / "sysroot")
    # The recorder hid `holder`. Only a reader knows of `middle` and `inner`, which are inlined.
    assert any(path[-2:] == ("main", "inner") for path in stacks(report))
    assert not report.names & {"holder", "middle"}


def test_probes_and_switches_of_version_1(qprof, traces):
    report = qprof.report(traces / "probed", "--trace")
    assert report["scheduler"] == "perf-switch"
    assert report.function("step_jump")["incomplete"] == 100
    assert report.function("step_outer")["total"]["ready_ns"] == pytest.approx(15.7e6, abs=0.1e6)
    assert report["trace"][-1]["backtrace"][-2:] == ["main", "step_outer"]


def test_a_newer_format_is_left_out_by_name(qprof, traces):
    def raise_format(data, at):
        data[at] = 2

    change_batches(traces / "probed", raise_format)
    done = qprof.run("report", traces / "probed", status=None)
    assert "Upgrade qprof" in done.stderr and "step_outer" not in done.stdout


def test_a_changed_digit_is_noticed(qprof, traces):
    def change_first_time(data, at):
        data[at + len(HEADER) + 4 + 3] ^= 1

    change_batches(traces / "probed", change_first_time)
    done = qprof.run("report", traces / "probed", status=None)
    assert "damaged" in done.stderr and "step_outer" not in done.stdout
