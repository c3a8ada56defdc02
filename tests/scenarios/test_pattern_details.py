"""While recording, a pattern's arguments and source line choose as they do when reading."""
import signal

import pytest

from support import ROOT, build_program, need
from support.control import Controlled
from support.perf import Attachment, probe
from support.processes import finish

INT, LONG = "Cache<int>::flush(unsigned int)", "Cache<long>::flush(unsigned int)"
NUMBER, TEXT = "parse(int)", "parse(char const*)"
ONE_OF_EACH = ["--include", "Cache<int>::flush", "--include", "parse [instances.cc:21]"]


def program(**how):
    return build_program("instances.cc", "-O1", "-ldl", **how)


@pytest.mark.parametrize("sites", [False, True])
def test_include_and_exclude(qprof, sites):
    recording = qprof.record("sh", "-c", program(sites=sites), options=ONE_OF_EACH)
    assert qprof.report(recording).names == {INT, TEXT} and "warning" not in recording.stderr
    recording = qprof.record(program(sites=sites), options=[
        "--exclude", "Cache<int>::flush,parse(char const*),main,work,Cache<char>::flush"])
    assert qprof.report(recording).names == {LONG, NUMBER}
    assert recording.stderr.count("matches no") == 1
    assert "'Cache<char>::flush' matches no" in recording.stderr


def test_a_library_that_is_loaded_later(qprof):
    recording = qprof.record(program(instrument=False), program(sites=True, shared=True),
                             options=ONE_OF_EACH)
    assert qprof.report(recording).names == {INT, TEXT}


@pytest.mark.parametrize("real_time", [False, True])
def test_a_load_goes_on_without_a_stopped_recorder_which_then_catches_up(qprof, real_time):
    policy = ["chrt", "--fifo", "1"] * real_time
    need(not qprof.execute(*policy, "true", status=None).returncode, "SCHED_FIFO")
    recorder = Controlled(qprof, "record", "--exclude", "Cache<int>::flush", "--", *policy,
                          program(instrument=False), program(sites=True, shared=True), "wait")
    process = recorder.process
    assert process.stdout.readline() == "ready\n"
    # The second answer comes after the drain that admits the process.
    recorder.ask("status")
    recorder.ask("status")
    process.send_signal(signal.SIGSTOP)
    print(file=process.stdin, flush=True)
    loaded = process.stdout.readline()
    process.send_signal(signal.SIGCONT)
    assert loaded == "loaded\n"
    recorder.ask("status")
    recorder.ask("status")
    print(file=process.stdin, flush=True)
    recorder.finish()
    assert qprof.report().names == {"work", LONG, NUMBER, TEXT}


def test_a_real_time_program_has_the_verdicts_from_its_start(qprof):
    policy = ["chrt", "--fifo", "1"]
    need(not qprof.execute(*policy, "true", status=None).returncode, "SCHED_FIFO")
    recording = qprof.record(*policy, program(sites=True), options=ONE_OF_EACH)
    assert qprof.report(recording).names == {INT, TEXT}


def test_keep(qprof):
    lines = (ROOT / "tests/programs/budgeted.c").read_text().splitlines()
    line = lines.index("static TRACED void tiny(long key)") + 1
    recording = qprof.record(
        build_program("budgeted.c", "-fno-ipa-cp", sites=True), "phases",
        options=["--keep", f"tiny [budgeted.c:{line}]", "--keep", f"later [budgeted.c:{line}]"])
    assert [row["name"] for row in qprof.report(recording)["dropped"]] == ["later"]
    assert recording.stderr.count("matches no") == 1


def test_attach(qprof):
    process = qprof.spawn(program(sites=True), "wait")
    assert process.stdout.readline() == "ready\n"
    attachment = Attachment(qprof, process.pid, *ONE_OF_EACH)
    finish(process, input="\n")
    finish(attachment.process)
    assert qprof.report(attachment.trace).names == {INT, TEXT}


def test_slower_than(qprof):
    options = ["--flight-recorder", "--slower-than", "Cache<int>::flush=1000s"]
    for instance, saves in (("char", False), ("long", True)):
        folder = qprof.folder / instance
        qprof.run("record", "-o", folder, *options, "--slower-than",
                  f"Cache<{instance}>::flush=10ms", "--", program())
        assert any(folder.glob("**/metadata")) == saves


def test_probe(qprof):
    recording = probe(qprof, "Cache<long>::flush", program(instrument=False),
                      options=["--probe", "parse [instances.cc:16]"])
    assert qprof.report(recording).names == {LONG, NUMBER}


def test_a_line_that_cannot_be_compared_is_said(qprof):
    recording = qprof.record(build_program("instances.cc", "-O1", "-ldl", "-g0"),
                             options=["--include", "parse [instances.cc:21]"])
    assert qprof.report(recording).names == {NUMBER, TEXT}
    assert "has no source lines" in recording.stderr


@pytest.mark.parametrize("sites", [False, True])
def test_a_pattern_that_comes_while_recording(qprof, sites):
    recorder = Controlled(qprof, "record", "--", program(sites=sites), "wait")
    assert recorder.process.stdout.readline() == "ready\n"
    assert recorder.ask("include 'Cache<long>::flush'")["event"] == "status"
    print(file=recorder.process.stdin, flush=True)
    recorder.finish()
    assert qprof.report().names - {"main"} == {LONG}
