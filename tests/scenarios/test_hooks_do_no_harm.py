"""A hook touches nothing that the program owns: its filter, its libc, its memory, its clock."""
import json
import os
import re
import signal

import pytest

from support import ROOT, build_program, isolation, need, need_root, processes, run
from support.control import Controlled
from support.routes import ROUTES, record_through

every_route = pytest.mark.parametrize("route", ROUTES)
CALLS = 300_000


def warns_of(report, words):
    return any(words in warning for warning in report["warnings"])


@pytest.fixture
def sandboxes():
    return build_program("sandboxes.c", link=True)


@every_route
@pytest.mark.parametrize("way", ["prctl", "seccomp"])
def test_a_filter_that_allows_only_a_thread_librarys_calls(qprof, sandboxes, route, way):
    report = qprof.report(record_through(qprof, route, sandboxes, "threads", way))
    if route == "per-event":
        assert report.names == {"threads"} and warns_of(report, "seccomp")
    else:
        assert (report.function("leaf")["calls"], report["lost_events"]) == (2 * CALLS, 0)


@pytest.mark.parametrize("scenario", ["waits", "without_files"])
def test_a_filter_for_all_threads_outlasts_a_per_event_recording(qprof, sandboxes, scenario):
    """At the end, the daemon would talk to a thread that LTTng-UST has in the program."""
    recording = Controlled(qprof, "record", "--per-event", "--", sandboxes, scenario, "seccomp")
    assert recording.process.stdout.readline() == "confined\n"
    pid = recording.started["pid"]
    assert os.listdir(f"/proc/{pid}/task") == [str(pid)]
    recording.ask("stop")
    recording.expect("finished")
    recording.finish()
    assert qprof.report().names == {"waits", scenario}


def test_a_child_that_is_forked_under_a_filter_is_counted_as_lost(qprof, sandboxes):
    report = qprof.report(qprof.record(sandboxes, "forks", "prctl"))
    assert report.function("leaf")["calls"] == CALLS
    assert report["lost_events"] == 2 * (CALLS + 1) and warns_of(report, "seccomp")


@pytest.mark.parametrize("route", ["per-event", "file"])
def test_a_fork_under_a_filter_is_survived(qprof, sandboxes, route):
    report = qprof.report(record_through(qprof, route, sandboxes, "forks", "seccomp"))
    assert "forks" in report.names


@every_route
def test_programs_that_start_under_a_strict_filter_run_unrecorded(qprof, sandboxes, route):
    report = qprof.report(record_through(qprof, route, sandboxes, "strict_launcher", "prctl"))
    assert report.names == {"strict_launcher"} and warns_of(report, "seccomp")


@pytest.mark.parametrize("route", ["packed", "file"])
def test_programs_that_start_under_a_lenient_filter_are_recorded(qprof, sandboxes, route):
    report = qprof.report(record_through(qprof, route, sandboxes, "lenient_launcher", "seccomp"))
    assert report.function("plain")["calls"] == 2


@pytest.mark.parametrize("route", ["packed", "file"])
def test_strict_mode_ends_the_recording_and_not_the_program(qprof, sandboxes, route):
    report = qprof.report(record_through(qprof, route, sandboxes, "strict_mode"))
    assert report.function("leaf")["calls"] == 1 and warns_of(report, "seccomp")


def test_a_filter_is_judged_by_every_system_call_that_the_library_makes():
    judge = ROOT / "runtime/hooks/system/seccomp_filter.c"
    made = {name for source in (ROOT / "runtime/hooks").rglob("*.[ch]")
            for name in re.findall(r"(?:syscall|arena_call)\(\s*(SYS_\w+)", source.read_text())}
    assert "SYS_memfd_create" in made
    assert made - {"SYS_NAME"} <= set(re.findall(r"SYS_\w+", judge.read_text()))


def assert_naps_once(report, least_ns):
    nap = report.function("nap")
    assert nap["calls"] == 1 and least_ns <= nap["total"]["blocked_ns"] <= nap["total"]["wall_ns"]


@every_route
def test_a_program_with_its_own_malloc_clock_and_strlen(qprof, route):
    program = build_program("replaced_libc.c", "-fno-builtin", link=True)
    recording = record_through(qprof, route, program, "all")
    report = qprof.report(recording)
    assert report.function("leaf")["calls"] == 100_000
    assert "clock_gettime" not in report.names
    assert_naps_once(report, 99e6)
    if route == "per-event":  # LTTng-UST measures its strings, also as it shuts down.
        assert report.function("strlen")["calls"] < 1000
    else:
        assert recording.witness["replaced"]["calls"] == 0


IN_TIME_NAMESPACE = ("unshare", "--time", "--monotonic=86400", "--fork")


@every_route
def test_a_program_in_a_time_namespace(qprof, route):
    isolation.need_namespaces()
    program = build_program("awkward_processes.c", link=True)
    script = f"{program} in_exec; {' '.join(IN_TIME_NAMESPACE)} {program} nap"
    report = qprof.report(record_through(qprof, route, "sh", "-c", script))
    assert_naps_once(report, 299e6)
    assert report["end_ns"] - report["begin_ns"] < 3600e9


@pytest.fixture
def real_time():
    need_root()
    need(run("chrt", "--fifo", "1", "true", status=None).returncode == 0, "SCHED_FIFO")
    return build_program("real_time.c", link=True)


def steps(process, count):
    print(count, file=process.stdin, flush=True)
    return json.loads(process.stdout.readline())


def test_an_attach_locks_little_more_memory_and_hides_no_stall(qprof, real_time):
    large = qprof.folder / "large"
    (qprof.folder / "padding").write_bytes(bytes(16 << 20))
    run("objcopy", "--add-section", f".debug_padding={qprof.folder}/padding", real_time, large)
    process = qprof.spawn(large, "serve")
    assert process.stdout.readline() == "ready\n"
    steps(process, 1)
    before = steps(process, 1)
    attach = Controlled(qprof, "attach", process.pid)
    first = steps(process, 1)
    after = steps(process, 2_000_000)
    attach.finish("detach")
    processes.finish(process)

    assert first["sleeps"] == 0
    assert after["locked_kib"] - before["locked_kib"] < 2048
    step = qprof.report(qprof.folder / "qprof.data").function("step")
    assert step["calls"] == 2_000_001
    assert step["max_ns"] > first["wall_ns"] / 2


def test_a_real_time_thread_drops_events_and_never_waits(qprof, real_time):
    with_little_room = ("sh", "-c", f"ulimit -f 2048; exec {real_time} serve")
    recorder = qprof.start("record", "--scheduler", "none", "--", *with_little_room)
    assert recorder.stdout.readline() == "ready\n"
    steps(recorder, 1000)
    recorder.send_signal(signal.SIGSTOP)
    burst = steps(recorder, 1_000_000)
    recorder.send_signal(signal.SIGCONT)
    processes.finish(recorder)

    report = qprof.report(qprof.folder / "qprof.data")
    assert burst["sleeps"] == 0 and report["lost_events"] > 0
    assert abs(report.function("step")["calls"] + report["lost_events"] / 2 - 1_001_000) <= 2
