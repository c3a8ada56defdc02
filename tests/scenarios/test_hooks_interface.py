"""The QPROF_* variables, qprof.h, and choosing what is recorded."""
import os
import re
import signal

import pytest

from support import LIB, build_program, isolation, need_cpus, processes, run
from support.routes import ROUTES, call_paths, record_through

every_route = pytest.mark.parametrize("route", ROUTES)
STRICT = ("-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Werror")


@pytest.fixture
def annotated():
    return build_program("annotated.c", *STRICT, link=True, instrument=False)


@pytest.fixture
def linked():
    return build_program("scenarios.c", link=True)


def test_the_library_needs_only_libc():
    needed = re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "-d", LIB / "libqprof.so").stdout)
    assert [name for name in needed if not name.startswith("ld-linux")] == ["libc.so.6"]
    assert " qp_" not in run("nm", "-D", "--defined-only", LIB / "libqprof.so").stdout


def test_with_no_variable_nothing_happens(qprof, annotated):
    done = qprof.execute(annotated)
    assert (done.stdout, done.stderr, list(qprof.folder.iterdir())) == ("finished\n", "", [])


@every_route
def test_blocks_are_accounted_like_functions(qprof, annotated, route):
    recording = record_through(qprof, route, annotated)
    assert call_paths(qprof, recording.trace) == {
        "all": (0, 2), "all/step": (6, 0),
        "all/step/phase é0": (3, 0), "all/step/phase é0/nap": (3, 0),
        "all/step/phase é1": (3, 0), "all/step/phase é1/nap": (3, 0),
    }
    report = qprof.report(recording)
    assert report.function("nap")["total"]["blocked_ns"] > 6 * 4.5e6
    assert report.thread("a name that is longer than the kernel's")


@every_route
def test_marks_and_counters(qprof, annotated, route):
    trace = record_through(qprof, route, annotated).trace
    qprof.run("export", "--format", "chrome", "-o", "out.json", trace)
    text = (qprof.folder / "out.json").read_text()
    assert text.count('"resumed"') == 1 and text.count('"progress"') >= 6 and "3.5" in text


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_the_header_in_cxx_adds_no_function_of_its_own(qprof, compiler):
    source = qprof.folder / "annotated.cc"
    source.write_text('#include "annotated.c"\n')
    program = build_program(source, *STRICT, "-I.", compiler=compiler, link=True)
    assert qprof.report(record_through(qprof, "file", program)).names == {
        "main", "steps(int)", "step(int)", "void step(int)", "all", "phase é0", "phase é1", "nap"}


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_one_define_compiles_it_away(qprof, compiler):
    program = build_program(
        "annotated.c", *STRICT, "-DQPROF_DISABLE", compiler=compiler, instrument=False)
    assert "qprof" not in run("nm", program).stdout


@every_route
def test_start_paused(qprof, annotated, route):
    report = qprof.report(record_through(qprof, route, annotated, env={"QPROF_START": 0}))
    assert report.function("step")["calls"] == 2


@every_route
@pytest.mark.parametrize("stop, resume", [(15, 16), (int(signal.SIGUSR1),) * 2])
def test_signals_pause_and_resume(qprof, annotated, route, stop, resume):
    variables = {"QPROF_SIG_STOP_PROFILING": stop, "QPROF_SIG_CONT_PROFILING": resume}
    report = qprof.report(record_through(qprof, route, annotated, stop, resume, env=variables))
    assert report.function("step")["calls"] == 6


def test_no_handler_by_default(qprof, annotated):
    record_through(qprof, "file", annotated, 15, 16, status=-15)


def test_help(qprof, annotated):
    done = qprof.execute(annotated, env={"QPROF_HELP": 1})
    assert "QPROF_SIG_CONT_PROFILING" in done.stdout and "finished" not in done.stdout


@pytest.mark.parametrize("name, value", [
    ("START", "yes"), ("METHOD", "4"), ("METHOD", "-1"), ("KERNEL_TRACE", "2"), ("HELP", "x\ny"),
    ("SIG_STOP_PROFILING", "9"), ("SIG_CONT_PROFILING", "99"), ("MAX_DEPTH", "deep"),
    ("MIN_DURATION", "5 parsecs"), ("INCLUDE", "x" * 9000)], ids=lambda text: text[:20])
def test_a_bad_value_gets_one_line_and_the_default(qprof, linked, name, value):
    recording = record_through(qprof, "file", linked, "calls", 10, env={f"QPROF_{name}": value})
    assert recording.stderr.count("\n") == 1 and f"QPROF_{name}" in recording.stderr
    assert qprof.report(recording).function("fib")["calls"] == 177


def test_a_file_and_kernel_trace_exclude_each_other(qprof, annotated):
    recording = record_through(qprof, "file", annotated, env={"QPROF_KERNEL_TRACE": 1})
    assert "exclude each other" in recording.stderr and recording.stdout == "finished\n"
    assert not recording.trace.exists()


@pytest.mark.parametrize("path, reason", [
    ("missing/file", "No such file"), ("notes", "not overwritten"), ("/dev/null", "regular")])
def test_a_file_that_cannot_be_used(qprof, linked, path, reason):
    (qprof.folder / "notes").write_text("mine")
    assert reason in qprof.execute(linked, "calls", 1, env={"QPROF_FILE": path}).stderr
    assert (qprof.folder / "notes").read_text() == "mine"


def test_a_file_that_begins_with_zeroes_is_not_overwritten(qprof, linked):
    image = bytes(32768) + b"CD001"
    (qprof.folder / "disk.iso").write_bytes(image)
    done = qprof.execute(linked, "calls", 1, env={"QPROF_FILE": "disk.iso"})
    assert "not overwritten" in done.stderr and (qprof.folder / "disk.iso").read_bytes() == image


def test_a_locked_file_does_not_hang_the_program(qprof, linked):
    done = qprof.execute("flock", "held", linked, "calls", 1, env={"QPROF_FILE": "held"})
    assert "another program" in done.stderr


def test_a_message_to_a_closed_pipe_does_not_kill_the_program(qprof, annotated):
    reading, writing = os.pipe()
    os.close(reading)
    done = qprof.execute(annotated, env={"QPROF_START": "yes"}, stderr=writing)
    os.close(writing)
    assert done.stdout == "finished\n"


def test_a_new_run_replaces_the_file_and_babeltrace_reads_it(qprof, linked):
    record_through(qprof, "file", linked, "calls", 20)
    trace = record_through(qprof, "file", linked, "calls", 10).trace
    assert qprof.report(trace).function("fib")["calls"] == 177
    calls = qprof.babeltrace(trace, "-c", "filter.qprof.correlate").stdout
    assert calls.count("qprof:call:") == 178


@pytest.mark.parametrize("method, clock", [(1, "cycle counter"), (2, "real-time"), (3, "CPU-time")])
@pytest.mark.real_scheduling
def test_methods(qprof, linked, method, clock):
    recording = record_through(qprof, "file", linked, "states", env={"QPROF_METHOD": method})
    report = qprof.report(recording)
    assert clock in report["clock"]
    for name, witness in recording.witness.items():
        expected = witness["running_ns" if method == 3 else "wall_ns"]
        assert report.function(name)["total"]["wall_ns"] == pytest.approx(expected, 0.1, 1e6)


def test_an_unsafe_counter_is_avoided_or_warned_of(qprof, linked):
    need_cpus(2)
    isolation.need_namespaces()
    hidden = ("unshare", "--mount", "sh", "-c",
              'mount -t tmpfs none /sys/devices/system/clocksource && exec "$@"', "-")
    recording = record_through(qprof, "file", *hidden, linked, "hop")
    assert "real-time" in qprof.report(recording)["clock"]
    recording = record_through(qprof, "file", *hidden, linked, "hop", env={"QPROF_METHOD": 1})
    assert recording.stderr.count("changed CPU") == 1
    assert "changed CPU" in " ".join(qprof.report(recording)["warnings"])


def test_a_file_carries_the_self_source(qprof, linked):
    need_cpus(2)
    report = qprof.report(record_through(qprof, "file", linked, "hop"))
    assert report["scheduler"] == "self"
    assert [report.function(name)["migrations"] for name in ("hop_to", "stay")] == [20, 0]


@every_route
@pytest.mark.parametrize("variables, expected", [
    ({"INCLUDE": "app::at*, app::recover()"}, {
        "app::attempt(int)", "app::attempt(int)/app::recover()", "app::recover()"}),
    ({"INCLUDE": "app::Box::fail,app::Guard::~Guard,entry", "EXCLUDE": "en?ry"}, {
        "app::Box<int>::fail(int)", "app::Guard::~Guard()"}),
    ({"INCLUDE": "module:awkward_*", "EXCLUDE": "app::*"}, {"main", "main/entry"}),
    ({"EXCLUDE": "main,entry", "MAX_DEPTH": 1}, {"app::attempt(int)", "app::recover()"}),
])
def test_patterns_and_depth(qprof, route, variables, expected):
    program = build_program("awkward_exceptions.cc", link=True)
    variables = {f"QPROF_{name}": value for name, value in variables.items()}
    trace = record_through(qprof, route, program, env=variables).trace
    assert call_paths(qprof, trace).keys() == expected


def test_blocks_by_pattern(qprof, annotated):
    excluded = {"QPROF_EXCLUDE": "block:phase*,all"}
    trace = record_through(qprof, "file", annotated, env=excluded).trace
    assert call_paths(qprof, trace) == {"step": (6, 0), "step/nap": (6, 0)}


def test_the_depth_holds_on_the_quick_path(qprof, linked):
    recording = record_through(qprof, "file", linked, "calls", 20, env={"QPROF_MAX_DEPTH": 5})
    assert qprof.report(recording).function("fib")["calls"] == 1 + 2 + 4 + 8


@pytest.mark.parametrize("route", ["packed", "file"])
def test_a_minimum_duration_keeps_counts_and_totals(qprof, linked, route):
    variables = {"QPROF_MIN_DURATION": "100us"}
    recording = record_through(qprof, route, linked, "calls", 30, env=variables,
                               options=["--scheduler", "self"])
    report = qprof.report(recording)
    fib, main = report.function("fib"), report.function("main")
    assert (fib["calls"], fib["incomplete"]) == (2_692_537, 0)
    assert fib["total"]["wall_ns"] == fib["max_ns"] == fib["self"]["wall_ns"]
    assert main["self"]["wall_ns"] + fib["self"]["wall_ns"] == main["total"]["wall_ns"]
    files = [recording.trace, *recording.trace.rglob("*")]
    assert sum(file.stat().st_size for file in files) < fib["calls"]


@pytest.mark.alone
def test_a_plain_session_that_starts_late_gets_names_and_the_stack(qprof, sessiond):
    program = qprof.copy(build_program("awkward_processes.c", link=True))
    process = qprof.spawn(program, "bursts", env={"QPROF_KERNEL_TRACE": 1})
    assert process.stdout.readline() == "ready\n"
    program.unlink()
    for name in ("first", "second"):
        with sessiond.session(qprof.folder / name, "qprof:*") as trace:
            process.stdin.write("50\n")
            process.stdin.flush()
            assert process.stdout.readline() == "done\n"
        assert call_paths(qprof, trace) == {"bursts": (0, 1), "bursts/leaf": (50, 0)}
        assert qprof.report(trace).thread(program.name[:15])["pid"] == process.pid
    processes.finish(process)
