"""--probe and --backtrace."""
import json
import os
import signal
import time

import pytest
from support import build_program, need_root, need_tool, wait_until
from support.perf import (Attachment, calls, probe, read_tracefs, stacks, start_server, tell,
                          unmodified)
from support.processes import finish


def defined_by(pid):
    return f"_{pid}_" in read_tracefs("uprobe_events")


def test_counts_are_exact_across_threads_children_and_tail_calls(qprof):
    report = qprof.report(probe(qprof, "step_*", unmodified(), "family"), "--tree")
    assert calls(report) == {"step_branch": (2000, 0), "step_tail": (2000, 0),
                             "step_leaf": (6000, 0), "step_nap": (4, 0)}
    assert stacks(report)["step_tail", "step_leaf"]["calls"] == 2000
    nap = report.function("step_nap")
    assert nap["total"]["blocked_ns"] > 30e6 and nap["total"]["unknown_ns"] == 0
    assert not nap["estimated"]


def test_backtraces_pass_through_other_probed_calls(qprof):
    recording = probe(qprof, "step_*", unmodified(), "family", options=["--backtrace"])
    found = stacks(qprof.report(recording, "--tree"))
    leaves = {path: node["calls"] for path, node in found.items() if path[-1] == "step_leaf"}
    assert sum(leaves.values()) == 6000
    assert any("main" in path and path[-3:-1] == ("walk", "step_branch") for path in leaves)
    assert any(path[-3:] == ("walk", "step_tail", "step_leaf") for path in leaves)
    callers = qprof.report(recording, "--callers", "step_nap")["callers"]
    assert [caller["name"] for caller in callers] == ["walk"]
    assert "walk" in qprof.run("report", recording.trace, "--trace").stdout


def test_calls_left_by_longjmp_are_incomplete(qprof):
    report = qprof.report(probe(qprof, "step_*", unmodified(), "step_outer"), "--tree")
    assert calls(report) == {"step_outer": (1, 0), "step_jump": (0, 100), "step_leaf": (1, 0)}
    assert ("step_outer", "step_leaf") in stacks(report)


def test_all_of_libc_can_be_probed(qprof):
    recording = probe(qprof, "*@libc", unmodified(), "step_outer", "family", "interrupted")
    assert "not probed" in recording.stderr
    assert calls(qprof.report(recording))["usleep"] == (4, 0)


def test_a_library_that_is_opened_later_is_named_by_its_path(qprof):
    library = qprof.execute("gcc", "-print-file-name=libm.so.6").stdout.strip()
    report = qprof.report(probe(qprof, f"cbrt@{library}", unmodified(), "load"))
    count = report.function("cbrt")["calls"]
    assert count > 0 and count % 1000 == 0


def test_a_path_with_spaces_env_and_cwd(qprof):
    folder = qprof.folder / "é b"
    folder.mkdir()
    program = qprof.copy(unmodified()).rename(folder / "a program")
    options = ["--cwd", folder, "--env", "A=b"]
    recording = probe(qprof, "step_nap", program, "family", options=options)
    assert calls(qprof.report(recording)) == {"step_nap": (4, 0)}


def test_attach_suspend_resume_and_detach(qprof):
    read_tracefs("uprobe_events")
    server, bystander = (start_server(qprof, unmodified()) for _ in range(2))
    attachment = Attachment(qprof, server.pid, "--probe", "step_leaf")
    assert defined_by(attachment.process.pid)
    tell(server, 100)
    tell(bystander, 7)
    attachment.command("suspend")
    tell(server, 1000)
    attachment.command("resume")
    tell(server, 20)
    attachment.detach()
    assert not defined_by(attachment.process.pid)
    finish(server, input="5\n")
    assert calls(qprof.report(attachment.trace)) == {"step_leaf": (120, 0)}


def test_killing_qprof_removes_the_probes_and_spares_the_program(qprof):
    read_tracefs("uprobe_events")
    server = start_server(qprof, unmodified())
    attachment = Attachment(qprof, server.pid, "--probe", "step_*", "--probe", "fgets")
    tell(server, 10)  # so that it now waits inside a probed call
    os.kill(attachment.process.pid, signal.SIGKILL)
    finish(attachment.process, None)
    wait_until(lambda: not defined_by(attachment.process.pid), "the probes to go")
    finish(server, input="5\n")


@pytest.mark.parametrize("flags, pattern, cause", [
    ((), "no_such_*", "matches no function"),
    (("-s",), "step_*", "stripped"),
    (("-static",), "glClear", "static"),
    (("-static", "-s"), "step_*", "static and stripped"),
    ((), "_setjmp", "cannot be probed"),
    ((), "f@/no/such/library", "missing"),
], ids=str)
def test_a_useless_pattern_is_refused_before_the_program_runs(qprof, flags, pattern, cause):
    recording = probe(qprof, pattern, unmodified(*flags), "light", status=1)
    assert cause in recording.stderr
    assert not recording.stdout and not recording.trace.exists()


def test_too_many_functions_are_refused(qprof):
    source = qprof.folder / "many.s"
    source.write_text(".text\n.globl main\nmain:\n" + "".join(
        f".type f{number}, %function\nf{number}: ret\n" for number in range(100000)))
    program = build_program(source, compiler="gcc", instrument=False)
    assert "limit is 10000" in probe(qprof, "f[0-9]*", program, status=1, timeout=15).stderr


def test_a_plain_user_is_told_of_the_privilege(plain_user):
    need_root()
    assert "root" in plain_user.record("true", options=["--probe", "exit"], status=1).stderr


def test_backtrace_alone_is_a_usage_error(qprof):
    assert "--probe" in qprof.record("true", options=["--backtrace"], status=2).stderr


@pytest.fixture
def display(qprof):
    need_tool("Xvfb", "glxgears")
    read_tracefs("uprobe_events")
    server = qprof.spawn("Xvfb", "-displayfd", "1", "-nolisten", "unix", "-screen", "0",
                         "400x400x24")
    return ":" + server.stdout.readline().strip()


def check_frames(report, at_most_apart):
    """glxgears clears the screen and draws three gears for each frame."""
    frames = report.function("glXSwapBuffers")["calls"]
    assert frames > 3 and report["lost_events"] == 0
    assert abs(report.function("glClear")["calls"] - frames) <= at_most_apart
    assert abs(report.function("glCallList")["calls"] - 3 * frames) <= 3 * at_most_apart
    assert report.function("glXSwapBuffers")["p50_ns"] > 0
    found = stacks(report)
    assert any(path[-1] == "glXSwapBuffers" and "__libc_start_main" in path for path in found)


def has_drawn(pid):
    """It has had a second of CPU time, far more than its start takes."""
    fields = open(f"/proc/{pid}/stat").read().rpartition(")")[2].split()
    return int(fields[11]) + int(fields[12]) > os.sysconf("SC_CLK_TCK")


@pytest.mark.alone
def test_glxgears_launched(qprof, display):
    recorder = qprof.start("record", "--probe", "gl*", "--backtrace", "--env",
                           f"DISPLAY={display}", "--control", "-", "--", "glxgears")
    pid = json.loads(recorder.stdout.readline())["pid"]
    wait_until(lambda: has_drawn(pid), "glxgears to draw")
    tell(recorder, "kill")
    recorder.wait(60)
    check_frames(qprof.report("--tree"), 1)


@pytest.mark.alone
def test_glxgears_attached(qprof, display):
    gears = qprof.spawn("glxgears", env={"DISPLAY": display})
    wait_until(lambda: has_drawn(gears.pid), "glxgears to draw")
    attachment = Attachment(qprof, gears.pid, "--probe", "gl*", "--backtrace")
    for command in ("suspend", "resume", "status"):
        time.sleep(0.4)
        attachment.command(command)
    attachment.detach()
    check_frames(qprof.report(attachment.trace, "--tree"), 2)
    time.sleep(0.2)
    assert gears.poll() is None
