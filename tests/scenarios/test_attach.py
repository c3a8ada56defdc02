"""`qprof ps` and `qprof attach`."""
import csv
import io
import os
import pty
import signal
from pathlib import Path

import pytest

from support import build_program, isolation, need_root, need_tool, wait_until
from support.control import Controlled, order, service_pid
from support.perf import need_tracepoints
from support.processes import finish


@pytest.fixture(scope="module")
def linked():
    return build_program("service.c", link=True)


@pytest.fixture
def name():
    """Longer than the kernel keeps, and no other test run's."""
    return f"a-long-service-name-{os.getpid()}"


def listed(qprof, pid, *options):
    rows = qprof.json("ps", *options)["processes"]
    return next((row for row in rows if row["pid"] == pid), None)


def attach_until_calls(qprof, process):
    recording = Controlled(qprof, "attach", process)
    wait_until(lambda: recording.ask("status")["holds"] == "functions", "the first calls")
    recording.wait_for_calls()
    recording.finish("detach")


def footprint(pid):
    process = Path(f"/proc/{pid}")
    maps = (process / "maps").read_text().splitlines()
    return len(os.listdir(process / "task")), len(os.listdir(process / "fd")), len(maps)


def test_ps(qprof, linked):
    odd = '=1,"\x1b[2J\n'
    idle = service_pid(qprof.spawn(linked, 100000, odd))
    to_file = service_pid(qprof.spawn(linked, env={"QPROF_FILE": "x.ptrace"}))
    assert listed(qprof, idle)["command"] == f"{linked} 100000 {odd}"
    assert [listed(qprof, pid)["state"] for pid in (idle, to_file)] == ["idle", "to-file"]
    assert listed(qprof, os.getpid()) is None
    assert listed(qprof, os.getpid(), "--all")["state"] == "no-hooks"

    text = qprof.run("ps").stdout
    assert str(idle) in text and "\x1b" not in text
    rows = csv.DictReader(io.StringIO(qprof.run("ps", "--format", "csv").stdout))
    assert next(row for row in rows if row["pid"] == str(idle))["command"].endswith(odd)
    assert "text, json or csv" in qprof.run("ps", "--format", "xml", status=2).stderr


@pytest.mark.parametrize("variables", [{}, {"QPROF_FILE": "service.ptrace"}], ids=["idle", "file"])
@pytest.mark.real_scheduling
def test_attach_and_detach(qprof, linked, variables):
    service = qprof.spawn(linked, env=variables)
    pid = service_pid(service)
    recording = Controlled(qprof, "attach", pid)
    recording.wait_for_calls()
    assert listed(qprof, pid)["state"] == "recording"
    assert "already" in qprof.run("attach", pid, "-o", "second", status=1).stderr
    order(service, "slow")
    recording.process.send_signal(signal.SIGINT)
    recording.finish()
    assert finish(service).stdout == "finished\n"

    report = qprof.report("--pid", pid)
    assert report.function("reload")["calls"] == 1
    assert report.function("reload")["total"]["blocked_ns"] > 550e6
    sleeper = report.thread("sleeper")
    asleep = "unknown_ns" if report["scheduler"] == "self" else "blocked_ns"
    assert sleeper[asleep] > 600e6 and sleeper["running_ns"] < 10e6


def to_file(qprof, linked):
    service = qprof.spawn(linked, env={"QPROF_FILE": "service.ptrace"})
    return service, service_pid(service)


def check_file_is_whole(qprof, slow_calls):
    report = qprof.report("service.ptrace")
    assert not report.warnings_but_overhead and report["lost_events"] == 0
    for name, calls in [("main", 1), ("reload", slow_calls)]:
        assert (report.function(name)["calls"], report.function(name)["incomplete"]) == (calls, 0)
    assert len({report.function(name)["calls"] for name in ("request", "tick", "tock")}) == 1
    assert report.function("reload")["total"]["blocked_ns"] > slow_calls * 550e6
    assert report.function("main")["total"]["unknown_ns"] < 1e6


@pytest.mark.alone
def test_a_file_does_not_notice_an_attach(qprof, linked):
    service, pid = to_file(qprof, linked)
    recording = Controlled(qprof, "attach", pid)
    order(service, "slow")
    recording.ask("suspend")
    order(service, "slow")
    recording.ask("resume")
    recording.wait_for_calls()
    recording.finish("detach")
    order(service, "go on")
    finish(service)
    check_file_is_whole(qprof, slow_calls=2)
    assert qprof.report().function("reload")["calls"] == 1
    # Only the thread that sleeps throughout lacks a call. The suspension is no such thing.
    missing = [warning for warning in qprof.report()["warnings"] if "missing" in warning]
    assert all("sleeper (" in warning and "service (" not in warning for warning in missing)
    assert "service (" not in qprof.run("report").stdout.partition("Function")[2]


def test_sampling_a_process_that_has_a_file_records_its_calls_too(qprof, linked):
    need_tracepoints()
    service, pid = to_file(qprof, linked)
    recording = Controlled(qprof, "attach", pid, "--sample")
    order(service, "busy")
    recording.finish("detach")
    assert qprof.report().function("tick")["calls"] >= 3000000


def test_a_suspension_within_a_call_cuts_it_in_the_trace_and_not_in_the_file(qprof, linked):
    service, pid = to_file(qprof, linked)
    recording = Controlled(qprof, "attach", pid)
    recording.wait_for_calls()
    print("nap", file=service.stdin, flush=True)
    assert service.stdout.readline() == "napping\n"
    for command in ("suspend", "status", "resume"):
        recording.ask(command)
    order(service, "wake up")
    order(service, "slow")
    recording.finish("detach")
    finish(service)
    check_file_is_whole(qprof, slow_calls=1)
    assert qprof.report("service.ptrace").function("nap")["calls"] == 1
    assert qprof.report().function("nap")["calls"] == 0
    assert qprof.report().function("reload")["calls"] == 1


def test_a_file_outlives_a_recorder_that_is_killed_while_suspended(qprof, linked):
    service, pid = to_file(qprof, linked)
    recording = Controlled(qprof, "attach", "--suspended", pid)
    recording.process.kill()
    recording.finish(status=-signal.SIGKILL)
    order(service, "slow")
    finish(service)
    check_file_is_whole(qprof, slow_calls=1)


def test_a_file_is_not_damaged_by_a_killed_recorder(qprof, linked):
    service, pid = to_file(qprof, linked)
    recording = Controlled(qprof, "attach", "--scheduler", "none", pid)
    recording.wait_for_calls()
    recording.process.kill()
    recording.finish(status=-signal.SIGKILL)
    order(service, "slow")
    order(service, "go on")
    finish(service)
    report = qprof.report("service.ptrace")
    assert not any("damaged" in warning for warning in report["warnings"])
    assert report["lost_events"] <= 2 and report.function("main")["calls"] == 1


def test_a_file_that_the_program_paused_is_paused_again_after_a_killed_recorder(qprof, linked):
    service = qprof.spawn(linked, env={"QPROF_FILE": "service.ptrace", "QPROF_START": 0})
    recording = Controlled(qprof, "attach", service_pid(service))
    recording.wait_for_calls()
    recording.process.kill()
    recording.finish(status=-signal.SIGKILL)
    order(service, "busy")
    order(service, "slow")
    finish(service)
    assert "reload" not in qprof.report("service.ptrace").names


@pytest.mark.parametrize("source", ["self", "none"])
@pytest.mark.real_scheduling
def test_a_thread_that_sleeps_throughout_is_listed_with_any_source(qprof, linked, source):
    service = qprof.spawn(linked)
    qprof.run("attach", service_pid(service), "--scheduler", source, "--duration", "200ms")
    sleeper = qprof.report().thread("sleeper")
    assert sleeper["wall_ns"] > 100e6 and sleeper["running_ns"] == 0


def test_a_call_that_is_open_at_the_attach_is_incomplete(qprof, linked):
    service = qprof.spawn(linked)
    recording = Controlled(qprof, "attach", service_pid(service))
    recording.wait_for_calls()
    finish(service)
    recording.finish()
    main = qprof.report().function("main")
    assert (main["calls"], main["incomplete"]) == (0, 1)


def test_suspend_resume_and_choose(qprof, linked):
    service = qprof.spawn(linked)
    recording = Controlled(qprof, "attach", "--suspended", service_pid(service))
    order(service, "slow")
    assert recording.ask("exclude tick 'no such*'")["state"] == "suspended"
    assert recording.ask("resume")["state"] == "recording"
    recording.wait_for_calls()
    assert recording.ask("snapshot")["event"] == "refused"
    assert recording.ask("suspend")["state"] == "suspended"
    order(service, "slow")
    recording.finish("detach")
    names = set(qprof.report().names)
    assert "tock" in names and not names & {"tick", "reload"}


def test_attaching_again_and_again_leaks_nothing(qprof, linked, trials):
    service = qprof.spawn(linked)
    pid = service_pid(service)
    footprints = []
    for _ in range(trials):
        recording = Controlled(qprof, "attach", "--scheduler", "self", pid)
        recording.wait_for_calls()
        recording.finish("detach")
        order(service, "go on")
        footprints.append(footprint(pid))
    assert footprints[-1] <= max(footprints[:3]) and footprints[-1][0] == 2
    assert qprof.report().function("tick")["calls"] > 0


def test_killing_qprof_does_no_harm(qprof, linked):
    service = qprof.spawn(linked)
    pid = service_pid(service)
    recording = Controlled(qprof, "attach", pid)
    recording.wait_for_calls()
    recording.process.kill()
    recording.finish(status=-signal.SIGKILL)
    order(service, "busy")
    attach_until_calls(qprof, pid)
    assert qprof.report().function("tick")["calls"] > 0
    assert finish(service).stdout == "finished\n"


def hooks_are_idle(pid):
    """The gate is the third word of the memory that the process shares."""
    [arena] = [link for link in Path(f"/proc/{pid}/fd").iterdir() if "qprof" in os.readlink(link)]
    with arena.open("rb") as memory:
        return memory.read(12)[8:] == bytes(4)


def test_the_hooks_go_idle_when_a_suspended_qprof_is_killed(qprof, linked):
    pid = service_pid(qprof.spawn(linked))
    recording = Controlled(qprof, "attach", "--suspended", pid)
    assert not hooks_are_idle(pid)
    recording.process.kill()
    recording.finish(status=-signal.SIGKILL)
    wait_until(lambda: hooks_are_idle(pid), "idle hooks")


def test_a_file_runs_under_a_record_that_starts_suspended(qprof, linked):
    qprof.record(linked, 5, options=["--suspended", "--env", "QPROF_FILE=service.ptrace"])
    assert qprof.report("service.ptrace").function("tick")["calls"] == 5


def test_a_child_that_has_yet_to_be_admitted_is_not_taken_by_another(qprof, linked):
    recording = Controlled(qprof, "record", "--", "sh", "-c", 'read go; "$0"; exit', linked)
    recording.process.send_signal(signal.SIGSTOP)
    print("go", file=recording.process.stdin, flush=True)
    state = listed(qprof, service_pid(recording.process))["state"]
    recording.process.send_signal(signal.SIGCONT)
    recording.finish()
    assert state == "recording"


def test_by_name(qprof, linked, name):
    program = qprof.copy(linked).rename(qprof.folder / name)
    first = service_pid(qprof.spawn(program))
    attach_until_calls(qprof, name)
    assert qprof.report("--pid", first).function("tick")["calls"] > 0

    second = service_pid(qprof.spawn(program))
    said = qprof.run("attach", name, status=1).stderr
    assert str(first) in said and str(second) in said and "PID" in said


def test_a_terminal_is_asked_which_and_takes_commands(qprof, linked, name):
    isolation.need_own_daemon()
    program = qprof.copy(linked).rename(qprof.folder / name)
    pids = [service_pid(qprof.spawn(program)) for _ in range(2)]
    keyboard, terminal = pty.openpty()
    command = ["setsid", "--ctty", qprof.path, "attach", name]
    process = qprof.spawn(*command, stdin=terminal, start_new_session=False)
    os.write(keyboard, f"1\n{pids[1]}\nsuspend\nstop\n".encode())
    said = finish(process).stderr
    assert said.count("Which PID?") == 2
    assert f"recording process {pids[1]}" in said and "suspended" in said
    os.close(keyboard)
    os.close(terminal)


def test_a_plain_user_attaches_only_to_their_own(qprof, plain_user, linked):
    need_root()
    roots = service_pid(qprof.spawn(linked))
    assert "another user" in plain_user.run("attach", roots, status=1).stderr
    assert listed(plain_user, roots, "--all") is None

    own = service_pid(plain_user.spawn(plain_user.copy(linked)))
    for runner in (plain_user, qprof):
        attach_until_calls(runner, own)
        assert runner.report("--pid", own).function("tick")["calls"] > 0


def test_a_process_that_ends_while_qprof_starts_is_said_to_have_ended(qprof, sessiond, linked):
    service = qprof.spawn(linked)
    pid = service_pid(service)
    sessiond.process.send_signal(signal.SIGSTOP)
    try:
        attach = qprof.start("attach", "-o", "out", pid)
        wait_until(lambda: os.listdir(qprof.folder), "qprof to accept the process")
        service.kill()
        os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
    finally:
        sessiond.process.send_signal(signal.SIGCONT)
    assert f"process {pid} ended before" in finish(attach, status=1).stderr


@pytest.mark.parametrize("build, options", [
    ({"link": True}, []), ({"sites": True}, []), ({"instrument": False}, ["--sample"]),
    ({"instrument": False}, ["--probe", "work"]),
], ids=["hooks", "sites", "samples", "probes"])
def test_a_process_whose_main_thread_has_ended(qprof, build, options):
    need_tracepoints()
    program = qprof.copy(build_program("main_exits.c", **build))
    pid = service_pid(qprof.spawn(program))
    wait_until(lambda: ") Z " in Path(f"/proc/{pid}/stat").read_text(), "the main thread's end")
    program.unlink()
    row = listed(qprof, pid, "--all")
    assert (row["command"], row["state"]) == (str(program), "no-hooks" if options else "idle")
    qprof.run("attach", pid, "--duration", "1s", *options)
    assert qprof.report().function("work")["total"]["running_ns"] > 0
    [thread] = qprof.report("--threads")["threads"]
    assert thread["tid"] != thread["pid"] == pid


def test_a_debugger_is_warned_of(qprof, linked):
    need_tool("strace")
    pid = service_pid(qprof.spawn("strace", "-o", "/dev/null", linked))
    wait_until(lambda: listed(qprof, pid)["debugged"])
    assert "debugger" in qprof.run("attach", pid, "--duration", "50ms").stderr


@pytest.mark.parametrize("arguments, status, message", [
    ([], 2, "qprof ps"),
    ([2**22 + 1], 1, "no process"),
    (["no-such-name"], 1, "qprof ps"),
    ([os.getpid()], 1, "-lqprof"),
    ([1, "--per-event"], 2, "--help"),
])
def test_bad_input(qprof, arguments, status, message):
    said = qprof.run("attach", *arguments, status=status).stderr
    assert message in said and len(said.splitlines()) == 1
    assert not os.listdir(qprof.folder)
