"""Rotated chunks, snapshots and several sessions of one host read as one trace."""
import signal

import pytest

from support import build_program
from support.control import Controlled, order, service_pid
from support.processes import finish

STOCK = {"LD_PRELOAD": "liblttng-ust-cyg-profile.so.1"}
NAME = "rotated"  # no other test has a thread of this name


@pytest.fixture(params=["stock", "packed", "per-event"])
def start(request, qprof, sessiond):
    """Starts the service in a new session. Gives its process and what ends it."""
    def start_session(*options):
        sessiond.lttng("create", "mine", f"--output={qprof.folder}/trace", *options)
        sessiond.lttng("enable-channel", "-u", "--subbuf-size=1M", "--num-subbuf=8", "big")
        if request.param == "stock":
            sessiond.lttng("enable-event", "-u", "-c", "big", "lttng_ust_*")
            sessiond.lttng("add-context", "-u", "-t", "vpid", "-t", "vtid", "-t", "procname")
            sessiond.lttng("start")
            process = qprof.spawn(build_program("service.c", name=NAME), env=STOCK)
            service_pid(process)
            return process, lambda: finish(process)
        encoding = ["--per-event"] * (request.param == "per-event")
        recording = Controlled(qprof, "record", "--session", "mine", *encoding,
                               "--", build_program("service.c", link=True, name=NAME))
        service_pid(recording.process)
        return recording.process, recording.finish

    return start_session


def main_thread(report):
    """Not the brief child of the same name in which LTTng-UST makes its wait page."""
    named = [row for row in report["threads"] if row["name"] == NAME]
    pid = max(named, key=lambda row: row["wall_ns"])["pid"]
    [thread] = [row for row in named if row["tid"] == pid]
    return thread


def assert_whole(qprof, slow_calls):
    report = qprof.report("trace")
    for name, calls in [("main", 1), ("reload", slow_calls)]:
        assert (report.function(name)["calls"], report.function(name)["incomplete"]) == (calls, 0)
    assert len({report.function(name)["calls"] for name in ("request", "tick", "tock")}) == 1
    assert main_thread(report) and report["lost_events"] == 0
    assert report.warnings_but_overhead == []
    assert qprof.run("report", "trace").stderr.count("warning") == len(report["warnings"])


def test_calls_run_on_across_rotated_chunks(qprof, sessiond, start):
    process, end = start()
    for _ in range(2):
        print("slow", file=process.stdin, flush=True)
        sessiond.lttng("rotate")
        process.stdout.readline()
    end()
    sessiond.lttng("destroy")
    chunks = sorted(qprof.folder.glob("trace/archives/*"), key=lambda path: path.name[-1])
    assert len(chunks) == 3
    assert_whole(qprof, slow_calls=2)
    assert qprof.report(*reversed(chunks)) == qprof.report("trace")


def test_a_missing_chunk_is_said_and_not_guessed(qprof, sessiond, start):
    process, end = start()
    for _ in range(2):
        sessiond.lttng("rotate")
        order(process, "slow")
    end()
    sessiond.lttng("destroy")
    first, _, last = sorted(qprof.folder.glob("trace/archives/*"), key=lambda path: path.name[-1])
    assert "missing" in qprof.run("report", first, last).stderr
    whole, part = qprof.report("trace"), qprof.report(first, last)
    assert part.function("tick")["calls"] <= whole.function("tick")["calls"]
    assert part.function("tock")["max_ns"] <= whole.function("tock")["max_ns"]
    assert main_thread(part)["unknown_ns"] > 500e6


def test_overlapping_snapshots_count_each_call_once(qprof, sessiond, start):
    process, end = start("--snapshot")
    for _ in range(2):
        order(process, "slow")
        sessiond.lttng("snapshot", "record")
    end()
    sessiond.lttng("snapshot", "record")
    assert len(list(qprof.folder.glob("trace/snapshot-*"))) == 3
    assert_whole(qprof, slow_calls=2)


def test_sessions_that_follow_each_other_keep_their_scheduler_events(qprof, guest_traces):
    options = ["--sysroot", guest_traces / "sysroot"]
    both = qprof.report(guest_traces / "contend", guest_traces / "inversion", *options)
    for trace, name in [("contend", "left"), ("inversion", "read_sensor")]:
        alone = qprof.report(guest_traces / trace, *options).function(name)["total"]
        assert both.function(name)["total"] == alone and alone["running_ns"] > 0


def test_states_are_unknown_once_the_recorder_has_died(qprof, sessiond):
    sessiond.lttng("create", "mine", f"--output={qprof.folder}/trace")
    recording = Controlled(qprof, "record", "--session", "mine", "--per-event",
                           "--", build_program("service.c", link=True, name=NAME))
    service_pid(recording.process)
    order(recording.process, "slow")
    recording.process.send_signal(signal.SIGSTOP)
    order(recording.process, "slow")
    recording.process.kill()
    recording.finish(status=None)
    sessiond.lttng("destroy")
    reload = qprof.report("trace").function("reload")
    assert reload["calls"] == 2 and reload["total"]["unknown_ns"] >= 550e6
