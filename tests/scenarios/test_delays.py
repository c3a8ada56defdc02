"""Each kind of delay has its name, from the sources that need no kernel module."""
import csv
import io

import pytest

from support import PROGRAMS, build_program, delays, need, need_root, need_tool, run
from support.perf import BPF, need_tracepoints
from support.why import MS, blamed, why

pytestmark = pytest.mark.real_scheduling
RECORDINGS = {}


@pytest.fixture(params=[BPF, "perf"])
def recorded(request, qprof):
    """The trace, and what the program measured. A test's second try records again."""
    need_root()
    need_tracepoints()
    trace, own, askers = RECORDINGS.get(request.param, (None, None, {request.node.nodeid}))
    if request.node.nodeid in askers:
        done = qprof.record(build_program("delays.c"), options=["--scheduler", request.param])
        trace, own, askers = done.trace, delays.measured(done.stdout), set()
    RECORDINGS[request.param] = trace, own, askers | {request.node.nodeid}
    return trace, own


def test_minor_faults(qprof, recorded):
    delays.check_minor_faults(qprof, *recorded)


def test_major_faults_hold_the_wait_for_the_disk(qprof, recorded):
    trace, own = recorded
    need(own["major_faults"], "a test folder whose pages can be evicted")
    answer = why(qprof, trace, "read_mapping")
    [cause] = delays.causes(answer, "page_fault")
    assert cause["major_faults"] == own["major_faults"]
    assert cause["ns"] >= answer["call"]["blocked_ns"] and not blamed(answer, "io")


def test_a_long_system_call(qprof, recorded):
    delays.check_kernel_time(qprof, recorded[0], estimated=True)


def test_a_loop_of_short_system_calls_is_no_long_one(qprof, recorded):
    assert not blamed(why(qprof, recorded[0], "read_often"), "kernel")


def test_a_late_timer(qprof, recorded):
    delays.check_late_timer(qprof, *recorded)


def test_the_chain_goes_into_a_local_sender(qprof, recorded):
    delays.check_senders(qprof, recorded[0])


def test_policy_and_priority(qprof, recorded):
    delays.check_priorities(qprof, recorded[0], has_policy=True)


def test_locks(qprof, recorded):
    trace = recorded[0]
    delays.check_locks(qprof, trace)
    text = qprof.run("report", trace, "--locks").stdout
    assert "timed_mutex in process" in text and "released by holder in release" in text
    rows = csv.DictReader(io.StringIO(qprof.run("report", trace, "--locks", "--format=csv").stdout))
    [row] = [row for row in rows if row["symbol"] == "plain_mutex"]
    assert (row["stack"], row["releaser_stack"]) == ("take_locks", "release")


def test_rusts_mutex_is_a_lock_and_its_condvar_is_none(qprof):
    need_root()
    need_tracepoints()
    need_tool("rustc")
    program = qprof.folder / "locks"
    run("rustc", PROGRAMS / "locks.rs", "-o", program)
    trace = qprof.record(program, options=["--sample"]).trace
    [lock] = [lock for lock in qprof.report(trace, "--locks")["locks"]
              if lock["total_ns"] > 10 * MS and lock["waiters"][0]["thread"] == "locks"]
    assert (lock["symbol"], lock["releasers"][0]["thread"]) == ("SHARED", "holder")


def test_a_source_that_cannot_tell_says_so(qprof):
    trace = qprof.record(build_program("delays.c"), options=["--scheduler", "self"]).trace
    assert any("cannot tell page faults" in note
               for note in why(qprof, trace, "touch_memory")["notes"])
    assert "no system calls" in qprof.run("report", trace, "--locks", status=1).stderr
