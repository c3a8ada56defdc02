"""What only the scheduler source `bpf` has. test_perf_scheduler.py has what it shares."""
import json
import os
import signal
from pathlib import Path

import pytest
from support import ROOT, build_program, need_tool, wait_until
from support.perf import Attachment, need_bpf, start_server, tell

WITHOUT_BPF = ["setpriv", "--bounding-set", "-bpf,-sys_admin"]


@pytest.fixture(autouse=True)
def bpf():
    need_bpf()


def test_auto_takes_it_and_advises_nothing(qprof, scenarios):
    done = qprof.record(scenarios, "states")
    assert qprof.report(done)["scheduler"] in ("bpf", "lttng")
    assert "lttng-modules" not in done.stderr


def test_auto_goes_on_where_bpf_is_forbidden_and_doctor_says_why(qprof, scenarios):
    need_tool("setpriv")
    done = qprof.execute(*WITHOUT_BPF, qprof.path, "record", "--", scenarios, "states")
    assert qprof.report()["scheduler"].startswith("perf")
    assert "not bpf: BPF is not allowed here" in done.stderr
    assert "--cap-add BPF" in qprof.execute(*WITHOUT_BPF, qprof.path, "doctor").stdout
    refused = qprof.execute(*WITHOUT_BPF, qprof.path, "record", "--scheduler", "bpf", "--",
                            scenarios, "states", status=1)
    assert "--scheduler auto" in refused.stderr


@pytest.mark.real_scheduling
def test_stacks_that_differ_only_in_an_outer_call_are_told_apart(qprof):
    program = build_program("twin_waits.c", "-fomit-frame-pointer", instrument=False)
    done = qprof.run("record", "--scheduler", "bpf", "--sample", "--", program)
    report = qprof.report()
    for caller, waited_ns in json.loads(done.stdout).items():
        assert report.function(caller)["total"]["wall_ns"] == pytest.approx(waited_ns, 0.1)
    assert report.function("main")["samples"] >= report.function("nap")["samples"] >= 600


def programs_of(pid):
    infos = [path.read_text() for path in Path(f"/proc/{pid}/fdinfo").iterdir()]
    return {int(line.split()[1]) for info in infos for line in info.splitlines()
            if line.startswith("prog_id:")}


def test_nothing_stays_loaded_when_the_recorder_is_killed(qprof):
    need_tool("bpftool")
    server = start_server(qprof, build_program("unmodified.c", instrument=False))
    recorder = qprof.start("attach", server.pid, "--scheduler", "bpf", "--sample")
    wait_until(lambda: "recording" in recorder.stderr.readline().lower(), "the start")
    os.kill(recorder.pid, signal.SIGSTOP)
    wait_until(lambda: "State:\tT" in Path(f"/proc/{recorder.pid}/status").read_text())
    ours = programs_of(recorder.pid)
    recorder.kill()

    def loaded():
        return {entry["id"] for entry in json.loads(qprof.execute("bpftool", "-j", "prog").stdout)}

    assert len(ours) > 10
    wait_until(lambda: not ours & loaded(), "the programs' end")


@pytest.mark.alone
def test_page_faults_leave_room_for_samples_while_the_recorder_is_held_up(qprof):
    """The ring takes the whole machine's switches too, so other tests would fill it."""
    process = qprof.spawn(build_program("faults_then_work.c", instrument=False))
    assert process.stdout.readline() == "ready\n"
    attachment = Attachment(qprof, process.pid, "--scheduler", "bpf", "--sample=100")
    attachment.process.send_signal(signal.SIGSTOP)
    try:
        assert "done" in tell(process, "")
    finally:
        attachment.process.send_signal(signal.SIGCONT)
    attachment.detach()
    report = qprof.report(attachment.trace)
    assert report.function("compute")["samples"] > 0 and not report["lost_events"]


def test_the_programs_compile_for_aarch64(qprof, tmp_path):
    need_tool("clang", "aarch64-linux-gnu-gcc", "readelf")
    qprof.execute("clang", "-target", "bpf", "-mcpu=v3", "-O2", "-g", "-Wall", "-Werror",
                  "-D__TARGET_ARCH_arm64", f"-I{ROOT}", "-I/usr/aarch64-linux-gnu/include",
                  "-idirafter", "/usr/include", "-o", tmp_path / "arm64.o",
                  "-c", ROOT / "runtime/recorder/bpf/programs/scheduler.bpf.c")
    assert "syscallno" in qprof.execute("readelf", "-p", ".BTF", tmp_path / "arm64.o").stdout
