"""Processes, threads and libraries that come and go, crashes, namespaces and loss."""
import os
import signal
from pathlib import Path

import pytest

from support import build_program, isolation, need_root, processes, run, wait_until
from support.routes import ROUTES, call_paths, record_through

every_route = pytest.mark.parametrize("route", ROUTES)


@pytest.fixture
def program():
    return build_program("awkward_processes.c", link=True)


def calls_of(report, name):
    return report.function(name)["calls"], report.function(name)["incomplete"]


@every_route
@pytest.mark.parametrize("scenario", ["family", "raw_fork"])
def test_each_process_is_recorded_under_its_own_id(qprof, program, route, scenario):
    recording = record_through(qprof, route, program, scenario)
    assert len(recording.witness) == {"family": 5, "raw_fork": 2}[scenario]
    assert calls_of(qprof.report(recording), "leaf") == (1 + 100 * len(recording.witness), 0)
    for name, witness in recording.witness.items():
        assert calls_of(qprof.report("--pid", witness["pid"], recording), name) == (1, 0)


@pytest.mark.parametrize("forks_again", [0, 1])
def test_a_raw_child_never_waits_for_a_lock_of_lttng_ust(qprof, program, forks_again):
    recording = record_through(qprof, "per-event", program, "raw_fork_amid_locks", forks_again)
    calls = {row["name"]: row["calls"] for row in qprof.report(recording)["functions"]}
    assert (calls["raw_fork_amid_locks"], calls.get("leaf", 0)) == (1, 200 * forks_again)


@pytest.mark.parametrize("instrument", [False, True])
def test_a_child_can_close_whatever_another_thread_was_closing(qprof, instrument):
    program = build_program("awkward_processes.c", instrument=instrument)
    recording = record_through(qprof, "per-event", program, "fork_amid_closes")
    assert "fork_amid_closes" in recording.witness


def test_a_process_without_lttng_ust_forks_while_a_close_blocks(qprof):
    program = build_program("awkward_processes.c", instrument=False)
    recording = record_through(qprof, "per-event", program, "fork_amid_a_blocked_close")
    assert "fork_amid_a_blocked_close" in recording.witness


def test_the_descriptors_of_lttng_ust_are_guarded_from_when_a_plugin_brings_it(qprof):
    host = build_program("awkward_processes.c", instrument=False)
    plugin = build_program("awkward_plugin.c", "-DNAME=late", shared=True)
    recording = record_through(qprof, "per-event", host, "close_all_after_a_load", plugin)
    assert recording.witness["close_all_after_a_load"]["calls"] > 0
    assert calls_of(qprof.report(recording), "entry") == (1, 0)


@pytest.mark.parametrize("route", ["packed", "file"])
def test_no_call_is_lost_when_a_program_is_seen_before_the_end_of_the_one_it_replaced(
        qprof, program, route):
    report = qprof.report(record_through(qprof, route, program, "exec_chain", 100))
    assert calls_of(report, "leaf") == (101 * 100, 0)
    assert not [note for note in report["notes"] if "abruptly" in note]


@pytest.mark.parametrize("source", ["none", "auto"])
def test_no_thread_outlives_an_exec(qprof, program, source):
    trace = qprof.record(program, "exec_amid_threads", 40, options=["--scheduler", source]).trace
    assert not [note for note in qprof.report(trace)["notes"] if "exited with" in note]
    starts, waits = (qprof.json("calls", trace, "--function", name, "--limit", 0)["calls"]
                     for name in ("leaf", "wait_for_ever"))
    assert len(starts) == 41 and len(waits) >= 40
    assert not [wait for wait in waits for start in starts
                if 0 < start["begin_ns"] - wait["begin_ns"] < wait["wall_ns"]]


@every_route
def test_closing_every_descriptor_and_dropping_privileges(qprof, program, route):
    calls = 1000 if route == "per-event" else 2_000_000
    recording = record_through(qprof, route, program, "sandbox", calls)
    assert calls_of(qprof.report(recording), "leaf") == (calls + 100, 0)


def test_a_child_of_a_process_with_a_full_descriptor_table_is_recorded(qprof, program):
    report = qprof.report(qprof.record(program, "fork_at_the_limit", 1024))
    assert calls_of(report, "leaf") == (101, 0) and report["lost_events"] == 0


def test_a_child_that_can_have_no_descriptor_is_counted_as_lost(qprof, program):
    recording = qprof.record(program, "fork_at_the_limit", 3, options=["--env", "QPROF_FILE=file"])
    assert "in_fork" in recording.witness
    report = qprof.report(recording)
    assert calls_of(report, "fork_at_the_limit") == (1, 0)
    assert report["lost_events"] == 202
    assert any("forked child" in warning for warning in report["warnings"])


@every_route
def test_a_childs_exit_without_handlers_is_no_abrupt_end(qprof, program, route):
    recording = record_through(qprof, route, program, "child_exits")
    report = qprof.report(recording)
    assert calls_of(report, "in_fork") == (1, 0)
    assert "ended abruptly" not in recording.stderr + qprof.run("report", recording.trace).stdout


def test_a_program_that_starts_without_the_variables_is_said_to_be_missing(qprof, program):
    recording = qprof.record("sh", "-c", f"{program} in_spawn; env -i {program} in_exec")
    report = qprof.report(recording)
    assert report.names == {"in_spawn", "leaf"}
    assert "env -i" in recording.stderr and any("env -i" in text for text in report["warnings"])


@pytest.mark.parametrize("route, way", [("packed", "posix_spawn"), ("file", "posix_spawn"),
                                        ("file", "execveat"), ("file", "system")])
def test_every_way_to_start_a_program_without_the_variables(qprof, program, route, way):
    report = qprof.report(record_through(qprof, route, program, "start_bare", way))
    assert "in_spawn" not in report.names
    assert any("env -i" in text for text in report["warnings"])


def test_a_script_that_replaces_ld_preload_is_told_so(qprof, program):
    unlinked = build_program("awkward_processes.c")
    recording = qprof.record("sh", "-c", f"{program} in_spawn; LD_PRELOAD= {unlinked} in_exec")
    report = qprof.report(recording)
    assert report.names == {"in_spawn", "leaf"}
    assert any("Add to LD_PRELOAD" in text for text in report["warnings"])


def test_a_file_has_or_counts_the_calls_of_a_handler_that_crashes(qprof, program):
    for _ in range(5):
        report = qprof.report(
            record_through(qprof, "file", program, "crash_in_handler", status=None))
        outcome = report.function("leaf")["calls"], report["lost_events"]
        assert outcome in [(101, 0), (1, 201)]


@pytest.mark.parametrize("route", ["packed", "file"])
def test_a_handler_that_interrupts_a_hook_and_exits_keeps_its_calls(qprof, program, route):
    for _ in range(5):
        report = qprof.report(record_through(qprof, route, program, "exit_in_handler"))
        assert calls_of(report, "in_destructor") == (1, 0)


def test_a_child_in_other_namespaces_or_with_no_inherited_descriptor(qprof, program):
    isolation.need_namespaces()
    closing = f"import subprocess; subprocess.run(['{program}', 'in_spawn'], close_fds=True)"
    script = f"unshare --net --mount --ipc --user {program} in_exec; /usr/bin/python3 -c \"$0\""
    assert qprof.report(qprof.record("sh", "-c", script, closing)).names >= {"in_exec", "in_spawn"}


def test_a_child_that_has_no_way_to_the_recorder_is_said_to_be_missing(qprof, program):
    isolation.need_namespaces()
    closing = "import subprocess, sys; subprocess.run(sys.argv[1:], close_fds=True)"
    script = f'{program} in_spawn; /usr/bin/python3 -c "$0" unshare --net --user {program} in_exec'
    report = qprof.report(qprof.record("sh", "-c", script, closing))
    assert report.names == {"in_spawn", "leaf"}
    assert any(text.startswith("A program was started in another network namespace")
               for text in report["warnings"])


@every_route
def test_threads_that_exit_or_are_cancelled(qprof, program, route):
    paths = call_paths(qprof, record_through(qprof, route, program, "thread_ends").trace)
    assert paths == {
        "thread_ends": (0, 1),
        "quitter": (0, 1), "quitter/quit": (0, 1),
        "victim": (0, 1), "victim/hang": (0, 1),
        "survivor": (1, 0), "survivor/leaf": (100, 0), "in_destructor": (1, 0),
    }


@every_route
def test_ten_thousand_short_threads(qprof, program, route):
    few = record_through(qprof, route, program, "many_threads", 100).witness["brief"]
    recording = record_through(qprof, route, program, "many_threads", 10_000)
    report = qprof.report(recording)
    assert calls_of(report, "brief") == (10_000, 0)
    assert calls_of(report, "leaf") == (30_000, 0)
    assert len(report["threads"]) >= 10_001
    assert recording.witness["brief"]["peak_kib"] < few["peak_kib"] + 64 * 1024


IN_PID_NAMESPACE = ("unshare", "--pid", "--fork", "--mount-proc")


@every_route
def test_reused_thread_ids(qprof, program, route):
    isolation.need_namespaces()
    trace = record_through(qprof, route, *IN_PID_NAMESPACE, program, "reused_ids")
    report = qprof.report(trace, "--threads")  # Another test's program may have such threads too.
    assert calls_of(report, "brief") == (5, 0)
    assert len([row for row in report["threads"] if row["name"] == "brief"]) == 5


@every_route
def test_two_pid_namespaces_with_the_same_ids(qprof, program, route):
    isolation.need_namespaces()
    start = " ".join([*IN_PID_NAMESPACE, str(program)])
    report = qprof.report(
        record_through(qprof, route, "sh", "-c", f"{start} nap & {start} spin; wait"))
    nap, spin = report.function("nap"), report.function("spin")
    assert (nap["calls"], spin["calls"]) == (1, 1)
    assert nap["total"]["blocked_ns"] > 290e6 and nap["total"]["running_ns"] < 50e6
    assert spin["total"]["running_ns"] > 180e6


@every_route
def test_another_library_at_the_same_address(qprof, route):
    first, second = (
        qprof.copy(build_program("awkward_plugin.c", f"-DNAME={name}", shared=True,
                                 name=f"lib{name}.so")) for name in ("first", "other"))
    program = qprof.copy(build_program("awkward_processes.c", "-Wl,-rpath,$ORIGIN", link=True))
    recording = record_through(qprof, route, program, "plugins", *[first.name, second.name] * 3)
    addresses = recording.stdout.split()
    assert any(left == right for left, right in zip(addresses, addresses[1:]))
    first.unlink()
    second.unlink()
    report = qprof.report(recording)
    assert calls_of(report, "first") == calls_of(report, "other") == (6, 0)
    constructors = [row for row in report["functions"] if row["name"] == "on_load"]
    counts = {(Path(row["module"]), row["calls"]) for row in constructors}
    assert counts == {(first, 3), (second, 3)}


def test_calls_before_the_librarys_own_constructor(qprof):
    early = build_program("awkward_plugin.c", "-DNAME=early", shared=True)
    program = build_program("awkward_processes.c", "-Wl,--no-as-needed", early)
    assert call_paths(qprof, qprof.record(program, "in_exec").trace)["on_load/early"] == (1, 0)


@every_route
@pytest.mark.parametrize("how, number", [
    ("segv", signal.SIGSEGV), ("abort", signal.SIGABRT), ("kill", signal.SIGKILL), ("_exit", 0)])
def test_an_abrupt_end_keeps_every_call_and_the_stack(qprof, program, route, how, number):
    status = (-number if route == "file" else 128 + number) if number else 7
    recording = record_through(qprof, route, program, "die", how, status=status)
    report = qprof.report(recording)
    assert calls_of(report, "leaf") == (5000, 0)
    assert calls_of(report, "doom") == (0, 1)
    assert [row["last_stack"] for row in report["threads"] if "last_stack" in row] == [
        ["die", "doom"]]
    assert "die > doom" in qprof.run("report", recording.trace).stdout


def test_the_crash_of_a_child_shows_its_stack(qprof, program):
    recording = qprof.record("sh", "-c", f"{program} die segv; true")
    assert "ended abruptly" in qprof.run("report", recording.trace).stdout


def burst(process, calls):
    process.stdin.write(f"{calls}\n")
    process.stdin.flush()
    assert process.stdout.readline() == "done\n"


def test_a_stalled_recorder_costs_events_and_never_stops_the_program(qprof, program):
    recorder = qprof.start("record", "--scheduler", "self", "--", program, "bursts")
    assert recorder.stdout.readline() == "ready\n"
    burst(recorder, 1000)
    recorder.send_signal(signal.SIGSTOP)
    burst(recorder, 36_000_000)
    recorder.send_signal(signal.SIGCONT)
    trace = qprof.folder / "qprof.data"
    wait_until(lambda: sum(file.stat().st_size for file in trace.rglob("*")) > 64 << 20)
    burst(recorder, 1000)
    processes.finish(recorder)

    report = qprof.report(trace)
    leaf, bursts = report.function("leaf"), report.function("bursts")
    assert report["lost_events"] > 0
    assert abs(leaf["calls"] + report["lost_events"] / 2 - 36_002_000) <= 2
    assert (bursts["calls"], bursts["incomplete"]) == (1, 0)
    assert bursts["total"]["unknown_ns"] > 0 and leaf["total"]["blocked_ns"] < 500e6


def test_a_full_disk_under_a_file(qprof, program):
    isolation.need_namespaces()
    disk = qprof.folder / "disk"
    disk.mkdir()
    run("mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", disk)
    try:
        (disk / "ballast").write_bytes(bytes(600_000))
        process = qprof.spawn(program, "bursts", env={"QPROF_FILE": disk / "file"})
        assert process.stdout.readline() == "ready\n"
        burst(process, 500_000)
        (disk / "ballast").unlink()
        burst(process, 1)
        assert "there is no room" in processes.finish(process).stderr
        report = qprof.report(disk / "file")
    finally:
        run("umount", disk)
    assert abs(report.function("leaf")["calls"] + report["lost_events"] / 2 - 500_001) <= 2
    assert report["lost_events"] > 0


def test_a_limit_on_file_size_does_not_kill_the_program(qprof, program):
    script = f"ulimit -f 200; exec {program} sandbox 500000"
    assert "no room" in record_through(qprof, "file", "sh", "-c", script).stderr


def test_a_program_built_with_address_sanitizer(qprof):
    program = build_program("awkward_stacks.c", "-fsanitize=address")
    assert call_paths(qprof, qprof.record(program, "jump").trace)["jump/c"] == (1, 0)


def test_a_setuid_program_ignores_every_variable(plain_user, program):
    need_root()
    setuid = plain_user.copy(program)
    os.chown(setuid, 0, 0)
    setuid.chmod(0o4755)
    variables = {"QPROF_FILE": "file", "QPROF_HELP": 1, "QPROF_METHOD": "bad"}
    done = plain_user.execute(setuid, "in_exec", env=variables)
    assert "in_exec" in done.stdout and not done.stderr
    assert not (plain_user.folder / "file").exists()
