"""The scheduler sources `bpf`, `perf` and `perf-switch`."""
import json
import os
import signal
import time

import pytest
from support import build_program, need, need_cpus, need_tool, wait_until
from support.perf import (BPF, Attachment, causes_of_pushes, need_tracepoints, paranoia,
                          start_server, tell, unmodified)
from support.processes import finish

SOURCES = pytest.mark.parametrize("source", [BPF, "perf", "perf-switch"])
WITH_WAKEUPS = pytest.mark.parametrize("source", [BPF, "perf"])


@SOURCES
@pytest.mark.real_scheduling
def test_running_time_is_the_programs_cpu_time(qprof, scenarios, source):
    need_tracepoints()
    recording = qprof.record(scenarios, "contend", options=["--scheduler", source])
    report = qprof.report(recording)
    assert (report["scheduler"], report["lost_events"]) == (source, 0)
    for name in ("left", "right"):
        total = report.function(name)["total"]
        assert total["running_ns"] == pytest.approx(recording.witness[name]["running_ns"], 0.1)
        assert total["unknown_ns"] == 0
        assert total["ready_ns"] > total["running_ns"] / 2
        assert report.thread(name)["pid"] not in (0, report.thread(name)["tid"])


def test_a_plain_user_gets_switches_and_is_told_what_perf_needs(plain_user, scenarios):
    need(0 <= paranoia() <= 2, "perf_event_paranoid from 0 to 2")
    need_cpus(2)
    program = plain_user.copy(scenarios)
    recording = plain_user.record(program, "hop", options=["--scheduler", "perf-switch"])
    assert plain_user.report(recording).function("hop_to")["migrations"] == 20
    refused = plain_user.record(program, "hop", options=["--scheduler", "perf"], status=1)
    assert "perf_event_paranoid" in refused.stderr


@pytest.mark.real_scheduling
@pytest.mark.alone
@WITH_WAKEUPS
def test_a_recorder_in_a_pid_namespace_joins_its_threads(qprof, scenarios, source):
    need_tracepoints()
    need_tool("unshare")
    qprof.execute("unshare", "--pid", "--fork", "--mount-proc", qprof.path, "record",
                  "--scheduler", source, "--", scenarios, "contend")
    report = qprof.report("--threads")  # Another test may have threads of these names.
    for name in ("left", "right"):
        total = report.function(name)["total"]
        assert total["unknown_ns"] < total["running_ns"] / 2 < total["ready_ns"]
    assert report.thread("left")["pid"] == report.thread("right")["pid"] != 0


@SOURCES
def test_attaching_names_the_threads_that_were_there(qprof, source):
    need_tracepoints()
    server = start_server(qprof, build_program("unmodified.c", link=True))
    attachment = Attachment(qprof, server.pid, "--scheduler", source)
    tell(server, "light")
    attachment.detach()
    report = qprof.report(attachment.trace, "--pid", server.pid)
    assert {thread["name"] for thread in report["threads"]} == {"unmodified", "stuck"}
    assert report.function("light")["total"]["unknown_ns"] == 0


@SOURCES
@pytest.mark.real_scheduling
def test_switches_that_overflow_the_buffers_are_counted_and_unknown(qprof, source):
    need_tracepoints()
    program = build_program("perf_ping_pong.c", instrument=False)
    recorder = qprof.start("record", "--scheduler", source, "--", program)
    pid = int(recorder.stdout.readline())
    os.kill(recorder.pid, signal.SIGSTOP)
    try:
        assert tell(recorder, "go") == "done\n"
    finally:
        os.kill(recorder.pid, signal.SIGCONT)
    # The kernel tells the count with its next record.
    wait_until(lambda: "State:\tS" in open(f"/proc/{recorder.pid}/status").read())
    assert tell(recorder, "go") == "done\n"
    finish(recorder)
    report = qprof.report("--pid", pid)
    assert report["lost_events"] > 0 and report["threads"]
    [warning] = [text for text in report["warnings"] if "were lost" in text]
    assert warning.startswith(f"{report['lost_events']} scheduler events were lost")
    assert all(thread["unknown_ns"] > thread["wall_ns"] / 10 for thread in report["threads"])


@WITH_WAKEUPS
def test_draining_does_not_wake_itself(qprof, source):
    need_tracepoints()
    recording = qprof.record(unmodified(), "light", options=["--scheduler", source])
    threads = qprof.report(recording)["threads"]
    parent = [thread for thread in threads if thread["name"] == "qprof-record"]
    assert parent and min(t["switches"] / t["wall_ns"] * 1e9 for t in parent) < 2000


@pytest.mark.real_scheduling
def test_without_wakeups_ready_time_is_the_kernels_run_delay(qprof):
    paranoia()
    recorder = qprof.start("record", "--scheduler", "perf-switch", "--",
                           build_program("scheduled.c"), "crowded_naps")
    witness = json.loads(recorder.stdout.readline())
    need(witness["ready_ns"] > 0, "a kernel with /proc/PID/schedstat")
    time.sleep(0.3)
    finish(recorder, input="\n")
    total = qprof.report().function("naps")["total"]
    assert total["ready_ns"] == pytest.approx(witness["ready_ns"], 0.1)
    assert total["blocked_ns"] == pytest.approx(40 * 2e6, 0.25) and total["unknown_ns"] == 0


@SOURCES
@pytest.mark.parametrize("seconds", [100000, -20])
def test_a_recorder_in_a_time_namespace_has_one_clock(qprof, source, seconds):
    need_tracepoints()
    unshare = ["unshare", "--time", "--fork", f"--monotonic={seconds}"]
    need(qprof.execute(*unshare, "true", status=None).returncode == 0, "time namespaces")
    done = qprof.execute(*unshare, qprof.path, "record", "--scheduler", source, "--sample", "--",
                         build_program("unmodified.c"), "mixed")
    report = qprof.report()
    mixed = report.function("mixed")
    assert mixed["samples"] > 0 and mixed["total"]["blocked_ns"] > 90e6
    assert mixed["total"]["running_ns"] > json.loads(done.stdout)["cpu_ns"] / 2
    assert report["end_ns"] - report["begin_ns"] < mixed["total"]["wall_ns"] + 10e9


def test_after_an_attach_only_the_true_waker_is_named(qprof):
    need_tracepoints()
    server = start_server(qprof, build_program("scheduled.c", instrument=False))
    qprof.spawn("sh", "-c", "while :; do /bin/sleep 0.001; done")
    qprof.run("attach", server.pid, "--scheduler", "perf", "--sample", "--duration", "1s")
    waits = [wait for wait in qprof.report("--waits")["waits"]
             if (wait["thread"], wait["kind"]) == ("server", "thread")
             and "read" in str(wait["stack"])]
    assert {wait["waker_thread"] for wait in waits} == {"client"}
    assert not any(wait["waker_stack"] for wait in waits)


@pytest.mark.parametrize("source, cause", [pytest.param("bpf", "affinity", marks=BPF.marks),
                                           ("perf", "affinity"), ("perf-switch", "unknown")])
def test_a_thread_that_another_moves_has_the_right_cause_or_none(qprof, source, cause):
    """Now and then the kernel has moved it before the caller has left its own CPU."""
    need_tracepoints()
    need_cpus(2)
    recording = qprof.record(build_program("scheduled.c"), "push_often",
                             options=["--scheduler", source])
    assert causes_of_pushes(qprof, recording.trace) == {cause}
