"""While recording, a pattern's arguments and source line choose as they do when reading."""
import pytest

from support import build_program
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
