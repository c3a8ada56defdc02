"""When the sites of a `qprof cc` build are in, and when they are no-ops again."""
import json
import shutil
from pathlib import Path

import pytest

from support import build_program, need_root, need_tool, run, wait_until
from support.control import Controlled, order, service_pid
from support.processes import finish
from support.routes import record_through


@pytest.fixture(scope="module")
def service():
    return build_program("service.c", sites=True)


@pytest.fixture(scope="module")
def budgeted():
    return build_program("budgeted.c", "-fno-ipa-cp", sites=True)


class Code:
    """The first bytes of a running service's functions."""

    def __init__(self, program, pid):
        need_root()
        need_tool("nm")
        self.pid = pid
        maps = Path(f"/proc/{pid}/maps").read_text().splitlines()
        base = int(next(line for line in maps if line.endswith(str(program))).split("-")[0], 16)
        symbols = [line.split() for line in run("nm", program).stdout.splitlines()]
        self.addresses = {words[2]: base + int(words[0], 16) for words in symbols
                          if words[-1] in ("tick", "tock", "request")}
        with program.open("rb") as file:
            self.built = {name: self.read(file, at - base) for name, at in self.addresses.items()}

    @staticmethod
    def read(file, at):
        file.seek(at)
        return file.read(9)

    def changed(self):
        with open(f"/proc/{self.pid}/mem", "rb", buffering=0) as memory:
            return {name for name, at in self.addresses.items()
                    if self.read(memory, at) != self.built[name]}


def test_attach_patches_what_is_chosen_for_as_long_as_it_records(qprof, service):
    process = qprof.spawn(service)
    code = Code(service, service_pid(process))
    assert code.changed() == set()
    recording = Controlled(qprof, "attach", "--exclude", "tock", code.pid)
    recording.wait_for_calls()
    assert code.changed() == {"tick", "request"}
    recording.ask("suspend")
    assert code.changed() == set()
    recording.ask("resume")
    order(process, "busy")
    recording.wait_for_calls()
    recording.finish("stop")
    assert code.changed() == set()
    report = qprof.report()
    assert [row["name"] for row in report["dropped"]] == ["tick"]
    assert report.function("request")["calls"] > 10

    recording = Controlled(qprof, "attach", "--keep", "tick", code.pid)
    order(process, "busy")
    recording.finish("stop")
    report = qprof.report()
    assert report["dropped"] == [] and report.function("tick")["calls"] >= 3_000_000
    assert finish(process).stdout == "finished\n"


def test_a_killed_recorder_leaves_no_site_in(qprof, service):
    process = qprof.spawn(service)
    code = Code(service, service_pid(process))
    recording = Controlled(qprof, "attach", code.pid)
    recording.wait_for_calls()
    assert len(code.changed()) == 3
    recording.process.kill()
    wait_until(lambda: not code.changed(), "the sites to be patched out")
    assert finish(process).stdout == "finished\n"


def test_a_new_filter_patches_anew(qprof, service):
    process = qprof.spawn(service)
    code = Code(service, service_pid(process))
    recording = Controlled(qprof, "attach", "--include", "request", code.pid)
    assert code.changed() == {"request"}
    recording.wait_for_calls()
    recording.ask("include tock")
    recording.wait_for_calls()
    recording.finish("stop")
    report = qprof.report()
    assert {row["name"] for row in report["functions"]} == {"request", "tock"}
    assert report.function("request")["incomplete"] <= 2


def test_a_file_goes_on_through_an_attach(qprof, service):
    process = qprof.spawn(service, env={"QPROF_FILE": "file"})
    recording = Controlled(qprof, "attach", service_pid(process))
    recording.wait_for_calls()
    recording.finish("stop")
    order(process, "go on")
    requests = int(finish(process, input="count\n").stdout)
    assert qprof.report("file").function("request")["calls"] == requests


@pytest.mark.parametrize("route", ["packed", "file"])
def test_a_long_pause_patches_out(qprof, budgeted, route):
    idle = qprof.execute(budgeted, "pauses").stdout
    recording = record_through(qprof, route, budgeted, "pauses", env={"QPROF_START": 0})
    code = {when: witness["code"] for when, witness in recording.witness.items()}
    assert code["start"] == json.loads(idle.splitlines()[0])["code"] != code["recording"]
    assert code["paused"] != code["recording"]
    report = qprof.report(recording)
    assert (report.function("later")["calls"], report["dropped"]) == (1500, [])


def test_where_code_may_not_be_written_the_program_is_left_alone(qprof, budgeted):
    plain = build_program("budgeted.c", instrument=False, link=True)
    if qprof.execute(plain, "confined", shutil.which("true"), status=None).returncode == 77:
        pytest.skip("this kernel has no PR_SET_MDWE")
    done = qprof.execute(plain, "confined", budgeted, "pauses", env={"QPROF_FILE": "file"})
    assert "forbids the program to write to its code" in done.stderr
    assert len({json.loads(line)["code"] for line in done.stdout.splitlines()}) == 1


def test_a_real_time_thread_leaves_the_patching_to_the_recorder(qprof):
    need_root()
    process = qprof.spawn(build_program("real_time.c", sites=True), "serve")
    if process.stdout.readline() != "ready\n":
        pytest.skip("SCHED_FIFO or mlockall() is not allowed here")
    recording = Controlled(qprof, "attach", process.pid)
    for _ in range(3):
        print(200_000, file=process.stdin, flush=True)
        assert json.loads(process.stdout.readline())["sleeps"] == 0
        recording.ask("status")
    recording.finish("stop")
    assert [row["name"] for row in qprof.json("report")["dropped"]] == ["step"]
