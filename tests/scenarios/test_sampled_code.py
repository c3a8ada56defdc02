"""Samples and probes in code that is generated, probed, deleted or replaced."""
import platform

import pytest
from support import build_program, need, need_root
from support.perf import Attachment, calls, paranoia, probe, read_tracefs, stacks, tell


def program():
    return build_program("sampled_code.c", instrument=False)


def library(function):
    return build_program("sampled_code.c", f"-DFUNCTION={function}", "-Wl,--build-id=none",
                         instrument=False, shared=True)


def test_generated_code_is_called_that(qprof):
    need(platform.machine() == "x86_64", "x86-64")
    paranoia()
    recording = qprof.record(program(), "generated", options=["--sample"])
    assert qprof.report(recording).function("[code made at run time]")["self_samples"] > 0
    shown = qprof.run("report", recording.trace)
    text = " ".join((shown.stdout + shown.stderr).split())
    assert "JIT" in text and "keeps no frame pointer" in text
    assert "--sample-stack" not in text and "--symbols" not in text


def test_sampled_stacks_pass_through_a_probed_call(qprof):
    recording = probe(qprof, "work", program(), options=["--sample"])
    report = qprof.report(recording)
    assert report.function("main")["samples"] >= report.function("work")["samples"] > 0


def test_a_return_probe_that_cuts_sampled_stacks_is_named(qprof):
    recording = probe(qprof, "hand_on", program(), options=["--sample", "--probe-unsafe"])
    text = " ".join(qprof.run("report", recording.trace).stdout.split())
    assert "return address of a probed function" in text and "--sample-stack" not in text


@pytest.mark.parametrize("method", [["--sample"], ["--probe", "first"],
                                    ["--probe", "first@./libsampled_code.so"]], ids=" ".join)
@pytest.mark.parametrize("replaced", [False, True])
def test_a_library_that_is_gone_keeps_its_names(qprof, method, replaced):
    need_root()
    read_tracefs("uprobe_events")
    copy = qprof.copy(library("first"))
    server = qprof.spawn(program(), f"./{copy.name}", "first")
    assert server.stdout.readline() == "ready\n"
    copy.unlink()
    if replaced:
        qprof.copy(library("second"))
    attachment = Attachment(qprof, server.pid, *method)
    tell(server, "go")
    attachment.detach()
    report = qprof.report(attachment.trace, "--tree")
    assert calls(report)["first"] == (int("--probe" in method), 0)
    assert not any("second" in path for path in stacks(report))
    assert report.function("first")["module"].endswith(copy.name)
